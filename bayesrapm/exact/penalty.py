"""The errors of many penalties in chronological validation, for about the cost of one."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, solveh_banded

from bayesrapm.exact import linalg
from bayesrapm.model.motion import Values
from bayesrapm.model.space import StateSpace
from bayesrapm.model.statistics import Statistics

GRID = np.array([1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
# The path's relative residual at the smallest penalty. It is far smaller at the others.
_TOLERANCE = 1e-6


def validation_error(space: StateSpace, scales: Values) -> np.ndarray:
    """Pooled weighted MSE with the penalties of `scales` multiplied by each of `GRID`.

    Each fold is fitted, and predicts what the next adds to it.
    """
    (step,), (period,), sides = space.steps, space.periods, space.model.sides
    precision = space.noise**2 / step.motion.variance(scales)
    players, squares = len(step.index.of(*sides)), np.zeros(len(GRID))
    folds = [step.innovation_statistics(fold) for fold in period.folds]
    for training, longer in itertools.pairwise(folds):
        share = training.exposure / period.statistics.exposure
        means = _path(training, share * precision[:players], precision[players:])
        squares += longer.residual_squares(means) - training.residual_squares(means)
    return squares / (len(sides) * (folds[-1].exposure - folds[0].exposure))


def _path(statistics: Statistics, penalised: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """The posterior mean, as rows, with the leading precisions multiplied by each λ of `GRID`.

    With the rest eliminated and the players rescaled, the system is (S + λI) u = b. The vectors
    b, Sb, S²b... span the same space whatever λ is, and in it S is tridiagonal.
    """
    players, gram, moment = len(penalised), statistics.gram, statistics.moment
    # A pseudo-inverse, because an early fold has not seen a later season's scoring level.
    others = np.linalg.pinv(linalg.plus_diagonal(gram[players:, players:], rest), hermitian=True)
    cross, padded, sd = gram[players:, :players], np.zeros(len(gram)), penalised**-0.5
    eliminated = sd * (others @ cross)

    def schur(vector: np.ndarray) -> np.ndarray:
        padded[:players] = sd * vector
        image = blas.dsymv(1.0, gram.T, padded)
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
