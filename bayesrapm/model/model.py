"""A model: terms, an observation and scales. Both engines and every result read this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.model.covariates import READY_MADE, surviving_share
from bayesrapm.model.forward import Forward
from bayesrapm.model.index import CoefficientIndex, as_sparse, selecting
from bayesrapm.model.observation import BOTH_SIDES, Block, Observation, Rows, margin_entries
from bayesrapm.model.roster import Records
from bayesrapm.model.scales import Scale
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.standard import COVARIATES, HOME, Covariates, Ratings
from bayesrapm.model.transition import Values


@dataclass(frozen=True)
class Model:
    """The players come first among `terms`, a term for each side.

    A model that is `joint` keeps the covariance between seasons. One that is not carries only each
    coefficient's mean and variance.

    In a `causal` one, nothing about a stint's row or its prior depends on later games: the first
    season sets the scaling, and the running lead is not centred. Its seasons can be replayed a day
    at a time.
    """

    terms: Sequence[Term]
    observation: Observation
    forward: Forward
    scales: Sequence[Scale] = ()
    joint: bool = True
    causal: bool = False

    def __getitem__(self, name: str) -> Term:
        return {term.name: term for term in self.terms}[name]

    def __contains__(self, name: str) -> bool:
        return any(term.name == name for term in self.terms)

    @property
    def sides(self) -> tuple[str, ...]:
        return self.observation.sides

    @property
    def over_time(self) -> bool:
        """Whether each season has coefficients of its own."""
        return self.forward.over_time

    @property
    def players(self) -> list[Ratings]:
        return [term for term in self.terms if isinstance(term, Ratings)]

    @property
    def covariates(self) -> dict[str, bool]:
        """Whether each stint covariate is an outcome, by name."""
        terms = [term for term in self.terms if isinstance(term, Covariates)]
        return {each.name: each.outcome for term in terms for each in term.covariates}

    @property
    def is_additive(self) -> bool:
        """Whether it is causal, with no outcome covariate of the user's, which is centred by
        season."""
        return self.causal and all(
            n in READY_MADE for n, outcome in self.covariates.items() if outcome
        )

    @property
    def values(self) -> dict[str, float]:
        """The scales that are fixed."""
        return {scale.key: scale.value for scale in self.scales if scale.value is not None}

    @property
    def learned(self) -> list[Scale]:
        return [scale for scale in self.scales if scale.value is None]

    def fixing(self, values: Values) -> Self:
        scales = [replace(s, value=values.get(s.key, s.value)) for s in self.scales]
        return replace(self, scales=scales)

    def replacing(self, terms: Iterable[Term]) -> Self:
        """With these terms in place of those of the same names."""
        named = {term.name: term for term in terms}
        return replace(self, terms=[named.get(term.name, term) for term in self.terms])

    def rows(
        self, stints: Stints, records: Records, mean_weight: float
    ) -> tuple[CoefficientIndex, Rows]:
        """The coefficients that these stints involve, and the stints as a regression on them."""
        index, blocks = _evaluate(self.terms, stints, records)
        return index, self.observation.rows(stints, blocks, len(index), mean_weight)

    def rows_within(
        self, own: CoefficientIndex, stints: Stints, records: Records, mean_weight: float
    ) -> Rows:
        """The same rows, on the coefficients of `own`. One that it lacks is taken to be zero."""
        index, rows = self.rows(stints, records, mean_weight)
        places = np.concatenate([own.find(term, labels) for term, labels in index.labels.items()])
        if np.array_equal(places, np.arange(len(own))):
            return rows
        positions = places[rows.positions]
        values = rows.values * (positions >= 0)
        return replace(rows, positions=positions.clip(0), values=values, width=len(own))

    def margins(self, stints: Stints, records: Records) -> "Margins":
        """The same for a forecast, which reads no outcome."""
        terms = [term for term in self.terms if term.side != BOTH_SIDES]
        index, blocks = _evaluate(terms, stints.blind(), records)
        matrix = as_sparse(*margin_entries(blocks, len(stints)), len(index))
        # Where the lead is centred, the home advantage is already an average over the game.
        steady = index.of(*[HOME] * (not self.causal))
        lead = index.find(COVARIATES, pd.Index(["running_lead"]))[0]
        return Margins(
            stints, index, matrix, steady, lead if self.observation.measure.target.is_points else -1
        )

    def ratings(
        self, values: np.ndarray, index: CoefficientIndex, records: Records
    ) -> dict[str, np.ndarray]:
        """Each side's ratings and their sum, from coefficients along the last axis of `values`."""
        sides = {s: values[..., index.span(s)] for s in self.sides}
        for side, loadings, places in self.levels(index, records):
            level = values[..., places] @ loadings.T.astype(values.dtype)
            sides[side] = np.add(level, sides[side], out=level)
        return _with_sum(sides)

    def rating_rows(self, index: CoefficientIndex, records: Records) -> dict[str, sparse.csr_array]:
        """The same as matrices, with a row for each player."""
        sides = {s: selecting(index.of(s), len(index)) for s in self.sides}
        for side, loadings, places in self.levels(index, records):
            sides[side] += sparse.csr_array(loadings) @ selecting(places, len(index))
        return _with_sum(sides)

    def levels(
        self, index: CoefficientIndex, records: Records
    ) -> Iterable[tuple[str, np.ndarray, np.ndarray]]:
        """For each other term that is part of ratings: its side, its loadings and their places."""
        for term in self.terms:
            loadings = term.loadings(index.labels[self.sides[0]], records)
            if loadings is not None:
                places = index.find(term.name, loadings.columns)
                yield term.side or "rating", loadings.to_numpy(), places


@dataclass(frozen=True)
class Margins:
    """Stints' home margins per 100 as a linear function of the coefficients in `index`.

    If the model has the running lead, at the place `lead`, all but the `steady` coefficients give
    back part of their edge.
    """

    stints: Stints
    index: CoefficientIndex
    even: sparse.csr_array
    steady: np.ndarray
    lead: int

    def matrix(self, mean: np.ndarray) -> sparse.csr_array:
        """Given the coefficients' expected values."""
        if self.lead < 0:
            return self.even
        matrix = self.even.copy()
        share = surviving_share(self.stints, mean[self.lead]).repeat(np.diff(matrix.indptr))
        matrix.data *= np.where(np.isin(matrix.indices, self.steady), 1, share)
        return matrix


def _with_sum[T: (np.ndarray, sparse.csr_array)](sides: dict[str, T]) -> dict[str, T]:
    return sides if len(sides) == 1 else {"rating": sides["offense"] + sides["defense"]} | sides


def _evaluate(
    terms: Sequence[Term], stints: Stints, records: Records
) -> tuple[CoefficientIndex, list[Block]]:
    columns = {term.name: term.evaluate(stints, records) for term in terms}
    index = CoefficientIndex({name: each.labels for name, each in columns.items()})
    return index, [(columns[t.name], index.span(t.name).start, t.side) for t in terms]
