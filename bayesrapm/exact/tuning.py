"""Learning a model's scales from its marginal likelihood: at their mode, or by integration."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import expit

from bayesrapm.errors import SamplingWarning, warn
from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import LARGE, SampledGaussian
from bayesrapm.exact.kalman import Filtered, FilterStep, Smoothed, log_evidence, run_filter, smooth
from bayesrapm.model.priors import Hyperprior, Scale
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.transition import PERSISTENCE, Values

# The prior sd of each facet's log penalty about their mean. Without it, a short season can
# explain one facet away entirely.
FACET_SPREAD = 0.5
MOST_PASSES = 200
# A search that ends this far from level, in log density per posterior sd, has not found the mode.
_STEEP = 0.5
_STEP = 0.01
# Nodes along each scale, for one scale and for two. In a large league each node costs a second or
# more, and the posterior is so nearly normal that a few are enough.
_NODES, _FEW_NODES = (61, 15), (15, 7)
# The nodes reach to where the log density has fallen by this much.
_FALL, _SHORTEST_REACH = 10, 0.05

type Tick = Callable[[], object]


def evidence_slopes(filtered: Filtered, scales: Values) -> tuple[Values, Values]:
    """The log marginal likelihood's gradient in the log of each scale, and its rough curvature.

    With r the smoother's pull and N its information, ∂/∂v_i = (r_i²/σ² − N_ii) / 2, and
    ∂/∂T = r m'/σ² − N T P for the season before's smoothed mean m and filtered covariance P. The
    curvature is the expected one, were no two coefficients confounded.
    """
    noise, persistence = filtered[-1].posterior.scale ** 2, scales.get(PERSISTENCE, 1)
    gradient, curvature = (dict.fromkeys([*scales, PERSISTENCE], 0.0) for _ in range(2))

    def add(each: FilterStep, pull: np.ndarray, information: np.ndarray) -> None:
        by_log_variance = each.variance * (pull**2 / noise - information) / 2
        for key, power in each.step.transition.powers.items():
            gradient[key] += power @ by_log_variance
            curvature[key] += np.sum((power * each.variance * information) ** 2) / 2

    if len(filtered) == 1:  # then only a diagonal is needed, which is far cheaper
        (only,) = filtered
        mixing, precision = only.step.to_innovations, 1 / only.variance
        remaining = _innovation_variances(only.posterior.root, mixing)
        pull = precision * (mixing @ (only.posterior.mean - only.prior_mean))
        add(only, pull, precision - precision**2 * remaining)
        return gradient, curvature

    after: Smoothed | None = None
    for now in smooth(filtered):
        add(now.filtered, now.pull, np.diag(now.information))
        if after:
            decaying, carried = after.filtered.step.decaying, after.filtered.matrix @ now.covariance
            slope = after.pull @ (decaying @ now.mean) / noise
            slope -= np.vdot(decaying.T @ after.information, carried.T)
            gradient[PERSISTENCE] += persistence * slope
            kept = persistence * (decaying @ now.filtered.posterior.mean)
            curvature[PERSISTENCE] += np.diag(after.information) @ kept**2 / noise
        after = now
    return gradient, curvature


def _innovation_variances(root: np.ndarray, mixing: sparse.csr_array) -> np.ndarray:
    """The diagonal of M A⁻¹ M', where M differs from the identity in only a few columns."""
    change = mixing - sparse.eye_array(len(root))
    few = np.unique(change.indices)
    loadings, across = change[:, few].toarray(), root.T @ root[:, few]
    return linalg.column_squares(root) + ((2 * across + loadings @ across[few]) * loadings).sum(1)


