"""The joint distribution of players' ratings, in scoreboard points."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.analysis.projection import Projection, project, records_for
from bayesrapm.exact.game_noise import RECENT_GAMES
from bayesrapm.model.covariates import surviving_share
from bayesrapm.model.index import CoefficientIndex, selecting
from bayesrapm.model.terms.standard import COVARIATES
from bayesrapm.results.result import Result


def scoreboard_share(result: Result) -> float:
    """What a point of rating adds to the final margin, per 100 possessions.

    A model with the running lead rates players at an even score, and teams give back part of any
    lead. For other models it is 1.
    """
    (lead,) = result.indexes[-1].find(COVARIATES, pd.Index(["running_lead"]))
    if lead < 0 or not result.model.observation.measure.target.is_points:
        return 1.0
    stints = result.stints
    recent = stints.game >= len(stints.games) - RECENT_GAMES
    return float(surviving_share(stints, result.latest.mean[lead])[recent].mean())


@dataclass(frozen=True)
class Level:
    """What ratings are measured from. `shared` is its covariance with each entry of a belief."""

    mean: float
    variance: float
    shared: np.ndarray


@dataclass(frozen=True)
class RatingBelief:
    """Whole ratings, and after them the coefficients of any other terms, per 100 possessions.

    Each entry of `index` is a row of `rows` times the `projected` coefficients. A rating is that
    less the `level`. Their whole covariance is never formed, since a league's may be very large.
    """

    index: CoefficientIndex
    projected: Projection
    rows: sparse.csr_array
    level: Level

    @classmethod
    def of(
        cls, result: Result, year: int, ids: pd.Index, others: Mapping[str, pd.Index] = {}
    ) -> Self:
        """In `year`, with ratings on the fit's own scale."""
        model, records = result.model, records_for(result, year)
        parts = {term.name: term.loadings(ids, records) for term in model.terms}
        parts = {name: each.columns for name, each in parts.items() if each is not None}
        wanted = CoefficientIndex(dict.fromkeys(model.sides, ids), parts, others)
        rows = [
            model.rating_rows(wanted, records)["rating"],
            selecting(wanted.of(*others), len(wanted)),
        ]
        index = CoefficientIndex({"rating": ids}, others)
        return cls(
            index,
            project(result, wanted, records),
            scoreboard_share(result) * sparse.vstack(rows, format="csr"),
            Level(0, 0, np.zeros(len(index))),
        )

    def above(self, weights: pd.Series) -> Self:
        """With ratings measured from the average of these players, with these weights."""
        mix = np.zeros(len(self.index))
        mix[self.index.find("rating", weights.index)] = weights / weights.sum()
        projected, row = self.projected, mix @ self.rows
        across = projected.season.covariance(
            projected.loadings, sparse.csr_array([row @ projected.loadings])
        )
        shared = self.rows @ (across[:, 0] + projected.noise * row)
        return replace(self, level=Level(row @ projected.mean, mix @ shared, shared))

    @property
    def mean(self) -> np.ndarray:
        mean = self.rows @ self.projected.mean
        mean[self.index.of("rating")] -= self.level.mean
        return mean

    def sums(self, weights: sparse.csr_array) -> StudentT:
        """One weighted sum for each row."""
        level, players = self.level, weights[:, self.index.span("rating")].sum(1)
        variance = self.projected.variances(weights @ self.rows)
        variance += players * (players * level.variance - 2 * weights @ level.shared)
        return StudentT(weights @ self.mean, variance.clip(1e-300), self.projected.season.df)

    def each(self, ids: pd.Index) -> StudentT:
        return self.sums(selecting(self.index.find("rating", ids), len(self.index)))
