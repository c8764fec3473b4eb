"""Regression rows, and the observation that makes them of stints."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.model.index import Columns, as_sparse
from bayesrapm.model.seasons import require_calendar
from bayesrapm.model.targets import POINTS, Measure

# A term's columns in the home margin, the place of its first label, and the side that it rates.
type Block = tuple[Columns, int, str | None]
# The side of a term that adds to both teams' scoring, and so not to the margin.
BOTH_SIDES = "both"


@dataclass(frozen=True)
class Rows:
    """Rows y ~ N(Zθ, σ²/weight), each counted `decay` times.

    Z is held as `positions` and `values` of shape (entry, row). Rows are in time order, and `stint`
    says where each came from. A row's `sign` is -1 if its points count against the home margin.
    """

    positions: np.ndarray
    values: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    decay: np.ndarray
    stint: np.ndarray
    sign: np.ndarray
    width: int
    sides: int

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


@dataclass(frozen=True)
class Observation:
    """What is observed of each stint: the home margin, or with `offense_defense` each side's score.

    A season counts half as much for each `half_life` seasons back.
    """

    offense_defense: bool = False
    half_life: float | None = None
    measure: Measure = POINTS

    @property
    def sides(self) -> tuple[str, ...]:
        return ("offense", "defense") if self.offense_defense else ("rating",)

    def decay(self, stints: Stints) -> np.ndarray:
        """How many times each stint counts."""
        decay = np.ones(len(stints)) if stints.importance is None else stints.importance
        if self.half_life is None or "year" not in stints.games:
            return decay
        require_calendar(stints.games)
        year = stints.games["year"].to_numpy()
        return decay * (0.5 ** ((year[-1] - year) / self.half_life))[stints.game]

    def mean_weight(self, stints: Stints) -> float:
        """The possessions, or other chances, of a stint whose noise has sd σ."""
        chances = self.measure.target.chances(stints)
        return float(np.average((chances[:, 0] + chances[:, 1]) / 2, weights=self.decay(stints)))

    def rows(self, stints: Stints, blocks: list[Block], width: int, mean_weight: float) -> Rows:
        """A row for each stint, or for each side that had a chance to score."""
        chances = self.measure.target.chances(stints)
        if self.offense_defense:
            stint, side = np.nonzero(chances > 0)
            entries = stacked(_side_entries(blocks, stint, side), len(stint))
            count, weight = self.measure.target.counts(stints)[stint, side], chances[stint, side]
        else:
            stint, side = np.arange(len(stints)), np.zeros(len(stints), int)
            entries = margin_entries(blocks, len(stints))
            count, weight = self.measure.margin(stints), (chances[:, 0] + chances[:, 1]) / 2
        target = 100 * count / np.where(weight > 0, weight, 1)
        about = weight / mean_weight, self.decay(stints)[stint], stint, 1.0 - 2 * side
        rows = Rows(*entries, target, *about, width, len(self.sides))
        return rows if weight.all() else rows.take(np.flatnonzero(weight))


type _Entries = tuple[np.ndarray, int, np.ndarray]


def margin_entries(blocks: Iterable[Block], stints: int) -> tuple[np.ndarray, np.ndarray]:
    parts = ((c.positions, start, c.values) for c, start, side in blocks if side != BOTH_SIDES)
    return stacked(parts, stints)


def _side_entries(blocks: list[Block], stint: np.ndarray, side: np.ndarray) -> Iterator[_Entries]:
    """A side's score = level + Σ its offense − Σ their defense ± half of each other term."""
    for columns, start, rated in blocks:
        if rated in ("offense", "defense"):
            # The first half of such a term's entries are the home team's.
            team, shape = side ^ (rated == "defense"), (2, -1, columns.values.shape[1])
            positions = columns.positions.reshape(shape)[team, :, stint].T
            yield positions, start, columns.values.reshape(shape)[team, :, stint].T * (1 - 2 * side)
        else:
            share = 1 if rated == BOTH_SIDES else 0.5 - side
            yield columns.positions[:, stint], start, columns.values[:, stint] * share


def stacked(parts: Iterable[_Entries], rows: int) -> tuple[np.ndarray, np.ndarray]:
    parts = list(parts)
    ends = np.cumsum([len(values) for _, _, values in parts])
    positions, values = np.empty((ends[-1], rows), np.int32), np.empty((ends[-1], rows))
    for (own, start, own_values), end in zip(parts, ends, strict=True):
        np.add(own, start, out=positions[end - len(own) : end], casting="unsafe")
        values[end - len(own) : end] = own_values
    return positions, values
