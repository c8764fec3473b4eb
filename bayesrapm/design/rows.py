"""The regression rows of a table of stints.

Columns run: every player on the first side, every player on the second, then the terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.design.covariates import Covariate, season_index, surviving_share
from bayesrapm.design.seasons import require_calendar

HOME = "home_advantage"


def variable_name(prefix: str, side: str) -> str:
    """What a posterior calls a side's ratings: rating, offense, career, career_offense..."""
    return f"{prefix}_{side}".removesuffix("_rating") if prefix else side


@dataclass(frozen=True)
class Design:
    """Rows y ~ N(Zθ, σ²/weight), each counted `decay` times.

    Every row of Z has the same number of entries, so Z is held as `columns` and `values` of
    shape (entry, row). Rows are in time order, and `stint` says where each came from.
    A row's `sign` is -1 if its points count against the home margin.
    """

    columns: np.ndarray
    values: np.ndarray
    width: int
    target: np.ndarray
    weight: np.ndarray
    decay: np.ndarray
    stint: np.ndarray
    sign: np.ndarray
    sides: int

    def __len__(self) -> int:
        return len(self.target)

    @property
    def matrix(self) -> sparse.csr_array:
        return as_sparse(self.columns, self.values, self.width)

    def fitted(self, coefficients: np.ndarray) -> np.ndarray:
        return (self.values * coefficients[self.columns]).sum(0)

    def take(self, rows: slice | np.ndarray) -> Self:
        return replace(
            self,
            columns=self.columns[:, rows],
            values=self.values[:, rows],
            target=self.target[rows],
            weight=self.weight[rows],
            decay=self.decay[rows],
            stint=self.stint[rows],
            sign=self.sign[rows],
        )


@dataclass(frozen=True)
class Layout:
    """How stints become rows: the part of a model that both engines and every result share."""

    offense_defense: bool = False
    covariates: tuple[Covariate, ...] = ()
    home: bool = True
    half_life: float | None = None

    @classmethod
    def of(
        cls,
        stints: Stints,
        offense_defense: bool,
        covariates: Sequence[str | Covariate],
        half_life: float | None = None,
    ) -> Self:
        terms = tuple(Covariate(term) if isinstance(term, str) else term for term in covariates)
        return cls(offense_defense, terms, stints.has_home, half_life)

    @property
    def sides(self) -> tuple[str, ...]:
        return ("offense", "defense") if self.offense_defense else ("rating",)

    @property
    def margin_terms(self) -> list[str]:
        """The terms that move the margin. Any scoring levels come after them."""
        return [HOME] * self.home + [covariate.name for covariate in self.covariates]

    def levels(self, stints: Stints) -> int:
        return max(len(stints.seasons), 1) if self.offense_defense else 0

    def decay(self, stints: Stints) -> np.ndarray:
        """How much each stint counts: 1 in the latest season, halving every `half_life` before."""
        if self.half_life is None or "year" not in stints.games:
            return np.ones(len(stints))
        require_calendar(stints.games)
        year = stints.games["year"].to_numpy()
        return (0.5 ** ((year[-1] - year) / self.half_life))[stints.game]

    def mean_weight(self, stints: Stints) -> float:
        """The possessions of a stint whose noise has sd σ."""
        return float(np.average(stints.weight, weights=self.decay(stints)))

    def design(self, stints: Stints, mean_weight: float) -> Design:
        """A row per stint, or with `offense_defense` a row per side that had the ball."""
        terms = self._terms(stints, [covariate.values(stints) for covariate in self.covariates])
        target, decay = stints.target, self.decay(stints)
        if self.offense_defense:
            return _side_rows(stints, terms, self.levels(stints), mean_weight, decay)
        columns, values = _entries(*_lineups(stints), terms, len(stints.player_ids))
        width = len(stints.player_ids) + len(terms)
        weight, stint = stints.weight / mean_weight, np.arange(len(stints))
        return Design(columns, values, width, target, weight, decay, stint, np.ones(len(stint)), 1)

    def forecast_matrix(self, stints: Stints, lead_effect: float) -> sparse.csr_array:
        """Margins as a function of net ratings and `margin_terms`, reading no outcome."""
        known = [
            np.zeros(len(stints)) if covariate.outcome else covariate.values(stints)
            for covariate in self.covariates
        ]
        terms, players = self._terms(stints, known), len(stints.player_ids)
        columns, values = _entries(*_lineups(stints), terms, players)
        if lead_effect:
            # Not the home advantage: the lead is centred, so that is already an average.
            kept = np.delete(np.arange(len(values)), [-len(terms)] * self.home)
            values[kept] *= surviving_share(stints, lead_effect)
        return as_sparse(columns, values, players + len(terms))

    def _terms(self, stints: Stints, covariates: list[np.ndarray]) -> np.ndarray:
        home = [np.full(len(stints), float(stints.has_home))] * self.home
        return np.reshape(home + covariates, (-1, len(stints)))


def _lineups(stints: Stints) -> tuple[np.ndarray, np.ndarray]:
    return stints.lineups[:, 0], stints.lineups[:, 1]


def _entries(
    plus: np.ndarray, minus: np.ndarray, terms: np.ndarray, first_term: int
) -> tuple[np.ndarray, np.ndarray]:
    """Entries of +1 in the columns `plus`, -1 in `minus`, and `terms` from `first_term` on."""
    rows, size = plus.shape
    columns = np.empty((2 * size + len(terms), rows), np.int32)
    values = np.empty(columns.shape)
    columns[:size], values[:size] = plus.T, 1
    columns[size : 2 * size], values[size : 2 * size] = minus.T, -1
    columns[2 * size :], values[2 * size :] = first_term + np.arange(len(terms))[:, None], terms
    return columns, values


def _side_rows(
    stints: Stints, terms: np.ndarray, levels: int, mean_weight: float, decay: np.ndarray
) -> Design:
    """Points per 100 = level + Σ offense − Σ defense ± half of each margin term."""
    assert stints.points is not None
    players = len(stints.player_ids)
    stint, side = np.nonzero(stints.possessions > 0)
    possessions = stints.possessions[stint, side]
    columns, values = _entries(
        stints.lineups[stint, side],
        stints.lineups[stint, 1 - side] + players,
        np.vstack([terms[:, stint] * (0.5 - side), np.ones(len(stint))]),
        2 * players,
    )
    columns[-1] += season_index(stints)[stint]
    width = 2 * players + len(terms) + levels
    target = 100 * stints.points[stint, side] / possessions
    weight = possessions / mean_weight
    return Design(columns, values, width, target, weight, decay[stint], stint, 1.0 - 2 * side, 2)


def as_sparse(columns: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    entries, rows = columns.shape
    starts = np.arange(rows + 1, dtype=np.int32) * entries
    return sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), shape=(rows, width))


def summing(groups: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """The matrix that adds up weighted rows within consecutive groups numbered from 0."""
    starts = np.searchsorted(groups, np.arange(groups[-1] + 2))
    return sparse.csr_array((weights, np.arange(len(groups)), starts))
