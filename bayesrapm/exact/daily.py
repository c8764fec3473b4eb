"""A season's coefficients on each of its mornings, from the games before that day alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, solve

from bayesrapm.data.fading import day_numbers
from bayesrapm.data.stints import Stints
from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import Posterior, expected_noise
from bayesrapm.exact.kalman import Filtered, advance, run_filter
from bayesrapm.model.model import Model
from bayesrapm.model.observation import Rows
from bayesrapm.model.state_space import Period, StateSpace
from bayesrapm.model.statistics import Statistics
from bayesrapm.model.transition import Values

# The variance, over σ², that stands for a flat prior until there are games to replace it.
_FLAT = 1e4


@dataclass(frozen=True)
class Morning:
    """The last step's coefficients. The covariance is over σ², and is overwritten by later days."""

    mean: np.ndarray
    covariance: np.ndarray
    squares: float
    df: float
    guess: float

    @property
    def noise_variance(self) -> float:
        """E[σ²], or the square of a `guess` at σ until there are stints to learn it from."""
        return (
            expected_noise(np.sqrt(self.squares / self.df), self.df)
            if self.df > 30
            else self.guess**2
        )

    def given(self, places: np.ndarray, statistics: Statistics) -> "Morning":
        """The filter's update, for statistics of the few coefficients at these `places`.

        In terms of covariances it is P − P_s (I + G P_ss)⁻¹ G P_s', which needs no large inverse.
        """
        surprise, across = statistics.about(self.mean[places]), self.covariance[places]
        spread = linalg.plus_diagonal(
            linalg.product(surprise.gram, across[:, places]), np.ones(len(places))
        )
        gain = solve(
            spread,
            np.column_stack([surprise.gram, surprise.moment]),
            assume_a="general",
            check_finite=False,
        )
        shift = gain[:, -1] @ across
        pulled = linalg.product((gain[:, :-1] + gain[:, :-1].T) / 2, across)
        covariance = blas.dgemm(
            -1, across.T, pulled.T, 1, self.covariance.T, trans_b=True, overwrite_c=True
        ).T
        squares = self.squares + surprise.squares - shift[places] @ surprise.moment
        return replace(
            self,
            mean=self.mean + shift,
            covariance=covariance,
            squares=squares,
            df=self.df + surprise.count,
        )

    def with_zero(self, row: np.ndarray, weight: float) -> "Morning":
        """Having also observed that `row`, times the leading coefficients, is zero."""
        across, miss = row @ self.covariance[: len(row)], row @ self.mean[: len(row)]
        spread = row @ across[: len(row)] + 1 / weight
        covariance = blas.dger(-1 / spread, across, across, a=self.covariance.T).T
        mean, squares = self.mean - across * miss / spread, self.squares + miss**2 / spread
        return replace(self, mean=mean, covariance=covariance, squares=squares, df=self.df + 1)


def earlier_seasons(space: StateSpace, scales: Values) -> Filtered | None:
    """The filter over every step but the last."""
    return (
        run_filter(replace(space, steps=space.steps[:-1]), scales) if len(space.steps) > 1 else None
    )


def first_morning(space: StateSpace, scales: Values, earlier: Filtered | None) -> Morning:
    """The last step before any of its games."""
    step = space.steps[-1]
    variance = step.motion.variance(scales) / space.noise**2
    flat, before = np.isinf(variance), earlier.beliefs[-1] if earlier else None
    prior = advance(before, step, np.where(flat, _FLAT, variance), scales)
    covariance = linalg.inverse(linalg.cholesky(prior.dense_precision))
    squares, df = (earlier.scale**2 * earlier.df, earlier.df) if earlier else (0.0, 0.0)
    return Morning(prior.mean, covariance, squares, df - flat.sum(), space.noise)


def undone(posterior: Posterior, statistics: Statistics) -> Morning:
    """The morning before the games of these `statistics`, from a posterior that ends with them."""
    factor, seen = posterior.precision_cholesky, slice(len(statistics.moment))
    precision = linalg.unfactored(factor)
    precision[seen, seen] -= statistics.gram
    flat = np.flatnonzero(np.diag(precision)[seen] < 1e-12 * np.diag(statistics.gram))
    precision[flat, flat] = 1 / _FLAT
    covariance = linalg.inverse(linalg.cholesky(precision, overwrite=True))
    residual, score = statistics.about(posterior.location[seen]), np.zeros(len(factor))
    score[seen] = residual.moment
    score[flat] = 0  # a flat prior has no mean, so the posterior's stands for it
    shift = covariance @ score
    squares = posterior.scale**2 * posterior.df - residual.squares - shift @ score
    df = posterior.df - statistics.count
    return Morning(posterior.location - shift, covariance, squares, df, posterior.scale)


def stints_before(stints: Stints, days: np.ndarray) -> np.ndarray:
    return np.searchsorted(day_numbers(stints.games["date"])[stints.game], days)


def mornings(
    model: Model, period: Period, now: Morning, days: np.ndarray, seen: int = 0
) -> Iterator[Morning]:
    """Each of these days in order, from a morning that has `seen` the period's first stints."""
    stints, rows = period.stints, period.rows(model)
    played, start = np.zeros(len(stints.player_ids)), 0
    for end in stints_before(stints, days):
        new = rows.take(slice(*np.searchsorted(rows.stint, [max(start, seen), end])))
        if len(new):
            now = now.given(*_local_statistics(new))
        lineups = stints.lineups[start:end].reshape(end - start, 2 * stints.lineups.shape[2])
        played += np.bincount(
            lineups.ravel(), stints.weight[start:end].repeat(lineups.shape[1]), len(played)
        )
        morning, start = now, end
        for row in period.averages(model, played) if model.joint and played.any() else ():
            morning = morning.with_zero(row, period.average_weight)
        yield morning


def _local_statistics(rows: Rows) -> tuple[np.ndarray, Statistics]:
    """The places of the coefficients that these rows involve, and statistics of those alone."""
    used = np.bincount(rows.positions.ravel(), minlength=rows.width) > 0
    local = replace(rows, positions=(np.cumsum(used) - 1)[rows.positions], width=int(used.sum()))
    return np.flatnonzero(used), Statistics.of(local)
