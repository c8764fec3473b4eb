"""(S + shift I)⁻¹ b for many shifts, as rows, through a basis in which S is tridiagonal."""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack, solveh_banded

# Lanczos stops at this relative residual for the smallest shift. It is far smaller for the others.
_TOLERANCE = 1e-6
# LAPACK's working space, for each row.
_WORK = 32


def by_householder(matrix: np.ndarray, right: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The matrix is overwritten."""
    reduced, diagonal, beside, tau, _ = lapack.dsytrd(
        matrix.T, lower=True, overwrite_a=True, lwork=_WORK * len(right)
    )
    reflectors = np.asfortranarray(reduced[1:, :-1])

    def rotated(columns: np.ndarray, way: str) -> np.ndarray:
        rest = lapack.dormqr("L", way, reflectors, tau, columns[1:], columns.shape[1])[0]
        return np.vstack([columns[:1], rest])

    bands = np.array([np.append(0, beside), diagonal])
    return rotated(_tridiagonal(bands, rotated(right[:, None], "T"), shifts), "N").T


def by_lanczos(
    matrix: Callable[[np.ndarray], np.ndarray], right: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """The basis spans b, Sb, S²b..., and grows until the smallest shift has converged."""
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
    return _tridiagonal(bands, first, shifts).T @ np.array(basis[1:])


def _tridiagonal(bands: np.ndarray, right: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """A column for each shift."""
    return np.hstack([solveh_banded(bands + np.array([[0], [shift]]), right) for shift in shifts])
