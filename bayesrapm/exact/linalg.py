"""Dense symmetric algebra, straight from LAPACK. Factors are lower triangular."""

import os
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
from bayesrapm.model.index import padded_entries

# A block of this many rows and columns stays in cache while it is transposed.
_BLOCK = 128
# The temporaries of this many rows of a sparse matrix stay in cache.
_ROWS = 8192


def cholesky(matrix: np.ndarray, overwrite: bool = False) -> np.ndarray:
    """L such that LL' is `matrix`, of which only the upper triangle is read."""
    # The transpose of a C-ordered array is in the order that LAPACK wants, so nothing is copied.
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=overwrite)
    if failed:
        raise InputError(
            "The stints do not determine the coefficients under so weak a prior. Raise the penalty."
        )
    return factor


def solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(LL')⁻¹ right."""
    return lapack.dpotrs(factor, right, lower=True)[0]


def triangular_inverse(factor: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    copy: np.ndarray = np.array(factor, dtype, order="F")
    return lapack.get_lapack_funcs("trtri", [copy])(copy, lower=True, overwrite_c=True)[0]


def inverse(factor: np.ndarray) -> np.ndarray:
    """(LL')⁻¹."""
    return gram_of_triangular(triangular_inverse(factor))


def gram_of_triangular(root: np.ndarray) -> np.ndarray:
    """root' root, in the memory of a triangular `root`."""
    square = lapack.get_lapack_funcs("lauum", [root])(root, lower=True, overwrite_c=True)[0].T
    for start in range(0, len(square), _BLOCK):
        rows = slice(start, start + _BLOCK)
        corner = square[rows, rows]
        square[rows.stop :, rows] = square[rows, rows.stop :].T
        corner += np.triu(corner, 1).T
    return square


def precision_from_cholesky(factor: np.ndarray) -> np.ndarray:
    """LL', of which only the upper triangle is right. LAPACK has this for L read backwards."""
    backwards = np.array(factor[::-1, ::-1], order="F")
    return np.ascontiguousarray(lapack.dlauum(backwards, overwrite_c=True)[0][::-1, ::-1].T)


def factor_of_inverse(matrix: np.ndarray) -> np.ndarray:
    """L such that LL' is the inverse of `matrix`. Read backwards, its own factor is L⁻¹'."""
    return triangular_inverse(cholesky(matrix[::-1, ::-1])[::-1, ::-1].T)


def row_variances(matrix: sparse.csr_array, covariance: np.ndarray) -> np.ndarray:
    """The diagonal of M C M', reading C only where a row of M has entries."""
    common = np.bincount(matrix.indices, minlength=len(covariance)) > matrix.shape[0] / 2
    total = np.zeros(matrix.shape[0])
    if common.any():  # columns that most rows have are faster as a dense block
        dense, matrix = matrix[:, common].toarray(), matrix.copy()
        matrix.data[common[matrix.indices]] = 0
        matrix.eliminate_zeros()
        across = covariance[common].T
        total += ((2 * (matrix @ across) + dense @ across[common]) * dense).sum(1)
    for start in range(0, len(total), _ROWS):
        rows = slice(start, start + _ROWS)
        columns, values = padded_entries(matrix[rows])
        for entry, (column, value) in enumerate(zip(columns, values, strict=True), 1):
            products = covariance.take(column * len(covariance) + columns[:entry]) * values[:entry]
            total[rows] += value * (2 * products.sum(0) - products[-1])
    return total


def row_covariances(
    left: sparse.csr_array, covariance: np.ndarray, right: sparse.csr_array
) -> np.ndarray:
    """left C right', worked out in the precision of C so that a large one is never copied."""
    right = right.astype(covariance.dtype)
    # With more than a few entries in each row, a dense product is the faster.
    across = (right.toarray() if right.nnz > np.prod(right.shape) / 30 else right) @ covariance
    return np.asarray(left.astype(covariance.dtype) @ across.T, float)


def column_squares(matrix: np.ndarray) -> np.ndarray:
    """The diagonal of matrix' matrix."""
    return np.einsum("ij,ij->j", matrix, matrix)


def log_determinant(factor: np.ndarray) -> float:
    """log |LL'|."""
    return 2 * float(np.log(np.diag(factor)).sum())


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, on SciPy's threads and in the precision of `left`."""
    return blas.get_blas_funcs("gemm", [left])(1.0, right.T, left.T).T


def sandwich(outer: sparse.csr_array, symmetric: np.ndarray) -> np.ndarray:
    """outer symmetric outer'."""
    return outer @ np.ascontiguousarray((outer @ symmetric).T)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def threads() -> int:
    """How many threads BLAS may use. Apple's BLAS shows no pool, and so sets no limit."""
    return max((pool["num_threads"] for pool in _pools().info()), default=os.cpu_count() or 1)


@contextmanager
def workers(most: int) -> Iterator[ThreadPoolExecutor]:
    """Python threads in place of BLAS's own, for separate problems."""
    with ThreadPoolExecutor(min(threads(), most)) as executor, _pools().limit(limits=1):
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
