"""The gradient that learns the scales, against finite differences of the marginal likelihood."""

import numpy as np
import pytest

import bayesrapm as br
from bayesrapm.exact.kalman import log_evidence, run_filter
from bayesrapm.exact.tuning import evidence_slopes


@pytest.mark.parametrize("count", [1, 3])
def test_the_gradient_is_the_slope_of_the_marginal_likelihood(seasons, count):
    model = br.RandomWalkRAPM(terms=[br.Effect("team")])
    space = model.state_space(seasons.select(season=seasons.seasons[:count]))
    at = space.model.values | {"entry_sd": 3, "drift_sd": 1.5, "persistence": 0.8, "team_sd": 1}
    gradient, _ = evidence_slopes(run_filter(space, at), at)
    for key in (scale.key for scale in space.model.learned):
        below, above = (
            log_evidence(run_filter(space, at | {key: at[key] * np.exp(step)}))
            for step in (-1e-3, 1e-3)
        )
        assert gradient[key] == pytest.approx((above - below) / 2e-3, abs=1e-4)
