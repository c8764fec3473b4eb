"""The errors of many penalties in chronological validation, for about the cost of one."""

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from bayesrapm.exact import linalg
from bayesrapm.exact.shifted import by_householder, by_lanczos
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.statistics import Statistics, as_dense
from bayesrapm.model.transition import Values

GRID = np.array([1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
# With fewer players than this, reducing the whole matrix is faster than Lanczos steps.
_FEW_PLAYERS = 800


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

    if sparse.issparse(folds[0].products):  # those products use one core each
        with linalg.workers(len(folds)) as pool:
            parts = list(pool.map(fold_squares, folds[-2::-1], folds[::-1]))
    else:
        parts = list(map(fold_squares, folds, folds[1:]))
    return np.sum(parts, axis=0) / (len(sides) * (folds[-1].exposure - folds[0].exposure))


def _path(statistics: Statistics, penalised: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """The posterior mean, as rows, with the leading precisions multiplied by each λ of `GRID`.

    With the rest eliminated and the players rescaled, the system is (S + λI) u = b. One basis in
    which S is tridiagonal then serves every λ.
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
    if players < _FEW_PLAYERS:
        whole = as_dense(statistics.products[:players, :players]) * np.outer(sd, sd)
        whole = blas.dgemm(-1, (cross * sd).T, eliminated, 1, whole.T, overwrite_c=True).T
        ratings = sd * by_householder(whole, right, GRID)
    else:
        ratings = sd * by_lanczos(schur, right, GRID)
    return np.hstack([ratings, (moment[players:] - ratings @ cross.T) @ others])
