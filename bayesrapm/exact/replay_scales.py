"""Learning scales during a replay: each season's posterior of them is the next one's prior."""

from dataclasses import replace

import numpy as np

from bayesrapm.exact.kalman import evidence_slopes, run_filter
from bayesrapm.exact.replay import Carried, Stage
from bayesrapm.exact.tuning import most_probable
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.transition import Values

# In a scale's log.
_STEP = 0.01
_LEAST_CURVATURE = 0.5


def learned_scales(
    stage: Stage, carried: Carried, scales: Values, priors: dict[str, Hyperprior], uniform: bool
) -> dict[str, Hyperprior]:
    """The `priors` of some scales after this season: normal in the log, about their mode."""
    space = _near(stage, carried, scales, list(priors), uniform)
    mode, after = most_probable(space, priors), dict(priors)
    for key in (scale.key for scale in space.model.learned):
        logs = np.log(mode[key]) + np.array([-_STEP, _STEP])
        nearby = [mode | {key: value} for value in np.exp(logs)]
        below, above = (evidence_slopes(run_filter(space, at), at).gradient[key] for at in nearby)
        known = priors[key].loss(logs[1])[1] - priors[key].loss(logs[0])[1]
        curvature = (known + max(below - above, 0)) / (2 * _STEP)
        after[key] = Hyperprior.normal(logs.mean(), max(curvature, _LEAST_CURVATURE) ** -0.5)
    return after


def _near(
    stage: Stage, carried: Carried, scales: Values, keys: list[str], uniform: bool
) -> StateSpace:
    """The season as a model of those of `keys` that it depends on.

    What is carried is a sum of variances, so each is taken as a power of each scale near `scales`.
    """

    def space_at(values: Values) -> StateSpace:
        return stage.space(stage.expected(carried, values), uniform)

    space, powers = space_at(scales), {}
    base = variance = space.steps[0].motion.variance(scales)
    for key in keys:
        moved = (
            space_at({**scales, key: scales[key] * np.exp(_STEP)}).steps[0].motion.variance(scales)
        )
        ratio = np.divide(moved, variance, out=np.ones(len(moved)), where=np.isfinite(moved))
        if (ratio != 1).any():
            powers[key] = np.log(ratio) / _STEP
            base = base / scales[key] ** powers[key]
    step = replace(space.steps[0], motion=replace(space.steps[0].motion, base=base, powers=powers))
    model = replace(space.model, scales=[s for s in space.model.learned if s.key in powers])
    return replace(space, model=model, steps=[step])
