"""Predictive distributions of stints and games."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.analysis.projection import project
from bayesrapm.data.cells import locate
from bayesrapm.data.games import LONGEST_GAP, mark_rest_after, season_years
from bayesrapm.data.league import League
from bayesrapm.data.names import cast_player_ids
from bayesrapm.data.stints import Stints, require_games, require_stints
from bayesrapm.errors import DataWarning, InputError, require_choice, warn
from bayesrapm.exact.game_noise import RECENT_GAMES, game_noise
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.model.targets import POINTS
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import NORMAL, Result

UNITS = ("game", "stint")
# Of any lineups in a league, most of the minutes go to players who have played before.
_MOST_STRANGERS = 0.9


def predict(
    idata: xr.DataTree, stints: Stints, *, by: str = "game", ci_prob: float = 0.9
) -> pd.DataFrame:
    """Forecast home margins from known lineups and possessions.

    For games whose lineups are not yet known, use `forecast`.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`. A model over time carries its ratings forward to the
        stints' season.
    stints
        The lineups to forecast, with players by id or by name. Their points are never read. A
        player that the fit has not seen gets the model's prior.
    by
        "game" for a row for each game, or "stint" for a row for each stint.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        mean, sd, lower and upper. Games are by game_id and in points, and also have p_home_win.
        Stints are in their own order and per 100 possessions. A fit of another target gives that
        target's margin.

    Examples
    --------
    >>> train, test = br.simulate(teams=6, games=20, random_seed=1).stints.split(test=0.2)
    >>> games = br.predict(br.RidgeRAPM().fit(train), test)
    >>> games.columns.tolist()
    ['mean', 'sd', 'lower', 'upper', 'p_home_win']
    >>> games.index.equals(test.games.index)
    True
    """
    distribution = predictive(read_result(idata), stints, by)
    columns = distribution.interval(ci_prob)
    if by == "stint":
        return pd.DataFrame(columns, pd.RangeIndex(len(stints), name="stint"))
    return pd.DataFrame(columns | {"p_home_win": 1 - distribution.cdf(0)}, stints.games.index)


def predictive(result: Result, stints: Stints, by: str, trusted: bool = False) -> StudentT:
    """The margins' distribution. `trusted` stints share the fit's table, so go unchecked."""
    _require_known_mean(result)
    require_choice("by", by, UNITS)
    require_stints(stints)
    if by == "game":
        require_games(stints, "Forecasting by game")
        require_games(result.stints, "Forecasting by game")
    with one_thread_pool():
        if not trusted:
            with_teams = any(term.reads_teams for term in result.model.terms)
            stints = League(result.stints).stints(stints, with_teams=with_teams)
            _require_known_players(result, stints)
        mean, variance, exposure = expected_margins(result, stints, by)
        if by == "game":
            noise, df = result_game_noise(result)
            return StudentT(mean, variance + noise * exposure, df)
        noise, df = _stint_noise(result)
        return StudentT(mean, variance + noise / exposure, df)


def expected_margins(result: Result, stints: Stints, by: str) -> np.ndarray:
    """Rows of the margins' means, their variances from the ratings, and their exposure.

    Games' margins are in the target's count, and stints' are per 100.
    """
    fitted = result.stints.lineups.shape[2]
    if stints.lineups.shape[2] != fitted:
        raise InputError(
            f"The fit has {fitted} players a side, and these stints {stints.lineups.shape[2]}."
        )
    stints, years = stints.blind(), years_of(result, stints.games)
    if "back_to_back" in result.model.covariates:
        stints = replace(stints, games=mark_rest_after(stints.games, result.stints.games))
    given = cast_player_ids(stints.players, result.players.index)
    biographies = result.players.combine_first(given)
    row_years = years if by == "game" else years[stints.game]
    moments = np.empty((3, len(row_years)))
    for year in np.unique(years).tolist():
        context = result.context_in(year, biographies)
        margins = result.model.margins(stints.take_games(years == year), context, by)
        belief = project(result, margins.index, context)
        matrix = margins.matrix(belief.mean)
        rows = row_years == year
        moments[:, rows] = matrix @ belief.mean, belief.variances(matrix), margins.exposure
    return moments


def years_of(result: Result, games: pd.DataFrame) -> np.ndarray:
    """Each game's season, as one of the fit's years or a later one."""
    if not result.model.over_time:
        return np.full(len(games), result.years[-1])
    years = season_years(games, result.stints.games)
    if years.max() > result.years[-1] + LONGEST_GAP:
        raise InputError(
            f"Game {games.index[years.argmax()]} is over {LONGEST_GAP} years after the fit's last. "
            "Check its date."
        )
    return years


def result_game_noise(result: Result) -> tuple[float, float]:
    """A result's `game_noise`, which only a sequential model works out as it is fitted."""
    _require_known_mean(result)
    if result.game_noise:
        return result.game_noise
    misses, posterior = _recent_misses(result, "game"), result.posterior()
    misses[1] /= posterior.noise_variance
    return game_noise([misses], result.model, posterior, result.seasons[-1].mean_weight)


def _stint_noise(result: Result) -> tuple[float, float]:
    """The variance of a one-possession stint's margin per 100, and its degrees of freedom."""
    model, season, posterior = result.model, result.seasons[-1], result.posterior()
    noise, df = posterior.noise_variance * season.mean_weight, posterior.df
    if season.likelihood == "student_t":
        df = max(float(result.variable("nu").mean()), 2.1)
        noise *= df / (df - 2)
    plain = model.target == POINTS and season.likelihood in (NORMAL, "student_t")
    if not plain or model.has_offense_defense or any(model.covariates.values()):
        # σ is what remains given things that a forecast cannot know, so measure without them.
        error, _, exposure = _recent_misses(result, "stint")
        noise = float(np.mean(exposure * error**2))
    return noise, df


def _recent_misses(result: Result, by: str) -> np.ndarray:
    """Rows of the errors, variances and exposure of forecasts of the latest training games."""
    games = len(result.stints.games)
    stints = result.stints.take_games(np.arange(games) >= games - RECENT_GAMES)
    misses = expected_margins(result, stints, by)
    misses[0] = result.model.target.outcomes(stints, by) - misses[0]
    return misses


def _require_known_mean(result: Result) -> None:
    if result.own_mean:
        raise InputError(
            "This result cannot forecast margins. The mean in its PyMC model is not the sum of "
            "ratings, home advantage and declared covariates, and a forecast would leave out the "
            "rest. Fit the extra part as a Term, or make it a column of the stints and name that "
            "in covariates=. For a scaled or nonlinear mean, use pm.sample_posterior_predictive."
        )


def _require_known_players(result: Result, stints: Stints) -> None:
    """An id that no table has may be a newcomer's or a slip.

    It is more likely a slip if the fit's players table missed nobody, and if the lineups have no
    points, since they are then written by hand. One of those is a warning, and both a refusal.
    """
    ids, fitted = stints.player_ids, result.stints.player_ids
    lists = fitted, result.players.index, stints.players.index
    strangers = np.all([locate(known, ids) < 0 for known in lists], axis=0)
    if not strangers.any():
        return
    doubts = (stints.points is None) + int((locate(result.players.index, fitted) >= 0).all())
    message = (
        f"{strangers.sum():,} of the players are in neither the fit nor a players table: "
        f"{', '.join(map(str, ids[strangers][:5]))}. The fit's ids look like {fitted[0]}."
    )
    if doubts == 2 or strangers[stints.lineups].mean() > _MOST_STRANGERS:
        raise InputError(f"{message} Correct them, or list newcomers in the stints' players table.")
    if doubts:
        warn(f"{message} They are forecast as newcomers.", DataWarning)
