"""Stints as rows of a regression, and the sufficient statistics of any number of rows."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from bayesrapm.model.index import Columns, as_sparse

# A term's columns in the home margin, the place of its first label, and the facet that it rates.
type Block = tuple[Columns, int, str | None]
type Products = np.ndarray | sparse.csr_array

# The facet of a term that adds to both teams' scoring, and so not to the margin.
BOTH_TEAMS = "both"
# With more entries than this that are in the same column in every row, they are summed as a block.
_FEW_DENSE = 2
# In a league with more coefficients than this, few pairs of players ever meet.
_WIDE = 2000


@dataclass(frozen=True)
class Rows:
    """Rows y ~ N(Zθ, σ²/weight), each counted `decay` times.

    Z is held as `positions` and `values` of shape (entry, row). Rows are in time order, and `stint`
    says where each came from. A stint has as many rows as there are `facets`: one for its margin,
    or one for each side's score. A row's `sign` is -1 if its points count against the home margin.
    """

    positions: np.ndarray
    values: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    decay: np.ndarray
    stint: np.ndarray
    sign: np.ndarray
    width: int
    facets: int

    def __len__(self) -> int:
        return len(self.target)

    @property
    def matrix(self) -> sparse.csr_array:
        return as_sparse(self.positions, self.values, self.width)

    def fitted(self, coefficients: np.ndarray) -> np.ndarray:
        return (self.values * coefficients[self.positions]).sum(0)

    def take(self, rows: slice | np.ndarray) -> Self:
        arrays = [each.name for each in fields(self) if each.type is np.ndarray]
        return replace(self, **{name: getattr(self, name)[..., rows] for name in arrays})

    def between(self, start: int, end: float = np.inf) -> Self:
        """The rows of the stints from `start` up to `end`."""
        return self.take(slice(*np.searchsorted(self.stint, [start, end])))


def margin_entries(blocks: Iterable[Block], stints: int) -> tuple[np.ndarray, np.ndarray]:
    """Z's positions and values for each stint's home margin."""
    parts = [(c.positions, start, c.values) for c, start, facet in blocks if facet != BOTH_TEAMS]
    return _stack_entries(parts, stints)


def score_entries(
    blocks: Iterable[Block], stint: np.ndarray, side: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Z's entries for a side's score: level + Σ its offense − Σ their defense ± half the rest."""
    parts = []
    for columns, start, facet in blocks:
        if facet in ("offense", "defense"):
            # The first half of such a term's entries are the home team's.
            team = side ^ (facet == "defense")
            shape = 2, -1, columns.values.shape[1]
            positions = columns.positions.reshape(shape)[team, :, stint].T
            values = columns.values.reshape(shape)[team, :, stint].T * (1 - 2 * side)
        else:
            positions = columns.positions[:, stint]
            values = columns.values[:, stint] * (1 if facet == BOTH_TEAMS else 0.5 - side)
        parts.append((positions, start, values))
    return _stack_entries(parts, len(stint))


