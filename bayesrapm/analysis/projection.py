"""What a fit believes of any coefficients in any year: seen, returning or new."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.lazy import LazyMapping
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.roster import Records
from bayesrapm.model.terms.base import REFIT, Term
from bayesrapm.model.terms.standard import EFFECTS
from bayesrapm.results.fit import Season
from bayesrapm.results.result import Result


@dataclass(frozen=True)
class Projection:
    """Values = loadings θ + offset + independent noise, for the coefficients θ of `season`."""

    season: Season
    loadings: sparse.csr_array
    offset: np.ndarray
    noise: np.ndarray

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        return cls(
            parts[0].season,
            sparse.vstack([part.loadings for part in parts], format="csr"),
            np.concatenate([part.offset for part in parts]),
            np.concatenate([part.noise for part in parts]),
        )

    @property
    def mean(self) -> np.ndarray:
        return self.loadings @ self.season.mean + self.offset

    @property
    def covariance(self) -> np.ndarray:
        covariance = self.season.covariance(self.loadings)
        covariance.flat[:: len(covariance) + 1] += self.noise
        return covariance

    def variances(self, rows: sparse.csr_array) -> np.ndarray:
        """The variance of each row times the values, without their whole covariance."""
        rows.sum_duplicates()
        return self.season.variances(rows @ self.loadings) + rows.power(2) @ self.noise


def nearest_season(result: Result, year: int) -> int:
    """The position of the latest fitted season up to `year`."""
    return max(int(np.searchsorted(result.years, year, side="right")) - 1, 0)


def records_for(result: Result, year: int, players: pd.DataFrame | None = None) -> Records:
    """What is on record in `year`: no roster of a later season."""
    years = result.years[: nearest_season(result, year) + 1]
    players = result.players if players is None else players
    return Records(players, LazyMapping(years, result.rosters.__getitem__), year)


def project(result: Result, wanted: CoefficientIndex, records: Records) -> Projection:
    """The wanted coefficients in the year of `records`, each carried from its last season."""
    model = result.model
    effects = _advanced(result, model[EFFECTS], model.forward.labels, records, None)
    return Projection.stacked(
        [
            _advanced(result, model[name], labels, records, effects)
            for name, labels in wanted.labels.items()
        ]
    )


def project_ratings(
    result: Result, ids: pd.Index, records: Records
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The mean and variance of each side's ratings, and of their sum."""
    belief, sides = projected_rating_rows(result, ids, records)
    return {side: (rows @ belief.mean, belief.variances(rows)) for side, rows in sides.items()}


def projected_rating_rows(
    result: Result, ids: pd.Index, records: Records
) -> tuple[Projection, dict[str, sparse.csr_array]]:
    """What these players' ratings are made of, and for each side the rows that add that up."""
    model = result.model
    levels = {term.name: term.loadings(ids, records) for term in model.terms}
    index = CoefficientIndex(
        dict.fromkeys(model.sides, ids),
        {name: each.columns for name, each in levels.items() if each is not None},
    )
    return project(result, index, records), model.rating_rows(index, records)


def _advanced(
    result: Result, term: Term, labels: pd.Index, records: Records, effects: Projection | None
) -> Projection:
    number = nearest_season(result, records.year)
    seasons = dict(zip(result.years[:number], result.indexes, strict=False))
    seasons[result.years[number]] = result.state(number).index
    last, scales = term.last_years(labels, seasons, records.year), result.structure["scales"]
    move = term.route(labels, last, records).move(
        scales, len(result.model.forward.labels), result.model.joint
    )
    start, variance = _last_values(result, number, term, labels, last, last < records.year)
    loadings, offset = sparse.diags_array(move.kept) @ start.loadings, move.kept * start.offset
    if effects is not None and move.features.any():
        loadings += sparse.csr_array(move.features) @ effects.loadings
        offset += move.features @ effects.offset
    noise = move.kept**2 * start.noise + (move.faded - move.kept**2) * variance
    noise += result.structure["variance_factor"] * move.variance
    return Projection(start.season, loadings.tocsr(), offset + move.offset, noise)


def _last_values(
    result: Result, number: int, term: Term, labels: pd.Index, last: np.ndarray, moving: np.ndarray
) -> tuple[Projection, np.ndarray]:
    """Each coefficient in its last season, and its variance there; zeros for one that is new.

    Those of season `number` keep their whole covariance. A returner keeps only that with γ.
    """
    now = result.state(number)
    effects = now.index.of(EFFECTS)
    offset, noise, variance = np.zeros((3, len(labels)))
    links = np.zeros((len(labels), len(effects)))
    for year in np.unique(last[~np.isnan(last)]):
        then = now if year == now.year else result.season(result.years.index(year))
        theirs = np.flatnonzero(last == year)
        places = then.index.find(term.name, labels[theirs])
        variance[theirs] = then.own_variances(places)
        if then.revision is not None:
            offset[theirs] = then.revision[places] * moving[theirs]
        if year < now.year:
            gamma = then.picking(then.index.of(EFFECTS))
            shared = then.covariance(then.picking(places), gamma)
            links[theirs] = np.linalg.solve(then.covariance(gamma), shared.T).T
            offset[theirs] += then.mean[places] - links[theirs] @ now.mean[effects]
            noise[theirs] = variance[theirs] - (links[theirs] * shared).sum(1)
    places = np.where(last == now.year, now.index.find(term.name, labels), -1)
    loadings = now.picking(places) + sparse.csr_array(links) @ now.picking(effects)

    if term.over_time == REFIT and now.records.part_played():
        # A few games cannot estimate such a term alone, so the season before joins them.
        before = result.season(number - 1)
        places = before.index.find(term.name, labels)
        theirs = before.variances(before.picking(places))
        ours = now.variances(now.picking(now.index.find(term.name, labels)))
        share = np.divide(ours, ours + theirs, np.zeros(len(ours)), where=places >= 0)
        loadings = sparse.diags_array(1 - share) @ loadings
        offset, noise = share * before.mean[places], share**2 * theirs
    return Projection(now, loadings, offset, noise), variance
