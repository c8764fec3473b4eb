"""Sufficient statistics: all that a Gaussian model needs to know of any number of stints."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from bayesrapm.model.index import as_sparse
from bayesrapm.model.rows import Rows

_FEW_DENSE = 2


@dataclass(frozen=True)
class Statistics:
    """Z'WZ, Z'Wy and y'Wy, with the sums that normalise them. They add over games and folds.

    `count` is the number of rows n, `exposure` the Σw̃ per side that the penalty multiplies, and
    `log_weight` is Σ log w̃. Decay discounts all of them alike, which keeps σ unbiased.
    """

    gram: np.ndarray
    moment: np.ndarray
    squares: float
    count: float
    exposure: float
    log_weight: float

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls.running(rows, [len(rows)])[0]

    @classmethod
    def running(cls, every: Rows, ends: Sequence[int]) -> list[Self]:
        """The statistics of the rows before each of `ends`, in one pass."""
        half, moment = np.zeros((every.width, every.width)), np.zeros(every.width)
        sums, found = np.zeros(4), []
        for start, end in itertools.pairwise([0, *ends]):
            rows = every.take(slice(start, end))
            weight = rows.weight * rows.decay
            _scatter(rows, weight, half, moment)
            terms = (
                weight * rows.target**2,
                rows.decay,
                weight / rows.sides,
                rows.decay * np.log(rows.weight),
            )
            sums += [term.sum() for term in terms]
            found.append(cls(half + half.T, moment.copy(), *sums.tolist()))
        return found

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def residual_squares(self, coefficients: np.ndarray) -> np.ndarray:
        """Σ w (y − Zθ)², for one θ or for each row of a matrix of them."""
        return self.squares + ((coefficients @ self.gram - 2 * self.moment) * coefficients).sum(-1)

    def about(self, centre: np.ndarray) -> Self:
        """The statistics of y − Z centre."""
        if not centre.any():
            return self
        fitted = self.gram @ centre
        squares = self.squares + (fitted - 2 * self.moment) @ centre
        return replace(self, moment=self.moment - fitted, squares=float(squares))

    def noise(self) -> float:
        """The sd of a least-squares residual, or 1 if there is none."""
        best = np.linalg.pinv(self.gram, hermitian=True) @ self.moment
        return float(np.sqrt(max(float(self.residual_squares(best)), 0) / self.count)) or 1.0

    def of_columns(self, columns: np.ndarray) -> Self:
        return replace(self, gram=self.gram[np.ix_(columns, columns)], moment=self.moment[columns])

    def with_zeros(self, rows: np.ndarray, weight: float) -> Self:
        """Also observe that each of `rows`, times the coefficients, is zero."""
        if not len(rows):
            return self
        return replace(
            self,
            gram=self.gram + weight * rows.T @ rows,
            count=self.count + len(rows),
            log_weight=self.log_weight + len(rows) * np.log(weight),
        )

    def through(self, features: np.ndarray, effects: np.ndarray) -> Self:
        """The statistics of u, where θ = u + features u[effects]."""
        if not features.size:
            return self
        gram, moment = self.gram.copy(), self.moment.copy()
        gram[:, effects] += gram @ features
        gram[effects] += features.T @ gram
        moment[effects] += self.moment @ features
        return replace(self, gram=gram, moment=moment)


def _scatter(rows: Rows, weight: np.ndarray, half: np.ndarray, moment: np.ndarray) -> None:
    """Add Z'Wy to `moment`, and each pair of a row's entries once to `half` of Z'WZ.

    One scatter per pair of entries is several times faster than a sparse product. That does not
    hold for many entries that are in the same column in every row, which are taken together.
    """
    dense = (rows.positions == rows.positions[:, :1]).all(1)
    dense &= dense.sum() > _FEW_DENSE and len(rows) > 0
    positions, flat = rows.positions[~dense].astype(np.intp), half.ravel()
    values = rows.values[~dense] if dense.any() else rows.values
    for entry, (position, value) in enumerate(zip(positions, values, strict=True)):
        weighted, start = weight * value, position * rows.width
        np.add.at(moment, position, weighted * rows.target)
        np.add.at(flat, start + position, weighted * value / 2)
        for other, other_value in zip(positions[:entry], values, strict=False):
            np.add.at(flat, start + other, weighted * other_value)
    if dense.any():
        places, columns = rows.positions[dense, 0], rows.values[dense]
        weighted = columns * weight
        np.add.at(moment, places, weighted @ rows.target)
        np.add.at(half, np.ix_(places, places), weighted @ columns.T / 2)
        np.add.at(half, places, weighted @ as_sparse(positions, values, rows.width))
