"""A belief about named coefficients, behind one narrow interface.

Every question is a linear combination of coefficients, and asks only for `mean`, `variances`,
`covariance` or `draw`. Behind those, a belief may be held as a dense factor, as draws, or as
a linear function of another belief. With σ integrated out, a Gaussian is a Student-t with `df`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import blas
from scipy.sparse import csr_array, issparse

from bayesrapm.exact import linalg
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.transition import Transition, Values

# Past this many coefficients, inverting the precision is most of a fit's time and memory. It is
# then done in single precision, unless a variance is inflated so much that rounding would show.
LARGE, _MOST_INFLATION = 2000, 1000
# This many normal deviates are made at a time, so that they stay in cache.
_BATCH = 2**15


class Gaussian(ABC):
    """A belief about some coefficients. Each of `rows` is a linear combination of them."""

    index: CoefficientIndex
    mean: np.ndarray
    # E[σ²], and the degrees of freedom with which σ is known.
    noise_variance: float
    df: float

    @abstractmethod
    def variances(self, rows: csr_array) -> np.ndarray:
        """The diagonal of `covariance(rows)`, without the rest."""

    @abstractmethod
    def covariance(self, rows: csr_array, others: csr_array | None = None) -> np.ndarray:
        """The covariance of `rows` with themselves, or with `others`."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> "SampledGaussian":
        """Joint draws of the coefficients and σ."""

    def diagonal(self, places: np.ndarray) -> np.ndarray:
        """The variances of single coefficients."""
        return self.variances(self.index.select(places))


@dataclass(eq=False)
class SampledGaussian(Gaussian):
    """A belief that is known by its draws: a row of `values` for each `sigma`."""

    index: CoefficientIndex
    values: np.ndarray
    sigma: np.ndarray

    def __post_init__(self) -> None:
        self.noise_variance = float(np.mean(self.sigma**2))
        # The degrees of freedom that match σ's spread.
        self.df = max(1 / (2 * float(np.var(np.log(self.sigma))) + 1e-9), 3)

    @cached_property
    def mean(self) -> np.ndarray:  # type: ignore[override]
        return self.values.mean(0, float)

    @cached_property
    def _covariance(self) -> np.ndarray:
        return np.cov(self.values, rowvar=False)

    def variances(self, rows: csr_array) -> np.ndarray:
        if rows.shape[0] <= rows.shape[1]:
            return (rows @ self.values.T).var(1, ddof=1)
        return linalg.row_variances(rows, self._covariance)

    def covariance(self, rows: csr_array, others: csr_array | None = None) -> np.ndarray:
        return linalg.row_covariances(rows, self._covariance, rows if others is None else others)

    def draw(self, count: int, rng: np.random.Generator) -> "SampledGaussian":
        chosen = rng.integers(len(self.sigma), size=count)
        return SampledGaussian(self.index, self.values[chosen], self.sigma[chosen])

    def diagonal(self, places: np.ndarray) -> np.ndarray:
        return self.values[:, places].var(0)


