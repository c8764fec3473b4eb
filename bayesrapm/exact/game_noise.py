"""Games as rows, and the noise of a game's margin as the latest games show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.exact.kalman import Filtered
from bayesrapm.exact.linalg import row_variances
from bayesrapm.model.covariates import share_of_edge
from bayesrapm.model.index import CoefficientIndex, selecting, summing
from bayesrapm.model.model import Margins, Model
from bayesrapm.model.state_space import Period, StateSpace

# Noise is learned from the latest games, about an NBA season of them, since it drifts with the era.
RECENT_GAMES = 1200
# With few games to learn from, independent stints count as this many more.
PRIOR_GAMES = 5
# The fit has seen its games, and misses them by less for it. This many of the latest say how much.
_LATEST_GAMES = 30


@dataclass(frozen=True)
class GameRows:
    """Games' margins as a function of a state, in a model whose every term shrinks with the
    lead."""

    even: sparse.csr_array
    possessions: np.ndarray
    exposure: np.ndarray
    lead: int

    @classmethod
    def of(cls, space: StateSpace, margins: Margins, state: CoefficientIndex) -> Self:
        stints = margins.stints
        exposure = space.model.observation.measure.exposure(stints)
        places = np.concatenate(
            [state.find(term, each) for term, each in margins.index.labels.items()]
        )
        even = summing(stints.game, exposure / 100) @ margins.even @ selecting(places, len(state))
        lead = places[margins.lead] if margins.lead >= 0 else -1
        return cls(even, stints.game_weight, np.bincount(stints.game, exposure), lead)

    def mean(self, coefficients: np.ndarray, games: slice = slice(None)) -> np.ndarray:
        return (self.even @ coefficients)[games] * self._share(coefficients, games)

    def variance(
        self, coefficients: np.ndarray, covariance: np.ndarray, games: slice
    ) -> np.ndarray:
        return row_variances(self.even[games], covariance) * self._share(coefficients, games) ** 2

    def _share(self, coefficients: np.ndarray, games: slice) -> np.ndarray:
        return share_of_edge(
            self.possessions[games], coefficients[self.lead] if self.lead >= 0 else 0
        )


@dataclass(frozen=True)
class Misses:
    """How a fit missed a season's first games, and the variance of its latest fitted margins."""

    squares: np.ndarray
    exposure: np.ndarray
    optimism: float


@dataclass(frozen=True)
class PlayedGames:
    rows: GameRows
    margin: np.ndarray

    @classmethod
    def of(cls, space: StateSpace, period: Period) -> Self:
        stints: Stints = period.stints
        state = space.steps[space.step_number(period.year)].index
        rows = GameRows.of(space, space.model.margins(stints, period.records), state)
        return cls(rows, np.bincount(stints.game, space.model.observation.measure.outcome(stints)))

    def misses(
        self, games: int, mean: np.ndarray, covariance: np.ndarray, noise_variance: float
    ) -> Misses:
        latest = slice(max(games - _LATEST_GAMES, 0), games)
        variance = noise_variance * self.rows.variance(mean, covariance, latest).sum()
        squares = (self.margin[:games] - self.rows.mean(mean, slice(games))) ** 2
        return Misses(
            squares, self.rows.exposure[:games], variance / self.rows.exposure[latest].sum()
        )


def seasons_misses(space: StateSpace, filtered: Filtered) -> list[Misses]:
    """Those of the latest seasons that the filter has seen, each as it stood when it ended."""
    misses: list[Misses] = []
    wanted = RECENT_GAMES
    for period in reversed(space.periods):
        if wanted > 0 and (number := space.step_number(period.year)) < len(filtered.beliefs):
            known, games = filtered.posterior(number), PlayedGames.of(space, period)
            count = len(games.margin)
            misses.insert(
                0, games.misses(count, known.location, known.inverse, known.noise_variance)
            )
            wanted -= count
    return misses


def noise_of_misses(space: StateSpace, misses: Sequence[Misses]) -> tuple[float, float]:
    """The variance that each possession adds to a game's margin, and its degrees of freedom."""
    squares = np.concatenate([each.squares for each in misses])[-RECENT_GAMES:]
    exposure = np.concatenate([each.exposure for each in misses])[-RECENT_GAMES:]
    independent = independent_noise(space.model, space.noise**2, space.periods[0].mean_weight)
    total = squares.sum() + misses[-1].optimism * exposure.sum()
    return pooled_noise(total, exposure, np.ones(len(exposure)), independent)


def independent_noise(model: Model, noise_variance: float, mean_weight: float) -> float:
    """What each possession would add to a game's variance if its stints were independent."""
    return len(model.sides) * noise_variance * mean_weight / 100**2


def pooled_noise(
    squares: float, exposure: np.ndarray, share: np.ndarray, independent: float
) -> tuple[float, float]:
    """From the summed squares of games' misses, each of which shows a `share` of its noise."""
    prior = PRIOR_GAMES * exposure.mean()
    noise = (squares + prior * independent) / (exposure @ share**2 + prior)
    return float(noise), float(share.sum()) + PRIOR_GAMES
