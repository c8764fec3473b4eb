"""Learning a model's scales from its marginal likelihood."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import expit

from bayesrapm.errors import SamplingWarning, warn
from bayesrapm.exact.filter import run_filter
from bayesrapm.exact.smoother import evidence_gradient
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.motion import PERSISTENCE
from bayesrapm.model.space import StateSpace

# The prior sd of each side's log penalty about their mean. Without it, a short season can
# explain one side away entirely.
SIDE_SPREAD = 0.5
MOST_PASSES = 200
# A search that ends this far from level, in log density per step, has not found the mode.
_STEEP = 0.5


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
    start, unit = np.array([prior.centre for prior in priors]), _units(space, keys)

    def scales_at(steps: np.ndarray) -> dict[str, float]:
        x = start + unit * steps
        return fixed | dict(
            zip(keys.tolist(), np.where(share, expit(x), np.exp(x)).tolist(), strict=True)
        )

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        x, scales = start + unit * steps, scales_at(steps)
        filtered = run_filter(space, scales)
        gradient = evidence_gradient(filtered, scales)
        slope = np.array([gradient[key] for key in keys]) * np.where(share, expit(-x), 1)
        cost, pull = np.transpose([prior.loss(at) for prior, at in zip(priors, x, strict=True)])
        apart = penalty * (x - x @ penalty / max(penalty.sum(), 1)) / SIDE_SPREAD
        tick()
        total = cost.sum() + apart @ apart / 2 - filtered.log_evidence
        return total, unit * (pull + apart / SIDE_SPREAD - slope)

    bounds = (np.array([prior.bounds for prior in priors]) - start[:, None]) / unit[:, None]
    options = {"ftol": 0, "gtol": 0.01 if penalty.any() else 0.02, "maxfun": MOST_PASSES}
    found = minimize(loss, np.zeros(len(keys)), jac=True, bounds=bounds, options=options)
    slope = np.abs(np.clip(found.x - found.jac, *bounds.T) - found.x)
    if not slope.max() < _STEEP:
        warn(
            f"The search for {keys[slope.argmax()]} stopped short of its most probable value, "
            "after "
            f'{found.nfev} passes. Fix it, give it a tighter prior, or use engine="pymc".',
            SamplingWarning,
        )
    return scales_at(found.x)


def _units(space: StateSpace, keys: np.ndarray) -> np.ndarray:
    """Steps of about one posterior sd, so that the first line search already lands well.

    The more coefficients a scale governs, the better it is known. Those of the players govern
    nearly all.
    """
    everything = sum(len(step.index) for step in space.steps)
    sizes = []
    for key in keys:
        powers = [step.motion.powers[key] for step in space.steps if key in step.motion.powers]
        own = key.startswith(("entry_", "drift_", PERSISTENCE))
        sizes.append(everything if own else sum(map(np.count_nonzero, powers)))
    return np.where(np.char.startswith(keys, "penalty"), 1, 8 / np.sqrt(np.maximum(sizes, 64)))
