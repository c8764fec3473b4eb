"""The gradient that learns the scales, against finite differences of the marginal likelihood."""

import numpy as np
import pytest

import bayesrapm as br
from bayesrapm.exact.kalman import evidence_slopes, run_filter


@pytest.mark.parametrize("count", [1, 3])
def test_the_gradient_is_the_slope_of_the_marginal_likelihood(seasons, count):
    model = br.RandomWalkRAPM(terms=[br.Effect("team")])
    space = model._planned(seasons.select(season=seasons.seasons[:count])).space
    at = space.model.values | {"entry_sd": 3, "drift_sd": 1.5, "persistence": 0.8, "team_sd": 1}
    gradient = evidence_slopes(run_filter(space, at), at).gradient
    for key in (scale.key for scale in space.model.learned):
        below, above = (
            run_filter(space, at | {key: at[key] * np.exp(step)}).log_evidence
            for step in (-1e-3, 1e-3)
        )
        assert gradient[key] == pytest.approx((above - below) / 2e-3, abs=1e-4)
