"""The posterior of a Gaussian linear model with a conjugate prior and p(σ²) ∝ 1/σ²."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from bayesrapm.errors import InputError
from bayesrapm.exact import linalg

# Past this many coefficients, inverting the precision is most of a fit's time and memory. It is
# then done in single precision, unless a variance is inflated so much that rounding would show.
LARGE, _MOST_INFLATION = 2000, 1000


@dataclass(frozen=True)
class Posterior:
    """θ ~ Student-t(df, location, scale² A⁻¹) and σ² ~ df scale² / χ²(df), with A = LL'.

    `known_inverse` is A⁻¹, where that has been worked out already.
    """

    location: np.ndarray
    precision_cholesky: np.ndarray
    scale: float
    df: float
    known_inverse: np.ndarray | None = None

    @cached_property
    def root(self) -> np.ndarray:
        """L⁻¹, so that A⁻¹ = root' root."""
        factor = self.precision_cholesky
        if len(factor) > LARGE:
            root = linalg.triangular_inverse(factor, np.float32)
            if inflation(factor, column_squares(root)) < _MOST_INFLATION:
                return root
        return linalg.triangular_inverse(factor)

    @cached_property
    def inverse(self) -> np.ndarray:
        """A⁻¹, which `noise_variance` turns into the covariance of θ."""
        if self.known_inverse is not None:
            return self.known_inverse
        root = self.root
        del vars(self)["root"]  # its memory is about to be used again
        return linalg.squared(root)

    @property
    def noise_variance(self) -> float:
        """E[σ²]."""
        return expected_noise(self.scale, self.df)

    def variances(self, rows: sparse.csr_array) -> np.ndarray:
        """The variance of each row times θ."""
        return self.noise_variance * linalg.row_variances(rows, self.inverse)

    def draw_sigma(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.scale * np.sqrt(self.df / rng.chisquare(self.df, size))

    def draw(self, sigma: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One joint draw of θ, as a row, for each σ."""
        draws = self.deviations(sigma, rng)
        draws += self.location.astype(draws.dtype)
        return draws

    def deviations(self, sigma: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The same, less the location."""
        noise, root = normal_rows(sigma, len(self.location), rng), np.asarray(self.root, np.float32)
        return blas.strmm(1.0, root, noise.T, lower=True, trans_a=True, overwrite_b=True).T


def inflation(factor: np.ndarray, variances: np.ndarray) -> float:
    """The most by which confounding multiplies a variance, given L and the diagonal of A⁻¹."""
    return float(np.max(column_squares(factor.T) * variances))


def column_squares(matrix: np.ndarray) -> np.ndarray:
    """The diagonal of matrix' matrix."""
    return np.einsum("ij,ij->j", matrix, matrix)


def expected_noise(scale: float, df: float) -> float:
    """E[σ²] when σ² ~ df scale² / χ²(df)."""
    return scale**2 * df / (df - 2)


def noise_scale(residual_squares: float, df: float, squares: float) -> float:
    """√(Q / df), if the stints leave enough to estimate it from."""
    if df <= 2:
        raise InputError("Too few stints to estimate the noise: at least four are needed.")
    if residual_squares <= 1e-13 * squares or squares == 0:
        raise InputError(
            "Every stint has the same margin, so there is nothing to estimate. "
            "Check the points columns."
        )
    return math.sqrt(residual_squares / df)


def log_evidence(scale: float, df: float, log_volume: float) -> float:
    """log p(y), given log |prior precision| − log |A| + Σ log w̃ as `log_volume`."""
    return math.lgamma(df / 2) - df / 2 * math.log(math.pi * df * scale**2) + log_volume / 2


# MERGED: Normal deviates in bulk.
# This many are made at a time, so that they stay in cache.
_BATCH = 2**15


def normal_rows(sigma: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """A row of N(0, σ²) for each σ, by the Box–Muller transform.

    That runs on vector instructions, and is three times as fast as NumPy's own method. Single
    precision halves time and memory, and its rounding is far below any Monte Carlo error.
    """
    rows, pairs = np.empty((len(sigma), size), np.float32), -(-size // 2)
    step = max(_BATCH // size, 1)
    for start in range(0, len(rows), step):
        part, sd = rows[start : start + step], sigma[start : start + step, None]
        bits = rng.integers(2**64, size=(len(part), pairs), dtype=np.uint64).view(np.uint32)
        uniform, angle = bits.astype(np.float32).reshape(2, -1, pairs)
        angle *= 2 * np.pi * 2.0**-32
        radius = np.sqrt(-2 * np.log((uniform + 0.5) * 2.0**-32)) * sd.astype(np.float32)
        np.multiply(radius, np.cos(angle), out=part[:, :pairs])
        np.multiply(radius[:, : size // 2], np.sin(angle)[:, : size // 2], out=part[:, pairs:])
    return rows
