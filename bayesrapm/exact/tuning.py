"""Learning a model's scales from its marginal likelihood."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from scipy.special import expit

from bayesrapm.errors import SamplingWarning, warn
from bayesrapm.exact.kalman import evidence_slopes, run_filter
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.transition import PERSISTENCE

# The prior sd of each side's log penalty about their mean. Without it, a short season can
# explain one side away entirely.
SIDE_SPREAD = 0.5
MOST_PASSES = 200
# A search that ends this far from level, in log density per posterior sd, has not found the mode.
_STEEP = 0.5
_STEP = 0.01


def most_probable(
    space: StateSpace,
    hyperpriors: Mapping[str, Hyperprior] | None = None,
    tick: Callable[[], object] = lambda: None,
) -> dict[str, float]:
    """Every scale, with those that are learned at their posterior mode, in their log or logit φ.

    `hyperpriors` replace the priors of the scales whose keys they have.
    """
    learned, fixed = space.model.learned, space.model.values
    if not learned:
        return fixed
    from scipy.optimize import minimize

    priors = [(hyperpriors or {}).get(scale.key) or Hyperprior.of(scale) for scale in learned]
    keys, names = (np.array([getattr(s, part) for s in learned]) for part in ("key", "name"))
    share, penalty = names == PERSISTENCE, names == "penalty"
    start = np.array([prior.centre for prior in priors])

    def scales_at(x: np.ndarray) -> dict[str, float]:
        values = np.where(share, expit(x), np.exp(x))
        return fixed | dict(zip(keys.tolist(), values.tolist(), strict=True))

    def prior_loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        cost, pull = np.transpose([prior.loss(at) for prior, at in zip(priors, x, strict=True)])
        apart = penalty * (x - x @ penalty / max(penalty.sum(), 1)) / SIDE_SPREAD
        return cost.sum() + apart @ apart / 2, pull + apart / SIDE_SPREAD

    @cache
    def loss(*point: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Minus the log posterior, its gradient, and the likelihood's rough curvature."""
        x = np.array(point)
        filtered, (cost, pull) = run_filter(space, scales_at(x)), prior_loss(x)
        gradient, curvature = (
            np.array([each[key] for key in keys])
            for each in evidence_slopes(filtered, scales_at(x))
        )
        by_x = np.where(share, expit(-x), 1)
        tick()
        return cost - filtered.log_evidence, pull - by_x * gradient, by_x**2 * curvature

    # In steps of about one posterior sd, the first step of the search already lands well. From
    # far away, it is held to a change of 1 in any log.
    _, slope, curvature = loss(*start)
    bend = np.array([p.loss(p.centre + _STEP)[1] - p.loss(p.centre)[1] for p in priors]) / _STEP
    unit = np.maximum(curvature + bend, np.abs(slope)).clip(1) ** -0.5

    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        cost, slope, _ = loss(*start + unit * steps)
        return cost, unit * slope

    bounds = (np.array([prior.bounds for prior in priors]) - start[:, None]) / unit[:, None]
    options = {"ftol": 0, "gtol": 0.02, "maxfun": MOST_PASSES}
    found = minimize(objective, np.zeros(len(keys)), jac=True, bounds=bounds, options=options)
    slope = np.abs(np.clip(found.x - found.jac, *bounds.T) - found.x)
    if not slope.max() < _STEEP:
        warn(
            f"The search for {keys[slope.argmax()]} stopped short of its most probable value, "
            "after "
            f'{found.nfev} passes. Fix it, give it a tighter prior, or use engine="pymc".',
            SamplingWarning,
        )
    return scales_at(start + unit * found.x)
