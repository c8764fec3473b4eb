"""Learning a state-space model's scales from its marginal likelihood."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import expit

from bayesrapm.design.scales import Scales
from bayesrapm.design.state import StateSpace
from bayesrapm.exact.kalman import evidence_gradient, run_filter


def most_probable(
    space: StateSpace,
    scales: Scales,
    priors: Mapping[str, tuple[float, float]],
    tick: Callable[[], object],
) -> Scales:
    """Fill in the scales that are NaN with their posterior mode, in log sd and logit φ.

    `priors` gives each such scale's mean and sd in those units. They matter only when there are
    too few seasons to say.
    """
    from scipy.optimize import minimize

    known = scales.values
    free = np.isnan(known)
    if not free.any():
        return scales
    names = [name for name, values in scales.named.items() for _ in values]
    mean, sd = np.transpose([priors[name] for name in np.array(names)[free]])
    # Steps of about one posterior sd, so that the first line search already lands well.
    unit = min(1.0, 8 / np.sqrt(sum(len(step.player) for step in space.steps)))

    def filled(steps: np.ndarray) -> Scales:
        values = np.zeros(len(known))
        values[free] = mean + unit * steps
        values = np.where(free, np.append(np.exp(values[:-1]), expit(values[-1])), known)
        return Scales.of(values)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        trial = filled(steps)
        variances, persistence = trial.variances(space), trial.persistence
        filtered = run_filter(space, variances, persistence)
        by_variance, by_persistence = evidence_gradient(filtered, len(variances))
        slope = np.append(
            2 * variances * by_variance, persistence * (1 - persistence) * by_persistence
        )
        z = unit * steps / sd
        tick()
        return z @ z / 2 - filtered.log_evidence, unit * (z / sd - slope[free])

    bounds = [(-6 * width / unit, 6 * width / unit) for width in sd]
    options = {"ftol": 0, "gtol": 0.02, "maxfun": 100}
    return filled(minimize(loss, np.zeros(len(mean)), jac=True, bounds=bounds, options=options).x)
