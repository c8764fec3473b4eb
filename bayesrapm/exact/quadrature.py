"""Integrating over one or two scales of a model with one step."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from bayesrapm.exact.filter import run_filter
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.scales import Scale
from bayesrapm.model.space import StateSpace


def quadrature(space: StateSpace, scales: Sequence[Scale]) -> tuple[np.ndarray, np.ndarray, float]:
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
        return evidence - sum(prior.loss(x)[0] + constant for x in logs)

    centre, reach = np.full(len(scales), prior.centre), 0.375 * np.ptp(prior.bounds)
    axes = _axes(log_joint, centre, reach, 61 if len(scales) == 1 else 15)
    nodes = np.array(list(itertools.product(*axes)))
    heights = np.array([log_joint(node) for node in nodes])
    mass = np.exp(heights - heights.max())
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    return np.exp(nodes), mass / mass.sum(), heights.max() + np.log(mass.sum() * cell)


def draw_given(
    space: StateSpace, scales: Sequence[Scale], values: np.ndarray, rng: np.random.Generator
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
    return draws, sigma


def _axes(
    log_density: Callable[[np.ndarray], float], centre: np.ndarray, reach: float, nodes: int
) -> list[np.ndarray]:
    """For each coordinate, nodes that span the density: found by closing in on it three times."""
    ends = np.column_stack([centre - reach, centre + reach])
    for _, axis in itertools.product(range(3), range(len(centre))):
        line = np.tile(centre, (11, 1))
        line[:, axis] = np.linspace(ends[axis, 0], ends[axis, 1], 11)
        heights = np.array([log_density(point) for point in line])
        inside = np.flatnonzero(heights > heights.max() - 10)
        step = line[1, axis] - line[0, axis]
        ends[axis] = line[inside[0], axis] - step, line[inside[-1], axis] + step
        centre = line[heights.argmax()]
    return [np.linspace(low, high, nodes) for low, high in ends]
