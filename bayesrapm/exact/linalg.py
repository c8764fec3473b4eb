"""Dense symmetric algebra, straight from LAPACK. Factors are lower triangular."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController

from bayesrapm.errors import InputError


def cholesky(matrix: np.ndarray, overwrite: bool = False) -> np.ndarray:
    """Only the upper triangle of `matrix` is read."""
    # The transpose of a C-ordered array is in the order that LAPACK wants, so nothing is copied.
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=overwrite)
    if failed:
        raise InputError(
            "The stints do not determine the coefficients under so weak a prior. Raise the penalty."
        )
    return factor


def plus_diagonal(matrix: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    total = matrix.copy()
    total.flat[:: len(total) + 1] += diagonal
    return total


def solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(LL')⁻¹ right."""
    return lapack.dpotrs(factor, right, lower=True)[0]


def triangular_inverse(factor: np.ndarray) -> np.ndarray:
    return lapack.dtrtri(factor, lower=True)[0]


def inverse(factor: np.ndarray) -> np.ndarray:
    """(LL')⁻¹."""
    lower = lapack.dpotri(factor, lower=True)[0]
    full = np.add(lower, lower.T, order="C")
    full.flat[:: len(full) + 1] /= 2
    return full


def log_determinant(factor: np.ndarray) -> float:
    """log |LL'|."""
    return 2 * float(np.log(np.diag(factor)).sum())


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, on SciPy's threads."""
    return blas.dgemm(1.0, right.T, left.T).T


def sandwich(outer: sparse.csr_array, symmetric: np.ndarray) -> np.ndarray:
    """outer symmetric outer'."""
    return outer @ np.ascontiguousarray((outer @ symmetric).T)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def workers(most: int) -> Iterator[ThreadPoolExecutor]:
    """Python threads in place of BLAS's own, for separate problems. As many as BLAS had."""
    allowed = max((pool["num_threads"] for pool in _pools().info()), default=1)
    with _pools().limit(limits=1), ThreadPoolExecutor(min(allowed, most)) as executor:
        yield executor


@contextmanager
def one_thread_pool() -> Iterator[None]:
    """Leave the cores to SciPy's BLAS.

    NumPy's wheel brings a second BLAS, whose idle threads spin and starve the first.
    """
    paths = [pool["filepath"] for pool in _pools().info()]
    bundled = [path for path in paths if path.startswith(str(Path(np.__file__).resolve().parent))]
    with _pools().select(filepath=bundled).limit(limits=1):
        yield
