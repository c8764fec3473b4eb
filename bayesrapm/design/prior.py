"""The conjugate prior of a ridge regression, in the form that both engines read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from bayesrapm.design.rows import Layout
from bayesrapm.design.statistics import Statistics


@dataclass(frozen=True)
class TermPrior:
    """Terms are N(mean, σ²/precision). Precision 0 is a flat prior, whose mean is only a guess."""

    mean: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, layout: Layout, statistics: Statistics, first_term: int) -> Self:
        """Home advantage and scoring levels are flat. A covariate's prior is worth one row.

        That is too little to move an estimate, and enough to keep a covariate that never varies
        from breaking the fit.
        """
        squares = np.diag(statistics.gram)[first_term:]
        covariates = slice(layout.home, len(layout.margin_terms))
        levels = slice(covariates.stop, None)
        mean, precision = np.zeros(len(squares)), np.zeros(len(squares))
        mean[levels] = statistics.moment[first_term:][levels] / squares[levels]
        precision[covariates] = np.where(
            squares[covariates] > 0, squares[covariates] / statistics.count, 1
        )
        return cls(mean, precision)


@dataclass(frozen=True)
class RidgePrior:
    """β = mean + features γ + u on each side, with u ~ N(0, σ² / (λ Σw̃ relative)).

    `mean` and `relative` have shape (side, player), and `features` (player, feature). The
    coefficients are ordered players, terms, effects γ.
    """

    mean: np.ndarray
    relative: np.ndarray
    features: np.ndarray
    terms: TermPrior
    effect_precision: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        """The prior mean of players and terms."""
        return np.append(self.mean, self.terms.mean)

    @property
    def loadings(self) -> np.ndarray:
        """How the effects move players and terms."""
        players = block_diag(*[self.features] * len(self.mean))
        return np.vstack([players, np.zeros((len(self.terms.mean), players.shape[1]))])

    @property
    def other_precision(self) -> np.ndarray:
        """The precision of the terms and effects, which the penalty does not touch."""
        return np.append(self.terms.precision, self.effect_precision)

    def scaled(self, factors: np.ndarray) -> Self:
        """With each side's relative precision multiplied by its factor."""
        return replace(self, relative=self.relative * factors[:, None])

    def precision(self, penalty: np.ndarray, exposure: float) -> np.ndarray:
        """The prior precision of (u, terms, γ) times σ², given a penalty for each side."""
        return np.append(exposure * penalty[:, None] * self.relative, self.other_precision)

    def mean_square_deviation(self, draws: np.ndarray) -> np.ndarray:
        """The mean u² of each side, over draws of the coefficients."""
        players, loadings = self.mean.size, self.loadings
        expected = self.mean.ravel() + draws[:, len(loadings) :] @ loadings[:players].T
        return (
            np.mean((draws[:, :players] - expected) ** 2, axis=0).reshape(self.mean.shape).mean(1)
        )

    def deviations(self, statistics: Statistics) -> Statistics:
        """The statistics of (u, terms − their mean, γ), which are independent a priori."""
        return statistics.about(self.centre).with_columns(self.loadings)
