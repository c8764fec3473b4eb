"""The joint distribution of players' ratings, in scoreboard points."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.exact.linalg import row_variances
from bayesrapm.forecasting.scoreboard import scoreboard_share
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.results.marginals import StudentT
from bayesrapm.results.projection import project, records_for
from bayesrapm.results.read import Result


@dataclass(frozen=True)
class Belief:
    """Whole ratings, and after them the coefficients of any other terms, per 100 possessions."""

    index: CoefficientIndex
    mean: np.ndarray
    covariance: np.ndarray
    df: float

    @classmethod
    def of(
        cls, result: Result, year: int, level: pd.Series, others: Mapping[str, pd.Index] = {}
    ) -> Self:
        """In `year`, of the players who index `level`, above their average with those weights.

        Weights of zero leave the ratings on the fit's own scale.
        """
        model, records, ids = result.model, records_for(result, year), level.index
        parts = {term.name: term.loadings(ids, records) for term in model.terms}
        parts = {name: each.columns for name, each in parts.items() if each is not None}
        wanted = CoefficientIndex(dict.fromkeys(model.sides, ids), parts, others)
        projected, share = project(result, wanted, records), scoreboard_share(result)

        def combined(values: np.ndarray) -> np.ndarray:
            ratings = model.ratings(values, wanted, records)["rating"]
            ratings = ratings - (ratings @ level.to_numpy() / (level.sum() or 1))[..., None]
            return share * np.concatenate([ratings, values[..., wanted.of(*others)]], -1)

        covariance = combined(combined(projected.covariance).T)
        index = CoefficientIndex({"rating": ids}, others)
        return cls(index, combined(projected.mean), covariance, result.latest.df)

    def sums(self, weights: sparse.csr_array) -> StudentT:
        """One weighted sum for each row."""
        variance = row_variances(weights, self.covariance).clip(1e-300)
        return StudentT(weights @ self.mean, variance, self.df)
