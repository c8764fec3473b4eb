"""A model laid out over its stints as a linear state space, with a step for every season.

A model that is not over time has one step. A state holds the season's own coefficients, and then
those that are away but will return. Those that will not are dropped, which keeps the cost linear.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.limits import require_coefficients
from bayesrapm.model.index import NO_LABELS, CoefficientIndex, locate, selecting
from bayesrapm.model.model import Model
from bayesrapm.model.observation import Rows
from bayesrapm.model.roster import Records
from bayesrapm.model.seasons import last_season, validation_cuts
from bayesrapm.model.statistics import Statistics
from bayesrapm.model.terms.base import Calibration, Term
from bayesrapm.model.terms.standard import CONTEXT, EFFECTS
from bayesrapm.model.transition import PERSISTENCE, Motion, Values

# The league's average rating is held at zero as firmly as by this many possessions: to about 0.1.
AVERAGE_POSSESSIONS = 2.5e6

type Labels = Mapping[str, pd.Index]


@dataclass(frozen=True)
class Period:
    """The stints of one season, or of all that a model pools, reduced to their statistics.

    `folds` are the statistics up to each cut of chronological validation, if that was asked for and
    there are games enough.
    """

    label: str
    stints: Stints
    records: Records
    mean_weight: float
    index: CoefficientIndex
    statistics: Statistics
    folds: Sequence[Statistics]

    @classmethod
    def of(
        cls, model: Model, stints: Stints, records: Records, mean_weight: float, folds: bool = False
    ) -> Self:
        label, year = last_season(stints)
        index, rows = model.rows(stints, records.at(year), mean_weight)
        require_coefficients([len(index)])
        cuts = validation_cuts(stints) if folds else None
        ends = [] if cuts is None else np.searchsorted(rows.stint, cuts).tolist()
        *earlier, statistics = Statistics.running(rows, [*ends, len(rows)])
        return cls(label, stints, records.at(year), mean_weight, index, statistics, earlier)

    @property
    def year(self) -> int:
        return self.records.year

    @property
    def possessions(self) -> float:
        """Σw, which turns the penalty λ into the penalty on raw possession weights."""
        return self.statistics.exposure * self.mean_weight

    @property
    def average_weight(self) -> float:
        return AVERAGE_POSSESSIONS / self.mean_weight

    def rows(self, model: Model) -> Rows:
        return model.rows_within(self.index, self.stints, self.records, self.mean_weight)

    def averages(self, model: Model, possessions: np.ndarray | None = None) -> np.ndarray:
        """For each side, a row that averages its coefficients by `possessions`, or the season's.

        Stints cannot see a shift common to every player, so as the forward model moves ratings the
        zero of the scale would wander unless these are held at zero. A part-played season has no
        such rows, since those who have played so far need not be average.
        """
        if possessions is None:
            possessions = self.records.latest_roster["possessions"].to_numpy()
        held = (
            model.over_time and model.forward.effects and not self.records.part_played(possessions)
        )
        rows = np.zeros((len(model.sides) if held else 0, len(self.index)))
        for row, side in zip(rows, model.sides, strict=False):
            row[self.index.span(side)] = possessions / possessions.sum()
        return rows


@dataclass(frozen=True)
class Step:
    """One season: the `motion` into it, and then its `statistics`, unless it was not played.

    `parent` is each coefficient's place in the state before, which has `before` entries, or -1.
    """

    index: CoefficientIndex
    motion: Motion
    parent: np.ndarray
    before: int
    statistics: Statistics | None

    @classmethod
    def opening(cls, index: CoefficientIndex, motion: Motion, statistics: Statistics) -> Self:
        return cls(index, motion, np.full(len(index), -1), 0, statistics)

    @property
    def own(self) -> int:
        """How many of the coefficients are the season's own. They come first."""
        return len(self.statistics.moment) if self.statistics else 0

    @cached_property
    def persisting(self) -> sparse.csr_array:
        return selecting(np.where(self.motion.persists, self.parent, -1), self.before)

    @cached_property
    def _steady(self) -> sparse.csr_array:
        kept = selecting(np.where(self.motion.persists, -1, self.parent), self.before)
        return kept + self._through_effects(self.parent[self.index.of(EFFECTS)], self.before)

    def transition(self, scales: Values) -> sparse.csr_array:
        """T, such that this state's mean is T times the last, plus the offset."""
        return self._steady + scales.get(PERSISTENCE, 1.0) * self.persisting

    @cached_property
    def to_innovations(self) -> sparse.csr_array:
        """M, such that the entries of M x are independent given the state before.

        It is the identity except in the opening step, where γ enters along with the players.
        """
        effects = self.index.of(EFFECTS)
        own = self._through_effects(
            np.where(self.parent[effects] < 0, effects, -1), len(self.index)
        )
        return sparse.eye_array(len(self.index), format="csr") - own

    @cached_property
    def from_innovations(self) -> sparse.csr_array:
        """M⁻¹. M is the identity less a part whose square is zero, so this is 2I − M."""
        return 2 * sparse.eye_array(len(self.index), format="csr") - self.to_innovations

    def _through_effects(self, places: np.ndarray, width: int) -> sparse.csr_array:
        return sparse.csr_array(self.motion.features[:, : len(places)]) @ selecting(places, width)

    def innovation_statistics(self, statistics: Statistics) -> Statistics:
        """For an opening step, statistics in terms of coefficients that are independent about 0."""
        if self.motion.features.size:
            statistics = statistics.through(self.from_innovations)
        return statistics.about(self.motion.offset)


