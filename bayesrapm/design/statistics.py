"""Sufficient statistics: all that a Gaussian model needs to know of any number of stints."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.design.rows import Design, as_sparse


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
    def of(cls, design: Design) -> Self:
        width, weight = design.width, design.weight * design.decay
        columns = design.columns.astype(np.intp)
        half, moment = np.zeros(width * width), np.zeros(width)
        # One scatter per pair of entries is several times faster than a sparse product.
        for entry, (column, value) in enumerate(zip(columns, design.values, strict=True)):
            weighted, start = weight * value, column * width
            np.add.at(moment, column, weighted * design.target)
            np.add.at(half, start + column, weighted * value / 2)
            for other, other_value in zip(columns[:entry], design.values, strict=False):
                np.add.at(half, start + other, weighted * other_value)
        square = half.reshape(width, width)
        return cls(
            gram=square + square.T,
            moment=moment,
            squares=float((weight * design.target**2).sum()),
            count=float(design.decay.sum()),
            exposure=float(weight.sum()) / design.sides,
            log_weight=float((design.decay * np.log(design.weight)).sum()),
        )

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

    def of_columns(self, columns: slice) -> Self:
        return replace(self, gram=self.gram[columns, columns], moment=self.moment[columns])

    def with_zeros(self, rows: np.ndarray, weight: float) -> Self:
        """Also observe that each of `rows`, times the leading coefficients, is zero."""
        rows = np.pad(rows, ((0, 0), (0, len(self.moment) - rows.shape[1])))
        return replace(
            self,
            gram=self.gram + weight * rows.T @ rows,
            count=self.count + len(rows),
            log_weight=self.log_weight + len(rows) * np.log(weight),
        )

    def with_columns(self, loadings: np.ndarray) -> Self:
        """The statistics of [Z, Z loadings]."""
        if not loadings.size:
            return self
        cross = self.gram @ loadings
        gram = np.block([[self.gram, cross], [cross.T, loadings.T @ cross]])
        return replace(self, gram=gram, moment=np.append(self.moment, self.moment @ loadings))


def by_game(
    design: Design, game: np.ndarray, size: int
) -> tuple[np.ndarray, sparse.csr_array, sparse.csr_array]:
    """Each game's Z'WZ and Z'Wy as a column, for Z widened to `size` columns.

    Z'WZ is given only at some places in its flattened upper triangle, which are returned first.
    """
    games, weighted = int(game[-1]) + 1, design.values * (design.weight * design.decay)
    # Giving each game a copy of Z's columns makes one sparse product do every game's Z'WZ.
    copy, copies = pd.factorize((design.columns + game.astype(np.int64) * size).T.ravel())
    stacked = as_sparse(copy.reshape(len(design), -1).T, weighted, len(copies)).T.tocsr()
    of_game, row = np.divmod(copies, size)
    products = sparse.coo_array(stacked @ design.matrix)
    entry, column = products.coords
    upper = row[entry] <= column
    place, places = pd.factorize((row[entry] * size + column)[upper], sort=True)
    grams = sparse.csr_array(
        (products.data[upper], (place, of_game[entry[upper]])), (len(places), games)
    )
    return places, grams, sparse.csr_array((stacked @ design.target, (row, of_game)), (size, games))
