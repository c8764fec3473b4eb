"""Where each named coefficient sits in a vector, and the columns that multiply them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.cells import locate

NO_LABELS = pd.Index([], dtype="str")

type Labels = Mapping[str, pd.Index]
NO_TERMS: Labels = {}


class CoefficientIndex:
    """The coefficients of a vector, by term and label.

    Each of `groups` is laid out in turn, term after term. A state has two: the season's own
    coefficients, and then those that sit this season out but will return.
    """

    def __init__(self, *groups: Labels) -> None:
        self.labels: dict[str, pd.Index] = {}
        self.places: dict[str, np.ndarray] = {}
        self._size = 0
        for group in groups:
            self._append(group)

    def _append(self, group: Labels) -> None:
        for term, labels in group.items():
            if len(labels):
                places = np.arange(self._size, self._size + len(labels))
                self._size += len(labels)
                if term in self:
                    places, labels = (
                        np.append(self.of(term), places),
                        self.labels[term].append(labels),
                    )
                self.places[term], self.labels[term] = places, labels

    def join(self, other: "CoefficientIndex") -> "CoefficientIndex":
        """These coefficients in their places, and then those of `other` that are not among them."""
        both = CoefficientIndex()
        both.labels, both.places, both._size = dict(self.labels), dict(self.places), self._size
        both._append({term: new[self.find(term, new) < 0] for term, new in other.labels.items()})
        return both

    def __len__(self) -> int:
        return self._size

    def __contains__(self, term: str) -> bool:
        return term in self.labels

    def of(self, *terms: str) -> np.ndarray:
        """The places of these terms' coefficients. A term that is not here has none."""
        return np.concatenate([np.empty(0, int), *(self.places[t] for t in terms if t in self)])

    def span(self, term: str) -> slice:
        """The places of a term that lies in one group, as a slice so that nothing is copied."""
        places = self.of(term)
        return slice(places[0], places[-1] + 1) if len(places) else slice(0, 0)

    def find(self, term: str, labels: pd.Index) -> np.ndarray:
        """The place of each label, or -1."""
        return pick(self.of(term), locate(self.labels.get(term, NO_LABELS), labels), -1)

    def find_all(self, other: "CoefficientIndex") -> np.ndarray:
        """The place here of each coefficient of another index, or -1."""
        places = np.empty(len(other), int)
        for term, labels in other.labels.items():
            places[other.places[term]] = self.find(term, labels)
        return places

    def select(self, places: np.ndarray) -> sparse.csr_array:
        """The matrix whose rows each take one coefficient, or nothing for the place -1."""
        return selection_matrix(places, len(self))


@dataclass(frozen=True)
class Columns:
    """A sparse matrix with a column for each label and the same number of entries in every row.

    `positions` in `labels`, and `values`, have shape (entry, row). An unused entry has value 0.
    """

    labels: pd.Index
    positions: np.ndarray
    values: np.ndarray

    @classmethod
    def dense(cls, labels: pd.Index, values: np.ndarray) -> Self:
        """Columns with an entry for every label, from values of shape (label, row)."""
        return cls(labels, np.broadcast_to(np.arange(len(labels))[:, None], values.shape), values)

    @classmethod
    def of_matrix(cls, labels: pd.Index, matrix: sparse.csr_array) -> Self:
        return cls(labels, *padded_entries(matrix))

    @classmethod
    def of_lineups(cls, labels: pd.Index, positions: np.ndarray) -> Self:
        """+1 for the home side and -1 for the away side, from positions by (stint, side, slot)."""
        positions = positions.reshape(len(positions), -1).T
        signs = np.repeat([1.0, -1.0], len(positions) // 2)[:, None]
        if positions.min(initial=0) < 0:  # -1 marks a slot with no label
            return cls(labels, positions.clip(0), signs * (positions >= 0))
        return cls(labels, positions, np.broadcast_to(signs, positions.shape))

    @property
    def matrix(self) -> sparse.csr_array:
        return as_sparse(self.positions, self.values, len(self.labels))

    def matrix_on(self, labels: pd.Index) -> sparse.csr_array:
        """The matrix with a column for each of other labels. Any that they lack is left out."""
        return self.matrix @ selection_matrix(locate(labels, self.labels), len(labels))


def padded_entries(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """A matrix's positions and values, as `Columns` holds them."""
    lengths = np.diff(matrix.indptr)
    filled = np.arange(lengths.max()) < lengths[:, None]
    positions, values = np.zeros(filled.shape, np.intp), np.zeros(filled.shape)
    positions[filled], values[filled] = matrix.indices, matrix.data
    return np.ascontiguousarray(positions.T), np.ascontiguousarray(values.T)


def as_sparse(positions: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    entries, rows = positions.shape
    starts = np.arange(rows + 1, dtype=np.int32) * entries
    return sparse.csr_array((values.T.ravel(), positions.T.ravel(), starts), shape=(rows, width))


def selection_matrix(places: np.ndarray, width: int) -> sparse.csr_array:
    """The matrix that takes these places of a vector, and gives 0 where a place is -1."""
    taken, starts = places[places >= 0], np.append(0, np.cumsum(places >= 0))
    return sparse.csr_array((np.ones(len(taken)), taken, starts), (len(places), width))


def group_sum_matrix(groups: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """The matrix that adds up weighted rows within consecutive groups numbered from 0."""
    starts = np.searchsorted(groups, np.arange(groups[-1] + 2))
    return sparse.csr_array((weights, np.arange(len(groups)), starts))


def pick(values: np.ndarray, positions: np.ndarray, missing: float | str) -> np.ndarray:
    """values[positions], with `missing` where the position is -1."""
    return np.append(values, missing)[positions]


def as_slice(places: np.ndarray) -> np.ndarray | slice:
    """The places as a slice if they are consecutive, since indexing by one copies nothing."""
    is_run = len(places) and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places