@dataclass(frozen=True)
class StateSpace:
    """`noise` is about σ. It turns variances in points² into the conjugate multiples of σ².

    The steps that were played are those of `periods`. Their statistics also observe each of
    `averages` to be zero, with weight `average_weight`.
    """

    model: Model
    periods: Sequence[Period]
    noise: float
    steps: Sequence[Step]
    averages: Sequence[np.ndarray] = ()

    @classmethod
    def of(cls, model: Model, periods: Sequence[Period], kept: Labels | None = None) -> Self:
        """The last state also holds the labels `kept`, though they may not have played in it.

        A causal model keeps the season before's, who in a season's first days are most of the
        league.
        """
        model, noise = calibrated(model, periods[:1] if model.causal else periods)
        wanted = CoefficientIndex(kept or {})
        if model.causal and len(periods) > 1:
            lasting = {
                t: labels for t, labels in periods[-2].index.labels.items() if model[t].is_carried
            }
            wanted = wanted.joined(CoefficientIndex(lasting))
        averages = [period.averages(model) for period in periods]
        statistics = {
            period.year: period.statistics.with_zeros(rows, period.average_weight)
            for period, rows in zip(periods, averages, strict=True)
        }
        return cls(
            model, periods, noise, list(_steps(model, periods, statistics, wanted.labels)), averages
        )

    @property
    def average_weight(self) -> float:
        return self.periods[0].average_weight

    def step_number(self, year: int) -> int:
        return year - self.periods[0].year

    def fixing(self, values: Values) -> Self:
        return replace(self, model=self.model.fixing(values))


def calibrated(model: Model, periods: Sequence[Period]) -> tuple[Model, float]:
    """The model with its priors settled, and nearly σ: players explain little of one stint."""
    seasons = [(period.index, period.statistics) for period in periods]
    calibration = Calibration(np.nan, periods[0].mean_weight, seasons)
    first, *later = calibration.statistics(*CONTEXT)
    calibration = replace(calibration, noise=sum(later, first).noise())
    return model.replacing(term.calibrated(calibration) for term in model.terms), calibration.noise


def _steps(
    model: Model, periods: Sequence[Period], statistics: Mapping[int, Statistics], kept: Labels
) -> Iterator[Step]:
    own = {period.year: period.index.labels for period in periods}
    before, last = CoefficientIndex(), max(own)
    for year in range(min(own), last + 1):
        later = [labels for ahead, labels in own.items() if ahead > year] + [kept]
        staying = (
            kept if year == last else {t.name: _returning(t, before, later) for t in model.terms}
        )
        away = {
            t: labels[locate(own.get(year, {}).get(t, NO_LABELS), labels) < 0]
            for t, labels in staying.items()
        }
        index, records = CoefficientIndex(own.get(year, {}), away), periods[0].records.at(year)
        require_coefficients([len(index)])
        parent, parts = np.full(len(index), -1), []
        for name, labels in index.labels.items():
            term, places = model[name], index.places[name]
            if term.is_carried:
                parent[places] = before.find(name, labels)
            new = parent[places] < 0
            for chosen, motion in ((new, term.entry), (~new, term.drift)):
                if chosen.any():
                    parts.append((places[chosen], motion(labels[chosen], records)))
        yield Step(
            index, Motion.gathered(len(index), parts), parent, len(before), statistics.get(year)
        )
        before = index


def _returning(term: Term, before: CoefficientIndex, later: Sequence[Labels]) -> pd.Index:
    """The term's labels from the state before that are in a later season."""
    if term.name not in before or not term.is_carried:
        return NO_LABELS
    labels = before.labels[term.name]
    return labels[np.any([labels.isin(each.get(term.name, NO_LABELS)) for each in later], axis=0)]
