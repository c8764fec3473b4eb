"""Point estimates from resampled games, at a fixed prior."""

from collections.abc import Callable, Iterator

import numpy as np

from bayesrapm.errors import InputError
from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import Posterior, inflation
from bayesrapm.model.index import as_sparse
from bayesrapm.model.observation import Rows

# Resamples that one thread solves together, and that all threads do. Memory grows with the second.
_LEAST_BATCH, _BATCH, _AT_ONCE = 4, 50, 200
# Single precision halves the work, and is enough below this variance inflation.
_WELL_CONDITIONED = 100
_TINY = 1e-30  # a resample that is already solved must not divide by zero


def refits(
    every: Rows, game: np.ndarray, posterior: Posterior, counts: np.ndarray
) -> Iterator[np.ndarray]:
    """The posterior mean for each row of `counts`, which says how many times each game is taken.

    The fit took each game once, so a resample adds c = count − 1 times each game's rows. With r
    the fit's residuals, that moves the mean by (A + Z'CWZ)⁻¹ Z'CWr.
    """
    mean, covariance = posterior.location, posterior.inverse
    worst = inflation(posterior.precision_cholesky, np.diag(covariance))
    dtype = np.float32 if worst < _WELL_CONDITIONED else np.float64
    root_weight = np.sqrt(every.weight * every.decay)
    rows = as_sparse(every.positions, (every.values * root_weight).astype(dtype), len(mean))
    residual = (root_weight * (every.target - every.fitted(mean))).astype(dtype)
    covariance = covariance.astype(dtype, copy=False)

    def solve(batch: np.ndarray) -> np.ndarray:
        extra = (batch.T - 1).astype(dtype, order="C")[game]

        def added(vectors: np.ndarray) -> np.ndarray:
            fitted = rows @ vectors
            fitted *= extra
            return rows.T @ fitted

        score = rows.T @ (extra * residual[:, None])
        return mean + _conjugate_gradients(covariance, added, score).T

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
