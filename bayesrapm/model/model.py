"""A model: terms, a target and scales. Both engines and every result read this one description."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.model.forward import ForwardModel
from bayesrapm.model.index import CoefficientIndex, as_slice, as_sparse, group_sum_matrix
from bayesrapm.model.observation import BOTH_TEAMS, Block, Rows, margin_entries, score_entries
from bayesrapm.model.priors import Scale
from bayesrapm.model.seasons import PlayerContext, require_calendar
from bayesrapm.model.targets import Target
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.context import COVARIATES, HOME, Covariates, share_of_edge
from bayesrapm.model.terms.players import Ratings
from bayesrapm.model.transition import Values


@dataclass(frozen=True)
class Margins:
    """The home margins of games or stints, as a linear function of the coefficients in `index`.

    `even` is that function at an even score. If the model has the running lead, at the place
    `lead`, all but the `steady` coefficients give back part of their edge over a game's
    `possessions`. `exposure` has the chances that each side can expect in each row.
    """

    index: CoefficientIndex
    even: sparse.csr_array
    possessions: np.ndarray
    exposure: np.ndarray
    steady: np.ndarray
    lead: int

    def matrix(self, mean: np.ndarray) -> sparse.csr_array:
        """The matrix from coefficients to margins, with the lead's effect taken from `mean`."""
        if self.lead < 0:
            return self.even
        matrix = self.even.copy()
        share = share_of_edge(self.possessions, mean[self.lead]).repeat(np.diff(matrix.indptr))
        share[np.isin(matrix.indices, self.steady)] = 1
        matrix.data *= share
        return matrix

    def within(self, index: CoefficientIndex) -> Self:
        """The margins as a function of other coefficients. One that they lack counts as zero."""
        places = index.find_all(self.index)
        even, lead = self.even @ index.select(places), places[self.lead] if self.lead >= 0 else -1
        return replace(self, index=index, even=even, steady=places[self.steady], lead=lead)

    def take(self, rows: slice) -> Self:
        parts = {name: getattr(self, name)[rows] for name in ("even", "possessions", "exposure")}
        return replace(self, **parts)


