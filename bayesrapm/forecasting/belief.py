"""Players' ratings together, in scoreboard points and measured from some level."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.analysis.marginals import StudentT, marginals
from bayesrapm.analysis.projection import project_ratings
from bayesrapm.exact.game_noise import RECENT_GAMES
from bayesrapm.exact.gaussian import Gaussian, LinearGaussian
from bayesrapm.model.index import NO_TERMS, CoefficientIndex, Labels
from bayesrapm.model.terms.context import share_of_edge
from bayesrapm.results.result import Result


def scoreboard_share(result: Result) -> float:
    """What a point of rating adds to the final margin, per 100 possessions.

    A model with the running lead rates players at an even score, and teams give back part of any
    lead. For other models it is 1.
    """
    lead = result.model.lead_place(result.seasons[-1].index)
    if lead < 0:
        return 1.0
    stints = result.stints
    share = share_of_edge(stints.game_weight, result.posterior().mean[lead])
    return float(share[stints.game[stints.game >= len(stints.games) - RECENT_GAMES]].mean())


def scoreboard_ratings(
    result: Result, year: int, ids: pd.Index, others: Labels = NO_TERMS
) -> Gaussian:
    """These players' whole ratings in `year`, and after them the coefficients of any `others`."""
    parts, facets = project_ratings(result, ids, result.context_in(year), others)
    rows = sparse.vstack([facets["rating"], parts.index.select(parts.index.of(*others))], "csr")
    index, zeros = CoefficientIndex({"rating": ids}, others), np.zeros(rows.shape[0])
    return LinearGaussian(index, parts, scoreboard_share(result) * rows, zeros, zeros)


@dataclass(frozen=True)
class RelativeRatings:
    """Sums of a belief's entries, in which each rating is measured from an uncertain `level`.

    `shared` is the level's covariance with each entry. Subtracting the level from each rating
    instead would give every sum a row as long as the league.
    """

    belief: Gaussian
    level: float
    level_variance: float
    shared: np.ndarray

    @classmethod
    def above(cls, belief: Gaussian, weights: pd.Series) -> Self:
        """Measured from the average of these players, with these weights."""
        index, mix = belief.index, np.zeros(len(belief.index))
        mix[index.find("rating", weights.index)] = weights / weights.sum()
        entries = index.select(np.arange(len(index)))
        shared = belief.covariance(entries, sparse.csr_array([mix]))[:, 0]
        return cls(belief, mix @ belief.mean, mix @ shared, shared)

    def sums(self, weights: sparse.csr_array) -> StudentT:
        """One weighted sum for each row."""
        mean, variance, df = marginals(self.belief, weights)
        players = weights[:, self.belief.index.span("rating")].sum(1)
        variance += players * (players * self.level_variance - 2 * weights @ self.shared)
        return StudentT(mean - players * self.level, variance.clip(1e-300), df)

    def each(self, ids: pd.Index) -> StudentT:
        return self.sums(self.belief.index.select(self.belief.index.find("rating", ids)))