@dataclass(eq=False)
class DenseGaussian(Gaussian):
    """The conjugate posterior: θ | σ ~ N(mean, σ² A⁻¹) and σ² ~ squares / χ²(df).

    It has the lower Cholesky factor L of the precision A, or A⁻¹, and finds the other if asked.
    """

    index: CoefficientIndex
    mean: np.ndarray
    squares: float
    df: float
    known_factor: np.ndarray | None = None
    known_inverse: np.ndarray | None = None

    @cached_property
    def factor(self) -> np.ndarray:
        if self.known_factor is None:
            return linalg.factor_of_inverse(self.inverse)
        return self.known_factor

    @cached_property
    def root(self) -> np.ndarray:
        """L⁻¹, so that A⁻¹ = root' root."""
        if len(self.factor) > LARGE:
            root = linalg.triangular_inverse(self.factor, np.float32)
            if inflation(self.factor, linalg.column_squares(root)) < _MOST_INFLATION:
                return root
        return linalg.triangular_inverse(self.factor)

    @cached_property
    def inverse(self) -> np.ndarray:
        """A⁻¹, which `noise_variance` turns into the covariance of θ."""
        if self.known_inverse is not None:
            return self.known_inverse
        root = self.root
        del vars(self)["root"]  # its memory is about to be used again
        return linalg.gram_of_triangular(root)

    @property
    def scale(self) -> float:
        """The estimate of σ, √(squares / df)."""
        return math.sqrt(self.squares / self.df)

    @property
    def noise_variance(self) -> float:  # type: ignore[override]
        return self.squares / (self.df - 2)

    def variances(self, rows: csr_array) -> np.ndarray:
        return self.noise_variance * linalg.row_variances(rows, self.inverse)

    def covariance(self, rows: csr_array, others: csr_array | None = None) -> np.ndarray:
        others = rows if others is None else others
        return linalg.row_covariances(self.noise_variance * rows, self.inverse, others)

    def diagonal(self, places: np.ndarray) -> np.ndarray:
        return self.noise_variance * self.inverse[places, places]

    def draw(self, count: int, rng: np.random.Generator) -> SampledGaussian:
        sigma = self.scale * np.sqrt(self.df / rng.chisquare(self.df, count))
        values = self.deviations(sigma, rng)
        values += self.mean.astype(values.dtype)
        return SampledGaussian(self.index, values, sigma)

    def deviations(self, sigma: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each σ, a row that is a draw of θ less its mean."""
        noise, root = normal_rows(sigma, len(self.mean), rng), np.asarray(self.root, np.float32)
        return blas.strmm(1.0, root, noise.T, lower=True, trans_a=True, overwrite_b=True).T


@dataclass(eq=False)
class LinearGaussian(Gaussian):
    """Values = loadings θ + offset + N(0, noise), for the coefficients θ of a `base` belief.

    Their whole covariance is never formed, since a league's may be very large. The loadings are
    sparse, or for a base of few coefficients dense.
    """

    index: CoefficientIndex
    base: Gaussian
    loadings: Any
    offset: np.ndarray
    noise: np.ndarray

    def __post_init__(self) -> None:
        self.mean = self.loadings @ self.base.mean + self.offset
        self.noise_variance, self.df = self.base.noise_variance, self.base.df

    def variances(self, rows: csr_array) -> np.ndarray:
        rows.sum_duplicates()
        return self.base.variances(rows @ self.loadings) + rows.power(2) @ self.noise

    def covariance(self, rows: csr_array, others: csr_array | None = None) -> np.ndarray:
        others = rows if others is None else others
        covariance = self.base.covariance(rows @ self.loadings, others @ self.loadings)
        return covariance + (rows * self.noise @ others.T).toarray()

    def draw(self, count: int, rng: np.random.Generator) -> SampledGaussian:
        base = self.base.draw(count, rng)
        own = rng.normal(self.offset, np.sqrt(self.noise), (count, len(self.offset)))
        return SampledGaussian(self.index, base.values @ self.loadings.T + own, base.sigma)

    def advance(
        self,
        transition: Transition,
        scales: Values,
        effects: "LinearGaussian | None",
        undecayed: np.ndarray | float = 0.0,
    ) -> Self:
        """The values after a transition, given the forward model's `effects` γ on the same base.

        `undecayed` is any part of their variance that persistence does not shrink.
        """
        kept = transition.kept(scales)
        as_loadings = csr_array if issparse(self.loadings) else np.asarray
        loadings = as_loadings(self.loadings * kept[:, None])
        offset = kept * self.offset + transition.offset
        if effects and transition.features.any():
            loadings += as_loadings(transition.features) @ effects.loadings
            offset += transition.features @ effects.offset
        noise = kept**2 * self.noise + (1 - kept**2) * undecayed + transition.variance(scales)
        return replace(self, loadings=loadings, offset=offset, noise=noise)


def inflation(factor: np.ndarray, variances: np.ndarray) -> float:
    """The most by which confounding multiplies a variance, given L and the diagonal of A⁻¹."""
    return float(np.max(linalg.column_squares(factor.T) * variances))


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
