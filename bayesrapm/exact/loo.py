"""Leave-one-group-out predictive densities in closed form, with the prior held fixed."""

import numpy as np
from scipy.special import gammaln

from bayesrapm.exact.gaussian import Posterior
from bayesrapm.model.observation import Rows

_BATCH_ROWS = 4096


def log_predictive(
    every: Rows, group: np.ndarray, posterior: Posterior
) -> tuple[np.ndarray, np.ndarray]:
    """log p(y_g | the other groups) and log p(y_g | everything), for consecutive groups of rows.

    Scale a group's rows by √w̃, with residuals e and H = Z A⁻¹ Z'. If the fit counted each
    D times, then without them the residuals are e* = (I − HD)⁻¹ e, Q falls by e'De*, and they have
    covariance σ² (I + H*), with H* = (I − HD)⁻¹ H.
    """
    covariance = posterior.inverse
    residual = np.sqrt(every.weight) * (every.target - every.fitted(posterior.location))
    squares, df = posterior.df * posterior.scale**2, posterior.df
    sizes = np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    left_out, kept = np.empty((2, len(sizes)))
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for groups in np.array_split(alike, -(-len(alike) * size // _BATCH_ROWS)):
            rows = starts[groups, None] + np.arange(size)
            hat, error = _hat(every, rows, covariance), residual[rows]
            decay = every.decay[rows]
            kept[groups] = _student_t(error, hat, squares, df)
            inflation = _inverse(np.eye(size) - hat * decay[:, None, :])
            missed = np.einsum("gij,gj->gi", inflation, error)
            remaining = squares - (decay * error * missed).sum(1)
            left_out[groups] = _student_t(missed, inflation @ hat, remaining, df - decay.sum(1))
    jacobian = np.bincount(group, np.log(every.weight)) / 2
    return left_out + jacobian, kept + jacobian


def _hat(every: Rows, rows: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Z A⁻¹ Z' for each row of `rows`, reading A⁻¹ only where that group has columns."""
    columns = np.moveaxis(every.positions[:, rows], 0, -1)
    values = np.moveaxis(every.values[:, rows] * np.sqrt(every.weight[rows]), 0, -1)
    groups, size = rows.shape
    if size == 1:
        used, local = columns[:, 0], values
    else:
        group = np.arange(groups)[:, None, None]
        present = np.zeros((groups, every.width), bool)
        present[group, columns] = True
        place = (np.cumsum(present, axis=1, dtype=np.int16) - 1)[group, columns]
        used = np.zeros((groups, place.max() + 1), np.intp)
        used[group, place] = columns
        # A row may name a column more than once, as a group does for each of its players.
        cells = np.arange(rows.size).reshape(groups, size, 1) * used.shape[1] + place
        local = np.bincount(cells.ravel(), values.ravel(), rows.size * used.shape[1])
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
