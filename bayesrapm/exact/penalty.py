"""Choosing the penalty, or integrating over it. All statistics here are `prior.deviations`."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import blas, solveh_banded

from bayesrapm.design.prior import RidgePrior
from bayesrapm.design.statistics import Statistics
from bayesrapm.exact import linalg
from bayesrapm.exact.conjugate import ridge_posterior, update

GRID = np.array([1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
# The prior sd of each side's log penalty about their mean. Without it, a short season can
# explain one side away entirely.
SIDE_SPREAD = 0.5
# The path's relative residual at the smallest penalty. It is far smaller at the others.
_TOLERANCE = 1e-6


def path(statistics: Statistics, prior: RidgePrior, penalties: np.ndarray) -> np.ndarray:
    """The posterior mean at each penalty, as rows, for about the cost of one.

    With the terms eliminated and the players rescaled, the system is (S + λI) u = b. The vectors
    b, Sb, S²b... span the same space whatever λ is, and in it S is tridiagonal.
    """
    players, gram, moment = prior.relative.size, statistics.gram, statistics.moment
    # A pseudo-inverse, because an early fold has not seen a later season's scoring level.
    others = np.linalg.pinv(
        linalg.plus_diagonal(gram[players:, players:], prior.other_precision), hermitian=True
    )
    cross, padded = gram[players:, :players], np.zeros(len(gram))
    sd = (statistics.exposure * prior.relative.ravel()) ** -0.5
    eliminated = sd * (others @ cross)

    def schur(vector: np.ndarray) -> np.ndarray:
        padded[:players] = sd * vector
        image = blas.dsymv(1.0, gram.T, padded)
        return sd * image[:players] - image[players:] @ eliminated

    right = sd * moment[:players] - moment[players:] @ eliminated
    ratings = sd * _shifted_solves(schur, right, penalties)
    return np.hstack([ratings, (moment[players:] - ratings @ cross.T) @ others])


def _shifted_solves(
    matrix: Callable[[np.ndarray], np.ndarray], right: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """(S + shift I)⁻¹ right for each shift, by Lanczos steps until the smallest has converged."""
    length, least = math.sqrt(right @ right), float(shifts.min())
    if not length:
        return np.zeros((len(shifts), len(right)))
    basis, diagonal, beside = [np.zeros(len(right)), right / length], [], [0.0]
    pivot, residual = 1.0, 1.0
    while True:
        image = matrix(basis[-1]) - beside[-1] * basis[-2]
        diagonal.append(float(image @ basis[-1]))
        image -= diagonal[-1] * basis[-1]
        pivot = diagonal[-1] + least - beside[-1] ** 2 / pivot
        beside.append(math.sqrt(image @ image))
        residual *= beside[-1] / pivot
        if residual < _TOLERANCE:
            break
        basis.append(image / beside[-1])
    bands, first = np.array([beside[:-1], diagonal]), length * np.eye(len(diagonal), 1)
    weights = [solveh_banded(bands + np.array([[0], [shift]]), first) for shift in shifts]
    return np.hstack(weights).T @ np.array(basis[1:])


def validation_error(folds: Sequence[Statistics], prior: RidgePrior) -> np.ndarray:
    """Pooled weighted MSE on `GRID`. Each fold is fitted, and predicts what the next adds to it."""
    squares = np.zeros(len(GRID))
    for training, longer in itertools.pairwise(folds):
        means = path(training, prior, GRID)
        squares += longer.residual_squares(means) - training.residual_squares(means)
    return squares / (len(prior.mean) * (folds[-1].exposure - folds[0].exposure))


def maximise_evidence(
    statistics: Statistics, prior: RidgePrior, usual: float | None = None
) -> np.ndarray:
    """The penalty of each side that maximises the marginal likelihood, within the grid's range.

    With ρ the prior precisions, 2 ∂log p(y)/∂log λ = Σ (1 − ρ (A⁻¹_ii + m_i²/scale²)).
    Given a `usual` penalty, log λ also has a normal prior about its log, with sd 1.
    """
    from scipy.optimize import minimize

    shape, players = prior.relative.shape, prior.relative.size

    def loss(log_penalty: np.ndarray) -> tuple[float, np.ndarray]:
        precision = prior.precision(np.exp(log_penalty), statistics.exposure)
        posterior, evidence = update(statistics, precision)
        second_moment = posterior.unit_variance + (posterior.location / posterior.scale) ** 2
        slope = (1 - precision * second_moment)[:players].reshape(shape).sum(1) / 2
        apart = (log_penalty - log_penalty.mean()) / SIDE_SPREAD
        unusual = np.log(np.exp(log_penalty) / usual) if usual else np.zeros(shape[0])
        return (
            apart @ apart + unusual @ unusual
        ) / 2 - evidence, apart / SIDE_SPREAD + unusual - slope

    start, bounds = np.full(shape[0], np.log(0.03)), [tuple(np.log(GRID[[0, -1]]))] * shape[0]
    options = {"ftol": 0, "gtol": 0.01}
    return np.exp(minimize(loss, start, jac=True, bounds=bounds, options=options).x)


def quadrature(
    statistics: Statistics, prior: RidgePrior, log_mean: float, log_sd: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Penalties (node, side), their posterior probabilities, and the log marginal likelihood.

    Each side's penalty is LogNormal(log_mean, log_sd). The nodes are evenly spaced in log λ,
    where the trapezoid rule converges geometrically.
    """
    sides = len(prior.mean)

    def log_joint(log_penalty: np.ndarray) -> float:
        _, evidence = update(statistics, prior.precision(np.exp(log_penalty), statistics.exposure))
        z = (log_penalty - log_mean) / log_sd
        return evidence - z @ z / 2 - sides * np.log(log_sd * np.sqrt(2 * np.pi))

    axes = _axes(log_joint, np.full(sides, log_mean), 4.5 * log_sd, 61 if sides == 1 else 15)
    nodes = np.array(list(itertools.product(*axes)))
    heights = np.array([log_joint(node) for node in nodes])
    mass = np.exp(heights - heights.max())
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    return np.exp(nodes), mass / mass.sum(), heights.max() + np.log(mass.sum() * cell)


def draw_given(
    statistics: Statistics, prior: RidgePrior, penalties: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One draw of the coefficients and of σ for each row of `penalties`."""
    draws, sigma = np.empty((len(penalties), len(statistics.moment))), np.empty(len(penalties))
    for penalty in np.unique(penalties, axis=0):
        rows = np.flatnonzero((penalties == penalty).all(1))
        posterior, _ = ridge_posterior(statistics, prior, penalty)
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