@dataclass(frozen=True)
class Model:
    """The players come first among `terms`, a term for each facet: net, or offense and defense.

    A season counts half as much for each `half_life` seasons back.

    A model that is `joint` keeps the covariance between seasons. One that is not carries only each
    coefficient's mean and variance.

    In a `sequential` one, nothing about a stint's row or its prior depends on later games: the
    first season sets the scaling, and the running lead is not centred. Its seasons can be replayed
    a day at a time.
    """

    terms: Sequence[Term]
    target: Target
    forward: ForwardModel
    scales: Sequence[Scale] = ()
    half_life: float | None = None
    joint: bool = True
    sequential: bool = False

    def __getitem__(self, name: str) -> Term:
        return {term.name: term for term in self.terms}[name]

    def __contains__(self, name: str) -> bool:
        return any(term.name == name for term in self.terms)

    @property
    def facets(self) -> tuple[str, ...]:
        return self.forward.facets

    @property
    def over_time(self) -> bool:
        """Whether each season has coefficients of its own."""
        return self.forward.over_time

    @property
    def has_offense_defense(self) -> bool:
        return len(self.facets) > 1

    @property
    def players(self) -> list[Ratings]:
        return cast(list[Ratings], self.terms[: len(self.facets)])

    @property
    def covariates(self) -> dict[str, bool]:
        """Whether each stint covariate is an outcome, by name."""
        listed = cast(Covariates, self[COVARIATES]).covariates if COVARIATES in self else []
        return {each.name: each.outcome for each in listed}

    @property
    def values(self) -> dict[str, float]:
        """The scales that are fixed."""
        return {scale.key: scale.value for scale in self.scales if scale.value is not None}

    @property
    def learned(self) -> list[Scale]:
        return [scale for scale in self.scales if scale.value is None]

    def fix_scales(self, values: Values) -> Self:
        scales = [replace(s, value=values.get(s.key, s.value)) for s in self.scales]
        return replace(self, scales=scales)

    def replace_terms(self, terms: Iterable[Term]) -> Self:
        """The model with each of these terms in place of its own term of that name."""
        named = {term.name: term for term in terms}
        return replace(self, terms=[named.get(term.name, term) for term in self.terms])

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
        chances = self.target.chances(stints)
        return float(np.average((chances[:, 0] + chances[:, 1]) / 2, weights=self.decay(stints)))

    def rows(
        self, stints: Stints, context: PlayerContext, mean_weight: float
    ) -> tuple[CoefficientIndex, Rows]:
        """The coefficients that these stints involve, and the stints as a regression on them.

        There is a row for each stint, or with offense and defense for each side that had a chance.
        """
        index, blocks = _evaluate(self.terms, stints, context)
        chances, facets = self.target.chances(stints), len(self.facets)
        if self.has_offense_defense:
            stint, side = np.nonzero(chances > 0)
            entries = score_entries(blocks, stint, side)
            count, weight = self.target.counts(stints)[stint, side], chances[stint, side]
        else:
            stint, side = np.arange(len(stints)), np.zeros(len(stints), int)
            entries = margin_entries(blocks, len(stints))
            count, weight = self.target.margin(stints), (chances[:, 0] + chances[:, 1]) / 2
        rate = 100 * count / np.where(weight > 0, weight, 1)
        decay, sign = self.decay(stints)[stint], 1.0 - 2 * side
        rows = Rows(*entries, rate, weight / mean_weight, decay, stint, sign, len(index), facets)
        return index, rows if weight.all() else rows.take(np.flatnonzero(weight))

    def margins(self, stints: Stints, context: PlayerContext, by: str = "game") -> Margins:
        """What a forecast expects of each game, or of each stint per 100. It reads no outcome."""
        terms = [term for term in self.terms if term.facet != BOTH_TEAMS]
        index, blocks = _evaluate(terms, stints.blind(), context)
        even = as_sparse(*margin_entries(blocks, len(stints)), len(index))
        possessions, exposure = stints.game_weight, self.target.exposure(stints)
        if by == "game":
            even = group_sum_matrix(stints.game, exposure / 100) @ even
            exposure = np.bincount(stints.game, exposure)
        else:
            possessions = possessions[stints.game]
        # Where the lead is centred, the home advantage is already an average over the game.
        steady = index.of() if self.sequential else index.of(HOME)
        return Margins(index, even, possessions, exposure, steady, self.lead_place(index))

    def lead_place(self, index: CoefficientIndex) -> int:
        """The place of the effect by which leads in points shrink, or -1 if there is none."""
        (place,) = index.find(COVARIATES, pd.Index(["running_lead"]))
        return place if self.target.is_points else -1

    def rating_loadings(
        self, ids: pd.Index, context: PlayerContext
    ) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """For each other term that is part of ratings: its name, a facet, and its loadings there.

        A term of neither offense nor defense is shared equally between them.
        """
        for term in self.terms:
            if (loadings := term.loadings(ids, context)) is None:
                continue
            if term.facet or not self.has_offense_defense:
                yield term.name, term.facet or "rating", loadings
            else:
                yield from ((term.name, facet, loadings / 2) for facet in self.facets)

    def ratings(
        self,
        take: Callable[[np.ndarray], Any],
        constant: Callable[[np.ndarray], Any],
        index: CoefficientIndex,
        context: PlayerContext,
        ids: pd.Index | None = None,
    ) -> dict[str, Any]:
        """The rating map: each facet's ratings and their sum, of `ids` or of all in `index`.

        It works on draws, sparse matrices and PyMC's tensors alike. `take` gives the coefficients
        at some places along its last axis, and `constant` turns an array into the same type.
        """
        ids = index.labels[self.facets[0]] if ids is None else ids
        ratings = {facet: take(index.find(facet, ids)) for facet in self.facets}
        for term, facet, loadings in self.rating_loadings(ids, context):
            places = index.find(term, loadings.columns)
            shared = take(places[places >= 0]) @ constant(loadings.to_numpy()[:, places >= 0].T)
            ratings[facet] = ratings[facet] + shared
        if len(ratings) == 1:
            return ratings
        return {"rating": ratings["offense"] + ratings["defense"]} | ratings

    def rating_rows(
        self, index: CoefficientIndex, context: PlayerContext, ids: pd.Index | None = None
    ) -> dict[str, sparse.csr_array]:
        """The rating map as matrices, with a row for each player."""
        ratings = self.ratings(lambda at: index.select(at).T, sparse.csc_array, index, context, ids)
        return {facet: columns.T.tocsr() for facet, columns in ratings.items()}

    def rating_draws(
        self, draws: np.ndarray, index: CoefficientIndex, context: PlayerContext
    ) -> dict[str, np.ndarray]:
        """The rating map applied to a row of coefficients for each draw."""
        constant = partial(np.asarray, dtype=draws.dtype)
        return self.ratings(lambda places: draws[:, as_slice(places)], constant, index, context)

    @property
    def derived_variables(self) -> set[str]:
        """The variables of a PyMC model that are parts of its coefficients."""
        ratings = {"rating", *self.facets}
        return ratings | set(map(career_variable, ratings)) | {term.name for term in self.terms}


def _evaluate(
    terms: Sequence[Term], stints: Stints, context: PlayerContext
) -> tuple[CoefficientIndex, list[Block]]:
    columns = {term.name: term.evaluate(stints, context) for term in terms}
    index = CoefficientIndex({name: each.labels for name, each in columns.items()})
    return index, [(columns[t.name], index.span(t.name).start, t.facet) for t in terms]


def career_variable(facet: str) -> str:
    """What a posterior calls every season's ratings in a facet: career, career_offense..."""
    return f"career_{facet}".removesuffix("_rating")


def column_name(facet: str, quantity: str) -> str:
    """What a table calls a facet's quantity: mean, offense_mean, prior_variance..."""
    return quantity if facet == "rating" else f"{facet}_{quantity}"
