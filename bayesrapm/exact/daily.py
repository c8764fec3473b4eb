"""A season's coefficients on each of its mornings, from the games before that day alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import blas, solve

from bayesrapm.data.games import day_numbers
from bayesrapm.data.stints import Stints
from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import DenseGaussian
from bayesrapm.exact.kalman import Filtered, filter_step, run_filter
from bayesrapm.model.observation import Rows, Statistics
from bayesrapm.model.state_space import SeasonData, StateSpace
from bayesrapm.model.transition import Values

# The variance, over σ², that stands for a flat prior until there are games to replace it.
_FLAT = 1e4
# With fewer degrees of freedom than this, a morning takes σ from a guess.
_FEWEST_DF = 30


def earlier_seasons(space: StateSpace, scales: Values) -> Filtered:
    """The filter over every step but the last."""
    steps = space.steps[:-1]
    return run_filter(replace(space, steps=steps), scales) if steps else []


def first_morning(space: StateSpace, scales: Values, earlier: Filtered) -> DenseGaussian:
    """The belief about the last season before any of its games are played."""
    step = replace(space.steps[-1], statistics=None)
    variance = step.transition.variance(scales) / space.noise**2
    flat, before = np.isinf(variance), earlier[-1].posterior if earlier else None
    prior = filter_step(before, step, np.where(flat, _FLAT, variance), scales).posterior
    inverse = linalg.inverse(prior.factor)
    df = prior.df - flat.sum()
    return DenseGaussian(step.index, prior.mean, prior.squares, df, None, inverse)


def remove_games(posterior: DenseGaussian, statistics: Statistics) -> DenseGaussian:
    """Take the games of these `statistics` back out of a posterior that ends with them."""
    seen = slice(len(statistics.moment))
    precision = linalg.precision_from_cholesky(posterior.factor)
    precision[seen, seen] -= statistics.gram
    flat = np.flatnonzero(np.diag(precision)[seen] < 1e-12 * np.diag(statistics.gram))
    precision[flat, flat] = 1 / _FLAT
    inverse = linalg.inverse(linalg.cholesky(precision, overwrite=True))
    residual, score = statistics.residuals_at(posterior.mean[seen]), np.zeros(len(inverse))
    score[seen] = residual.moment
    score[flat] = 0  # a flat prior has no mean, so the posterior's stands for it
    shift = inverse @ score
    squares = posterior.squares - residual.squares - shift @ score
    df = posterior.df - statistics.count
    return DenseGaussian(posterior.index, posterior.mean - shift, squares, df, None, inverse)


def add_games(belief: DenseGaussian, rows: Rows) -> DenseGaussian:
    """The filter's update, for rows that involve few coefficients. It overwrites the covariance.

    In terms of covariances it is P − P_s (I + G P_ss)⁻¹ G P_s', which needs no large inverse.
    """
    used = np.bincount(rows.positions.ravel(), minlength=rows.width) > 0
    places = np.flatnonzero(used)
    local = replace(rows, positions=(np.cumsum(used) - 1)[rows.positions], width=len(places))
    surprise = Statistics.of(local).residuals_at(belief.mean[places])
    across = belief.inverse[places]
    spread = linalg.product(surprise.gram, across[:, places]) + np.eye(len(places))
    right = np.column_stack([surprise.gram, surprise.moment])
    gain = solve(spread, right, assume_a="general", check_finite=False)
    shift = gain[:, -1] @ across
    pulled = linalg.product((gain[:, :-1] + gain[:, :-1].T) / 2, across)
    inverse = blas.dgemm(
        -1, across.T, pulled.T, 1, belief.inverse.T, trans_b=True, overwrite_c=True
    )
    squares = belief.squares + surprise.squares - shift[places] @ surprise.moment
    df = belief.df + surprise.count
    return DenseGaussian(belief.index, belief.mean + shift, squares, df, None, inverse.T)


def _observe_zero(belief: DenseGaussian, row: np.ndarray, weight: float) -> DenseGaussian:
    """Condition the belief on an observation that `row`, times its first coefficients, is zero."""
    across, miss = row @ belief.inverse[: len(row)], row @ belief.mean[: len(row)]
    spread = row @ across[: len(row)] + 1 / weight
    inverse = blas.dger(-1 / spread, across, across, a=belief.inverse.T).T
    mean, squares = belief.mean - across * miss / spread, belief.squares + miss**2 / spread
    return DenseGaussian(belief.index, mean, squares, belief.df + 1, None, inverse)


def stints_before(stints: Stints, days: np.ndarray) -> np.ndarray:
    return np.searchsorted(day_numbers(stints.games["date"])[stints.game], days)


def mornings(
    season: SeasonData, rows: Rows, now: DenseGaussian, sigma: float, days: np.ndarray
) -> Iterator[DenseGaussian]:
    """The belief on each of these days in order. Each is overwritten by the next.

    `rows` are those of the season that `now` has not seen. `sigma` is a guess at σ, for use until
    there are stints to learn it from.
    """
    stints = season.stints
    played, start = np.zeros(len(stints.player_ids)), 0
    for end in stints_before(stints, days):
        if len(new := rows.between(start, end)):
            now = add_games(now, new)
        weights = stints.weight[start:end].repeat(stints.lineups[0].size)
        played += np.bincount(stints.lineups[start:end].ravel(), weights, len(played))
        morning, start = now, end
        for row in season.averages(played) if season.model.joint and played.any() else ():
            morning = _observe_zero(morning, row, season.average_weight)
        if morning.df <= _FEWEST_DF:
            morning = replace(morning, squares=sigma**2 * (_FEWEST_DF - 2), df=_FEWEST_DF)
        yield morning
