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

from bayesrapm.data.cells import locate
from bayesrapm.data.stints import Stints
from bayesrapm.limits import require_coefficients
from bayesrapm.model.index import NO_LABELS, CoefficientIndex, Labels, selection_matrix
from bayesrapm.model.model import Model
from bayesrapm.model.observation import Rows, Statistics
from bayesrapm.model.seasons import PlayerContext, last_season, validation_cuts
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.context import CONTEXT
from bayesrapm.model.terms.players import EFFECTS
from bayesrapm.model.transition import PERSISTENCE, Transition, Values

# The league's average rating is held at zero as firmly as by this many possessions: to about 0.1.
AVERAGE_POSSESSIONS = 2.5e6


@dataclass(frozen=True)
class SeasonData:
    """The stints of one season, or of all that a model pools, as a regression on `index`.

    `running` holds any statistics that are already summed: those up to each cut of chronological
    validation, if it was asked for and there are games enough, and then the whole season's.
    """

    model: Model
    label: str
    stints: Stints
    context: PlayerContext
    mean_weight: float
    index: CoefficientIndex
    running: Sequence[Statistics] = ()

    @classmethod
    def of(
        cls,
        model: Model,
        stints: Stints,
        context: PlayerContext,
        weight: float,
        folds: bool = False,
    ) -> Self:
        """Sum a season's statistics. Seasons that share a σ must share the mean `weight` too."""
        label, year = last_season(stints)
        index, rows = model.rows(stints, context.at(year), weight)
        require_coefficients([len(index)])
        cuts = validation_cuts(stints) if folds else None
        ends = [] if cuts is None else np.searchsorted(rows.stint, cuts).tolist()
        running = Statistics.accumulate(rows, [*ends, len(rows)])
        return cls(model, label, stints, context.at(year), weight, index, running)

    @cached_property
    def statistics(self) -> Statistics:
        return self.running[-1] if self.running else Statistics.of(self.rows())

    @property
    def folds(self) -> Sequence[Statistics]:
        return self.running[:-1]

    @property
    def year(self) -> int:
        return self.context.year

    @property
    def possessions(self) -> float:
        """Σw, which turns the penalty λ into the penalty on raw possession weights."""
        return self.statistics.exposure * self.mean_weight

    @property
    def average_weight(self) -> float:
        return AVERAGE_POSSESSIONS / self.mean_weight

    def rows(self) -> Rows:
        """The stints' rows. A coefficient that the index lacks is taken to be zero."""
        own, rows = self.model.rows(self.stints, self.context, self.mean_weight)
        places = self.index.find_all(own)
        if np.array_equal(places, np.arange(len(self.index))):
            return rows
        positions = places[rows.positions]
        values = rows.values * (positions >= 0)
        return replace(rows, positions=positions.clip(0), values=values, width=len(self.index))

    def averages(self, possessions: np.ndarray | None = None) -> np.ndarray:
        """For each facet, a row that averages its coefficients by `possessions`, or the season's.

        Stints cannot see a shift common to every player, so as the forward model moves ratings the
        zero of the scale would wander unless these are held at zero. A part-played season has no
        such rows, since those who have played so far need not be average.
        """
        model = self.model
        if possessions is None:
            possessions = self.context.latest_roster["possessions"].to_numpy()
        if not (model.over_time and model.forward.effects) or self.context.part_played(possessions):
            return np.empty((0, len(self.index)))
        rows = np.zeros((len(model.facets), len(self.index)))
        for row, facet in zip(rows, model.facets, strict=True):
            row[self.index.span(facet)] = possessions / possessions.sum()
        return rows


@dataclass(frozen=True)
class Step:
    """One season: the `transition` into it, and then its `statistics`, unless it was not played.

    `parent` is each coefficient's place in the state before, which is `last_size` long, or -1.
    """

    index: CoefficientIndex
    transition: Transition
    parent: np.ndarray
    last_size: int
    statistics: Statistics | None

    @property
    def own(self) -> int:
        """How many of the coefficients are the season's own. They come first."""
        return len(self.statistics.moment) if self.statistics else 0

    @cached_property
    def decaying(self) -> sparse.csr_array:
        """The part of T that the persistence φ multiplies."""
        return selection_matrix(np.where(self.transition.decays, self.parent, -1), self.last_size)

    @cached_property
    def _steady(self) -> sparse.csr_array:
        kept = selection_matrix(np.where(self.transition.decays, -1, self.parent), self.last_size)
        return kept + self._through_effects(self.parent[self.index.of(EFFECTS)], self.last_size)

    def matrix(self, scales: Values) -> sparse.csr_array:
        """T, such that this state's mean is T times the last, plus the offset."""
        return self._steady + scales.get(PERSISTENCE, 1.0) * self.decaying

    @cached_property
    def to_innovations(self) -> sparse.csr_array:
        """M, such that the entries of M x are independent given the state before.

        It is the identity except in the opening step, where γ enters along with the players.
        """
        effects, size = self.index.of(EFFECTS), len(self.index)
        entering = np.where(self.parent[effects] < 0, effects, -1)
        return sparse.eye_array(size, format="csr") - self._through_effects(entering, size)

    @cached_property
    def from_innovations(self) -> sparse.csr_array:
        """M⁻¹. M is the identity less a part whose square is zero, so this is 2I − M."""
        return 2 * sparse.eye_array(len(self.index), format="csr") - self.to_innovations

    def _through_effects(self, places: np.ndarray, width: int) -> sparse.csr_array:
        """The matrix that gives features γ, from a vector that holds γ at these `places`."""
        features = sparse.csr_array(self.transition.features[:, : len(places)])
        return features @ selection_matrix(places, width)

    def innovation_statistics(self, statistics: Statistics) -> Statistics:
        """For an opening step, statistics in terms of coefficients that are independent about 0."""
        if self.transition.features.size:
            statistics = statistics.change_basis(self.from_innovations)
        return statistics.residuals_at(self.transition.offset)


