"""Fits to other sets of the same games, worked out from the whole fit with its prior held fixed.

Leaving a game out has a closed form. A resample is a few steps of conjugate gradients.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import gammaln

from bayesrapm.errors import InputError
from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import DenseGaussian, inflation
from bayesrapm.model.index import as_sparse
from bayesrapm.model.observation import Rows

_BATCH_ROWS = 4096
# The fewest and most resamples in one thread's batch, and a total over threads that limits memory.
_LEAST_BATCH, _BATCH, _AT_ONCE = 4, 50, 200
# Single precision halves the work, and is enough below this variance inflation.
_WELL_CONDITIONED = 100
_TINY = 1e-30  # a resample that is already solved must not divide by zero


def log_predictive(
    rows: Rows, group: np.ndarray, posterior: DenseGaussian
) -> tuple[np.ndarray, np.ndarray]:
    """log p(y_g | the other groups) and log p(y_g | everything), for consecutive groups of rows.

    Scale a group's rows by √w̃, with residuals e and H = Z A⁻¹ Z'. If the fit counted each
    D times, then without them the residuals are e* = (I − HD)⁻¹ e, Q falls by e'De*, and they have
    covariance σ² (I + H*), with H* = (I − HD)⁻¹ H.
    """
    covariance = posterior.inverse
    residual = np.sqrt(rows.weight) * (rows.target - rows.fitted(posterior.mean))
    squares, df = posterior.squares, posterior.df
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    left_out, kept = np.empty((2, len(sizes)))
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for groups in np.array_split(alike, -(-len(alike) * size // _BATCH_ROWS)):
            places = starts[groups, None] + np.arange(size)
            hat, error = _hat(rows, places, covariance), residual[places]
            decay = rows.decay[places]
            kept[groups] = _student_t(error, hat, squares, df)
            leave_out = _inverse(np.eye(size) - hat * decay[:, None, :])
            missed = np.einsum("gij,gj->gi", leave_out, error)
            remaining = squares - (decay * error * missed).sum(1)
            left_out[groups] = _student_t(missed, leave_out @ hat, remaining, df - decay.sum(1))
    jacobian = np.bincount(group, np.log(rows.weight)) / 2
    return left_out + jacobian, kept + jacobian


def _hat(rows: Rows, places: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Z A⁻¹ Z' for the rows at `places`, by (group, row). It reads A⁻¹ only at their columns."""
    columns = np.moveaxis(rows.positions[:, places], 0, -1)
    values = np.moveaxis(rows.values[:, places] * np.sqrt(rows.weight[places]), 0, -1)
    groups, size = places.shape
    if size == 1:
        used, local = columns[:, 0], values
    else:
        group = np.arange(groups)[:, None, None]
        present = np.zeros((groups, rows.width), bool)
        present[group, columns] = True
        slot = (np.cumsum(present, axis=1, dtype=np.int16) - 1)[group, columns]
        used = np.zeros((groups, slot.max() + 1), np.intp)
        used[group, slot] = columns
        # A row may name a column more than once, as a group does for each of its players.
        cells = np.arange(places.size).reshape(groups, size, 1) * used.shape[1] + slot
        local = np.bincount(cells.ravel(), values.ravel(), places.size * used.shape[1])
        local = local.reshape(groups, size, -1)
    block = covariance.take(used[:, :, None] * np.intp(len(covariance)) + used[:, None, :])
    return local @ block @ local.mT


def _inverse(matrices: np.ndarray) -> np.ndarray:
    return 1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices)


def _student_t(
    error: np.ndarray, hat: np.ndarray, squares: np.ndarray | float, df: np.ndarray | float
) -> np.ndarray:
    """The log density of Student-t(df, 0, squares/df (I + hat))."""
    size = error.shape[1]
    spread = np.eye(size) + hat
    distance = np.einsum("gi,gij,gj->g", error, _inverse(spread), error)
    return (
        gammaln((df + size) / 2)
        - gammaln(df / 2)
        - size / 2 * np.log(np.pi * squares)
        - np.linalg.slogdet(spread).logabsdet / 2
        - (df + size) / 2 * np.log1p(distance / squares)
    )


def resampled_means(
    rows: Rows, game: np.ndarray, posterior: DenseGaussian, counts: np.ndarray
) -> Iterator[np.ndarray]:
    """The posterior mean for each row of `counts`, which says how many times each game is taken.

    The fit took each game once, so a resample adds c = count − 1 times each game's rows. With r
    the fit's residuals, that moves the mean by (A + Z'CWZ)⁻¹ Z'CWr.
    """
    mean, covariance = posterior.mean, posterior.inverse
    worst = inflation(posterior.factor, np.diag(covariance))
    dtype = np.float32 if worst < _WELL_CONDITIONED else np.float64
    root_weight = np.sqrt(rows.weight * rows.decay)
    matrix = as_sparse(rows.positions, (rows.values * root_weight).astype(dtype), len(mean))
    residual = (root_weight * (rows.target - rows.fitted(mean))).astype(dtype)
    covariance = covariance.astype(dtype, copy=False)

    def solve(batch: np.ndarray) -> np.ndarray:
        extra = (batch.T - 1).astype(dtype, order="C")[game]

        def times_added(vectors: np.ndarray) -> np.ndarray:
            fitted = matrix @ vectors
            fitted *= extra
            return matrix.T @ fitted

        score = matrix.T @ (extra * residual[:, None])
        return mean + _conjugate_gradients(covariance, times_added, score).T

    size = int(np.clip(_AT_ONCE // linalg.threads(), _LEAST_BATCH, _BATCH))
    with linalg.workers(len(counts)) as pool:
        for means in pool.map(solve, np.array_split(counts, -(-len(counts) // size))):
            yield from means


def _conjugate_gradients(
    inverse: np.ndarray, added: Callable[[np.ndarray], np.ndarray], right: np.ndarray
) -> np.ndarray:
    """Solve (A + added) x = right for each column, with A⁻¹ as the preconditioner."""
    solution, residual = np.zeros_like(right), right.copy()
    direction, pushed = inverse @ residual, residual.copy()  # pushed is A direction
    tolerance = max(10 * float(np.finfo(right.dtype).eps), 1e-9)
    size = start = (residual * direction).sum(0)
    for _ in range(10 * len(right)):
        if (size <= tolerance**2 * start).all():
            return solution
        image = pushed + added(direction)
        step = size / ((direction * image).sum(0) + _TINY)
        solution += step * direction
        residual -= step * image
        preconditioned = inverse @ residual
        size, before = (residual * preconditioned).sum(0), size + _TINY
        direction = preconditioned + size / before * direction
        pushed = residual + size / before * pushed
    raise InputError("A resample left a coefficient undetermined: there are too few games.")