def _stack_entries(
    parts: Sequence[tuple[np.ndarray, int, np.ndarray]], rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Join terms' positions and values, with each term's positions moved to its own start."""
    ends = np.cumsum([len(values) for _, _, values in parts])
    positions, values = np.empty((ends[-1], rows), np.int32), np.empty((ends[-1], rows))
    for (own, start, own_values), end in zip(parts, ends, strict=True):
        np.add(own, start, out=positions[end - len(own) : end], casting="unsafe")
        values[end - len(own) : end] = own_values
    return positions, values


@dataclass(frozen=True)
class Statistics:
    """Z'WZ, Z'Wy and y'Wy, with the sums that normalise them. They add over games and folds.

    `products` is Z'WZ, which is kept sparse in a wide league. `count` is the number of rows n,
    `exposure` the Σw̃ per side that the penalty multiplies, and `log_weight` is Σ log w̃. Decay
    discounts all of them alike, which keeps σ unbiased.
    """

    products: Products
    moment: np.ndarray
    squares: float
    count: float
    exposure: float
    log_weight: float

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls.accumulate(rows, [len(rows)])[0]

    @classmethod
    def accumulate(cls, rows: Rows, ends: Sequence[int]) -> list[Self]:
        """The statistics of the rows before each of `ends`, in one pass."""
        parts = [rows.take(slice(start, end)) for start, end in itertools.pairwise([0, *ends])]
        products = (_sparse_products if rows.width > _WIDE else _dense_products)(parts)
        sums = itertools.accumulate(map(_scalar_sums, parts))
        return [cls(*arrays, *each.tolist()) for arrays, each in zip(products, sums, strict=True)]

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def gram(self) -> np.ndarray:
        """Z'WZ as an array."""
        return as_dense(self.products)

    def copy_gram(self, zeros: np.ndarray) -> None:
        if isinstance(self.products, np.ndarray):
            zeros[:] = self.products
        elif zeros.flags.c_contiguous:
            self.products.toarray(out=zeros)
        else:
            entries = self.products.tocoo()
            zeros[entries.coords] = entries.data

    def times(self, vector: np.ndarray) -> np.ndarray:
        """Z'WZ times a vector."""
        if isinstance(self.products, np.ndarray):
            return blas.dsymv(1.0, self.products.T, vector)
        return self.products @ vector

    def residual_squares(self, coefficients: np.ndarray) -> np.ndarray:
        """Σ w (y − Zθ)², for one θ or for each row of a matrix of them."""
        fitted = coefficients @ self.products
        return self.squares + ((fitted - 2 * self.moment) * coefficients).sum(-1)

    def residuals_at(self, centre: np.ndarray) -> Self:
        """The statistics of y − Z centre."""
        if not centre.any():
            return self
        fitted = self.times(centre)
        squares = self.squares + (fitted - 2 * self.moment) @ centre
        return replace(self, moment=self.moment - fitted, squares=float(squares))

    def noise(self) -> float:
        """The sd of a least-squares residual, or 1 if there is none."""
        best = np.linalg.pinv(self.gram, hermitian=True) @ self.moment
        return float(np.sqrt(max(float(self.residual_squares(best)), 0) / self.count)) or 1.0

    def of_columns(self, columns: np.ndarray) -> Self:
        products = as_dense(self.products[columns][:, columns])
        return replace(self, products=products, moment=self.moment[columns])

    def with_zeros(self, rows: np.ndarray, weight: float) -> Self:
        """Add an observation that each of `rows`, times the coefficients, is zero."""
        if not len(rows):
            return self
        gram = np.zeros(self.products.shape)
        self.copy_gram(gram)
        return replace(
            self,
            products=blas.dgemm(weight, rows.T, rows, 1, gram.T, overwrite_c=True).T,
            count=self.count + len(rows),
            log_weight=self.log_weight + len(rows) * np.log(weight),
        )

    def change_basis(self, mixing: sparse.csr_array) -> Self:
        """The statistics of u, where θ = mixing u."""
        products = mixing.T.tocsr() @ (mixing.T @ self.products).T
        return replace(self, products=products, moment=self.moment @ mixing)


def as_dense(matrix: Products) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _scalar_sums(rows: Rows) -> np.ndarray:
    weight = rows.weight * rows.decay
    squares, log_weight = weight * rows.target**2, rows.decay * np.log(rows.weight)
    return np.array([squares.sum(), rows.decay.sum(), weight.sum() / rows.facets, log_weight.sum()])


def _sparse_products(parts: Sequence[Rows]) -> Iterator[tuple[Products, np.ndarray]]:
    """Z'WZ and Z'Wy up to the end of each part."""
    width = parts[0].width
    products, moment = sparse.csr_array((width, width)), np.zeros(width)
    for rows in parts:
        root = np.sqrt(rows.weight * rows.decay)
        matrix = as_sparse(rows.positions, rows.values * root, width)
        products = products + matrix.T.tocsr() @ matrix
        moment = moment + root * rows.target @ matrix
        yield products, moment


def _dense_products(parts: Sequence[Rows]) -> Iterator[tuple[Products, np.ndarray]]:
    width = parts[0].width
    half, moment = np.zeros((width, width)), np.zeros(width)
    for rows in parts:
        _scatter(rows, rows.weight * rows.decay, half, moment)
        yield half + half.T, moment.copy()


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