@dataclass(frozen=True)
class StateSpace:
    """All that an engine needs: a model, and its steps through the `seasons` that were played.

    `noise` is about σ. It turns variances in points² into the conjugate multiples of σ². The
    steps' statistics also observe each season's `averages` to be zero. `mode` has the most probable
    scales, if they have already been found.
    """

    model: Model
    seasons: Sequence[SeasonData]
    noise: float
    steps: Sequence[Step]
    averages: Sequence[np.ndarray] = ()
    mode: Values | None = None

    @classmethod
    def of(cls, model: Model, seasons: Sequence[SeasonData], kept: Labels | None = None) -> Self:
        """Lay out the steps. The last state also holds the labels `kept`, played or not.

        A sequential model also keeps the previous season's players, since in a season's first days
        most of the league has yet to play.
        """
        model, noise = calibrate(model, seasons[:1] if model.sequential else seasons)
        wanted = CoefficientIndex(kept or {})
        if model.sequential and len(seasons) > 1:
            before = seasons[-2].index.labels
            lasting = {name: each for name, each in before.items() if model[name].is_carried}
            wanted = wanted.join(CoefficientIndex(lasting))
        averages = [season.averages() for season in seasons]
        statistics = {
            season.year: season.statistics.with_zeros(rows, season.average_weight)
            for season, rows in zip(seasons, averages, strict=True)
        }
        steps = list(_build_steps(model, seasons, statistics, wanted.labels))
        return cls(model, seasons, noise, steps, averages)

    def step_number(self, year: int) -> int:
        return year - self.seasons[0].year

    def fix_scales(self, values: Values) -> Self:
        return replace(self, model=self.model.fix_scales(values))


def calibrate(model: Model, seasons: Sequence[SeasonData]) -> tuple[Model, float]:
    """Settle the model's priors, and estimate σ from context alone: players explain little."""
    evidence = [(season.index, season.statistics) for season in seasons]
    first, *later = (each.of_columns(index.of(*CONTEXT)) for index, each in evidence)
    noise = sum(later, first).noise()
    terms = [term.calibrate_prior(evidence, noise, seasons[0].mean_weight) for term in model.terms]
    return model.replace_terms(terms), noise


def _build_steps(
    model: Model, seasons: Sequence[SeasonData], statistics: Mapping[int, Statistics], kept: Labels
) -> Iterator[Step]:
    """A step for each year from the first season to the last, whether it was played or not."""
    played = {season.year: season.index.labels for season in seasons}
    before = CoefficientIndex()
    for year in range(min(played), max(played) + 1):
        own, staying = played.get(year, {}), kept
        if later := [labels for ahead, labels in played.items() if ahead > year]:
            staying = {t.name: _find_returning(t, before, [*later, kept]) for t in model.terms}
        away = {t: each[locate(own.get(t, NO_LABELS), each) < 0] for t, each in staying.items()}
        index, context = CoefficientIndex(own, away), seasons[0].context.at(year)
        require_coefficients([len(index)])
        parent, legs = np.full(len(index), -1), []
        for name, labels in index.labels.items():
            term, places = model[name], index.places[name]
            if term.is_carried:
                parent[places] = before.find(name, labels)
            last = np.where(parent[places] < 0, np.nan, year - 1)
            legs += [
                (places[rows], leg) for rows, leg in term.transitions_since(labels, last, context)
            ]
        transition = Transition.gather(len(index), legs)
        yield Step(index, transition, parent, len(before), statistics.get(year))
        before = index


def _find_returning(term: Term, before: CoefficientIndex, later: Sequence[Labels]) -> pd.Index:
    """The term's labels from the state before that are in a later season."""
    if term.name not in before or not term.is_carried:
        return NO_LABELS
    labels = before.labels[term.name]
    return labels[np.any([labels.isin(each.get(term.name, NO_LABELS)) for each in later], axis=0)]
