"""The errors of many penalties in chronological validation, for about the cost of one."""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from bayesrapm.exact import linalg
from bayesrapm.model.motion import Values
from bayesrapm.model.space import StateSpace
from bayesrapm.model.statistics import Statistics, as_dense

GRID = np.array([1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
# The path's relative residual at the smallest penalty. It is far smaller at the others.
_TOLERANCE = 1e-6


def validation_error(space: StateSpace, scales: Values) -> np.ndarray:
    """Pooled weighted MSE with the penalties of `scales` multiplied by each of `GRID`.

    Each fold is fitted, and predicts what the next adds to it.
    """
    (step,), (period,), sides = space.steps, space.periods, space.model.sides
    precision = space.noise**2 / step.motion.variance(scales)
    players = len(step.index.of(*sides))
    folds = [step.innovation_statistics(fold) for fold in period.folds]

    def fold_squares(training: Statistics, longer: Statistics) -> np.ndarray:
        share = training.exposure / period.statistics.exposure
        means = _path(training, share * precision[:players], precision[players:])
        return longer.residual_squares(means) - training.residual_squares(means)

    # Only sparse products are long enough, and free enough of the interpreter, to gain by threads.
    with linalg.workers(len(folds) if sparse.issparse(folds[0].products) else 1) as pool:
        squares = np.sum(list(pool.map(fold_squares, folds, folds[1:])), axis=0)
    return squares / (len(sides) * (folds[-1].exposure - folds[0].exposure))


def _path(statistics: Statistics, penalised: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """The posterior mean, as rows, with the leading precisions multiplied by each λ of `GRID`.

    With the rest eliminated and the players rescaled, the system is (S + λI) u = b. The vectors
    b, Sb, S²b... span the same space whatever λ is, and in it S is tridiagonal.
    """
    players, moment = len(penalised), statistics.moment
    below = as_dense(statistics.products[players:])
    # A pseudo-inverse, because an early fold has not seen a later season's scoring level.
    others = np.linalg.pinv(linalg.plus_diagonal(below[:, players:], rest), hermitian=True)
    cross, padded, sd = below[:, :players], np.zeros(len(moment)), penalised**-0.5
    eliminated = sd * (others @ cross)

    def schur(vector: np.ndarray) -> np.ndarray:
        padded[:players] = sd * vector
        image = statistics.times(padded)
        return sd * image[:players] - image[players:] @ eliminated

    right = sd * moment[:players] - moment[players:] @ eliminated
    ratings = sd * _shifted_solves(schur, right, GRID)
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
