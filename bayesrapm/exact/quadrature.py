"""Integrating over one or two scales of a model with one step."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from bayesrapm.exact.gaussian import LARGE
from bayesrapm.exact.kalman import run_filter
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.scales import Scale
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.transition import Values

# Nodes along each scale, for one scale and for two. In a large league each node costs a second or
# more, and the posterior is so nearly normal that a few are enough.
_NODES, _FEW_NODES = (61, 15), (15, 7)
# The nodes reach to where the log density has fallen by this much.
_FALL, _SHORTEST_REACH = 10, 0.05

type Tick = Callable[[], object]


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
        evidence = run_filter(space, space.model.values | values).log_evidence
        tick()
        return evidence - sum(prior.loss(x)[0] + constant for x in logs)

    count = (_FEW_NODES if len(space.steps[0].index) > LARGE else _NODES)[len(scales) - 1]
    centre = np.log([mode[scale.key] for scale in scales]).clip(*prior.bounds)
    top = log_joint(centre)
    axes = [
        x
        + np.linspace(
            -_reach(log_joint, centre, top, -way), _reach(log_joint, centre, top, way), count
        )
        for x, way in zip(centre, np.eye(len(centre)), strict=True)
    ]
    nodes = np.array(list(itertools.product(*axes)))
    heights = np.array([log_joint(node) for node in nodes])
    mass = np.exp(heights - heights.max())
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    return np.exp(nodes), mass / mass.sum(), heights.max() + np.log(mass.sum() * cell)


def draw_given(
    space: StateSpace,
    scales: Sequence[Scale],
    values: np.ndarray,
    rng: np.random.Generator,
    tick: Tick,
) -> tuple[np.ndarray, np.ndarray]:
    """One draw of the coefficients and of σ for each row of `values`."""
    draws = np.empty((len(values), len(space.steps[0].index)), np.float32)
    sigma = np.empty(len(values))
    for node in np.unique(values, axis=0):
        rows = np.flatnonzero((values == node).all(1))
        fixed = {scale.key: value for scale, value in zip(scales, node, strict=True)}
        posterior = run_filter(space, space.model.values | fixed).latest
        sigma[rows] = posterior.draw_sigma(len(rows), rng)
        draws[rows] = posterior.draw(sigma[rows], rng)
        tick()
    return draws, sigma


def _reach(
    log_density: Callable[[np.ndarray], float], centre: np.ndarray, top: float, way: np.ndarray
) -> float:
    """How far from its `top` at the centre the density has all but vanished, going one `way`."""

    def fall(reach: float) -> float:
        return top - log_density(centre + reach * way)

    reach = _SHORTEST_REACH
    while (fallen := fall(reach)) < 0.9 * _FALL:
        reach *= np.sqrt(_FALL / max(fallen, _FALL / 16))  # exact for a normal density
    # A steeper side, or the end of the prior, has been overshot.
    while fallen > 2 * _FALL and reach > _SHORTEST_REACH and (fallen := fall(0.8 * reach)) > _FALL:
        reach *= 0.8
    return reach