def most_probable(
    space: StateSpace,
    hyperpriors: Mapping[str, Hyperprior] | None = None,
    tick: Tick = lambda: None,
) -> dict[str, float]:
    """Every scale, with those that are learned at their posterior mode, in logs (logit for φ).

    `hyperpriors` replace the priors of the scales whose keys they have.
    """
    learned, fixed = space.model.learned, space.model.values
    if not learned:
        return fixed
    from scipy.optimize import minimize

    priors = [(hyperpriors or {}).get(scale.key) or Hyperprior.of(scale) for scale in learned]
    keys, names = [scale.key for scale in learned], np.array([scale.name for scale in learned])
    share, penalty = names == PERSISTENCE, names == "penalty"
    start = np.array([prior.centre for prior in priors])

    def scales_at(x: np.ndarray) -> dict[str, float]:
        values = np.where(share, expit(x), np.exp(x))
        return fixed | dict(zip(keys, values.tolist(), strict=True))

    def prior_loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        cost, pull = np.transpose([prior.loss(at) for prior, at in zip(priors, x, strict=True)])
        apart = penalty * (x - x @ penalty / max(penalty.sum(), 1)) / FACET_SPREAD
        return cost.sum() + apart @ apart / 2, pull + apart / FACET_SPREAD

    @cache
    def loss(*point: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Minus the log posterior, its gradient, and the likelihood's rough curvature."""
        x = np.array(point)
        scales = scales_at(x)
        filtered = run_filter(space, scales)
        cost, pull = prior_loss(x)
        slopes = evidence_slopes(filtered, scales)
        gradient, curvature = (np.array([each[key] for key in keys]) for each in slopes)
        by_x = np.where(share, expit(-x), 1)
        tick()
        return cost - log_evidence(filtered), pull - by_x * gradient, by_x**2 * curvature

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
            f'after {found.nfev} passes. Fix it, give it a tighter prior, or use engine="pymc".',
            SamplingWarning,
        )
    return scales_at(start + unit * found.x)


def quadrature(
    space: StateSpace, scales: Sequence[Scale], mode: Values, tick: Tick
) -> tuple[np.ndarray, np.ndarray, float]:
    """Values of `scales` as rows, their posterior probabilities, and the log marginal likelihood.

    The nodes are evenly spaced in the logs, where the trapezoid rule converges geometrically.
    """
    prior = Hyperprior.of(scales[0])
    # The prior is known up to a constant.
    line = np.linspace(*prior.bounds, 201)
    constant = np.log(np.trapezoid([np.exp(-prior.loss(x)[0]) for x in line], line))

    def log_joint(logs: np.ndarray) -> float:
        if logs.min() < prior.bounds[0] or logs.max() > prior.bounds[1]:
            return -np.inf
        values = {scale.key: np.exp(x) for scale, x in zip(scales, logs, strict=True)}
        evidence = log_evidence(run_filter(space, space.model.values | values))
        tick()
        return evidence - sum(prior.loss(x)[0] + constant for x in logs)

    count = (_FEW_NODES if len(space.steps[0].index) > LARGE else _NODES)[len(scales) - 1]
    centre = np.log([mode[scale.key] for scale in scales]).clip(*prior.bounds)
    top = log_joint(centre)
    axes = []
    for x, way in zip(centre, np.eye(len(centre)), strict=True):
        below, above = (_find_reach(log_joint, centre, top, each) for each in (-way, way))
        axes.append(x + np.linspace(-below, above, count))
    nodes = np.array(list(itertools.product(*axes)))
    heights = np.array([log_joint(node) for node in nodes])
    mass = np.exp(heights - heights.max())
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    return np.exp(nodes), mass / mass.sum(), heights.max() + np.log(mass.sum() * cell)


def draw_at_nodes(
    space: StateSpace, keys: Sequence[str], values: np.ndarray, rng: np.random.Generator, tick: Tick
) -> SampledGaussian:
    """One draw of the coefficients and of σ for each row of `values` of the scales `keys`."""
    (step,) = space.steps
    draws, sigma = np.empty((len(values), len(step.index)), np.float32), np.empty(len(values))
    for node in np.unique(values, axis=0):
        rows = np.flatnonzero((values == node).all(1))
        (only,) = run_filter(space, space.model.values | dict(zip(keys, node, strict=True)))
        drawn = only.posterior.draw(len(rows), rng)
        draws[rows], sigma[rows] = drawn.values, drawn.sigma
        tick()
    return SampledGaussian(step.index, draws, sigma)


def _find_reach(
    log_density: Callable[[np.ndarray], float], centre: np.ndarray, top: float, way: np.ndarray
) -> float:
    """How far from its `top` at the centre the density has all but vanished, going one `way`."""

    def fall(reach: float) -> float:
        return top - log_density(centre + reach * way)

    reach = _SHORTEST_REACH
    while (fallen := fall(reach)) < 0.9 * _FALL:
        reach *= np.sqrt(_FALL / max(fallen, _FALL / 16))  # exact for a normal density
    # A steeper slope, or the end of the prior, has been overshot.
    while fallen > 2 * _FALL and reach > _SHORTEST_REACH and (fallen := fall(0.8 * reach)) > _FALL:
        reach *= 0.8
    return reach
