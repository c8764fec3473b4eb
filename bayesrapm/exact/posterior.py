"""The posterior of a Gaussian linear model with a conjugate prior and p(σ²) ∝ 1/σ²."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from bayesrapm.errors import InputError
from bayesrapm.exact import linalg

# Draws are made this many at a time, so that they are still in cache when they are transformed.
_BATCH = 500


@dataclass(frozen=True)
class Posterior:
    """θ ~ Student-t(df, location, scale² A⁻¹) and σ² ~ df scale² / χ²(df), with A = LL'."""

    location: np.ndarray
    precision_cholesky: np.ndarray
    scale: float
    df: float

    @cached_property
    def root(self) -> np.ndarray:
        """L⁻¹, so that A⁻¹ = root' root."""
        return linalg.triangular_inverse(self.precision_cholesky)

    @property
    def noise_variance(self) -> float:
        """E[σ²], which turns A⁻¹ into the covariance of θ."""
        return expected_noise(self.scale, self.df)

    def variance(self, weights: np.ndarray) -> float:
        """The variance of weights'θ."""
        return self.noise_variance * float(weights @ linalg.solve(self.precision_cholesky, weights))

    def draw_sigma(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.scale * np.sqrt(self.df / rng.chisquare(self.df, size))

    def draw(self, sigma: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One joint draw of θ, as a row, for each σ."""
        draws = correlated_noise(self.root, sigma, rng)
        draws += self.location
        return draws


def correlated_noise(root: np.ndarray, sigma: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows from N(0, σ² root' root), for a lower triangular root.

    Single precision halves the work, and its rounding is far below any Monte Carlo error.
    """
    draws, single = np.empty((len(sigma), len(root))), root.astype(np.float32)
    for start in range(0, len(sigma), _BATCH):
        rows = slice(start, start + _BATCH)
        noise = rng.standard_normal(draws[rows].shape, np.float32).T
        noise = blas.strmm(1.0, single, noise, lower=True, trans_a=True, overwrite_b=True)
        np.multiply(noise.T, sigma[rows, None], out=draws[rows])
    return draws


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
