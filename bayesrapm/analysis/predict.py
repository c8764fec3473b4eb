"""Predictive distributions of stints and games."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.analysis.margins import expected_margins
from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints, require_games, require_stints
from bayesrapm.errors import DataWarning, InputError, require_choice, warn
from bayesrapm.exact.game_noise import RECENT_GAMES, independent_noise, pooled_noise
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.model.index import locate
from bayesrapm.model.targets import POINTS, Measure
from bayesrapm.results.fit import NORMAL
from bayesrapm.results.result import Result

UNITS = ("game", "stint")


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
    distribution = predictive(Result(idata), stints, by)
    columns = distribution.interval(ci_prob)
    if by == "stint":
        return pd.DataFrame(columns, pd.RangeIndex(len(stints), name="stint"))
    return pd.DataFrame(columns | {"p_home_win": 1 - distribution.cdf(0)}, stints.games.index)


def observed(stints: Stints, by: str, measure: Measure = POINTS) -> np.ndarray:
    """The margins that `predict` forecasts."""
    margin = measure.outcome(stints)
    return (
        np.bincount(stints.game, margin)
        if by == "game"
        else 100 * margin / measure.exposure(stints)
    )


def predictive(result: Result, stints: Stints, by: str, trusted: bool = False) -> StudentT:
    """Stints are `trusted` if they come from the same table as the fit's."""
    _require_known_mean(result)
    require_choice("by", by, UNITS)
    require_stints(stints)
    for each in (stints, result.stints) if by == "game" else ():
        require_games(each, "Forecasting by game")
    exposure = result.model.observation.measure.exposure(stints)
    with one_thread_pool():
        mean, variance = expected_margins(
            result, stints if trusted else recognised(result, stints), by
        )
        if by == "game":
            noise, df = game_noise(result)
            return StudentT(mean, variance + noise * np.bincount(stints.game, exposure), df)
        noise, df = _stint_noise(result)
        return StudentT(mean, variance + noise / exposure, df)


def _require_known_mean(result: Result) -> None:
    if not result.can_forecast:
        raise InputError(
            "This result cannot forecast margins. The mean in its PyMC model is not the sum of "
            "ratings, home advantage and declared covariates, and a forecast would leave out the "
            "rest. Fit the extra part as a Term, or make it a column of the stints and name that "
            "in covariates=. For a scaled or nonlinear mean, use pm.sample_posterior_predictive."
        )


def _recent(result: Result) -> Stints:
    games = len(result.stints.games)
    return result.stints.take_games(np.arange(games) >= games - RECENT_GAMES)


def _stint_noise(result: Result) -> tuple[float, float]:
    """The variance of a one-possession stint's margin per 100, and its degrees of freedom."""
    season, model, measure = result.latest, result.model, result.model.observation.measure
    noise, df = season.noise_variance * season.mean_weight, season.df
    if season.likelihood == "student_t":
        df = max(float(result.flat("nu").mean()), 2.1)
        noise *= df / (df - 2)
    plain = measure.target == POINTS.target and season.likelihood in (NORMAL, "student_t")
    if not plain or len(model.sides) > 1 or any(model.covariates.values()):
        # σ is what remains given things that a forecast cannot know, so measure without them.
        stints = _recent(result)
        error = observed(stints, "stint", measure) - expected_margins(result, stints, "stint")[0]
        noise = float(np.mean(measure.exposure(stints) * error**2))
    return noise, df


def game_noise(result: Result) -> tuple[float, float]:
    """The variance that each possession adds to a game's margin, and its degrees of freedom.

    Stints of a game are negatively correlated, so this is learned from whole training games. A
    game with leverage h and variance V in its fitted margin would, left out, have missed by
    e / (1 − h), and V / (1 − h) of that miss's variance is the ratings' and not the noise's.
    """
    _require_known_mean(result)
    if saved := result.structure["game_noise"]:
        return saved[0], saved[1]
    season, stints = result.latest, _recent(result)
    measure = result.model.observation.measure
    fitted, variance = expected_margins(result, stints, "game")
    possessions = np.bincount(stints.game, measure.exposure(stints))
    independent = independent_noise(result.model, season.noise_variance, season.mean_weight)
    rest = 1 - np.minimum(variance / (independent * possessions), 0.95)
    squares = np.sum((observed(stints, "game", measure) - fitted) ** 2 - variance * rest)
    return pooled_noise(max(squares, 0), possessions, rest, independent)


# MERGED: Resolve the players and teams of stints that a user gives to `predict`.
# Of any lineups in a league, most of the minutes go to players who have played before.
_MOST_STRANGERS = 0.9


def recognised(result: Result, stints: Stints) -> Stints:
    """The stints with ids in place of players' names, and teams spelled as in the fit."""
    reads_teams = "back_to_back" in result.model.covariates or any(
        getattr(term, "column", "").endswith("team") for term in result.model.terms
    )
    stints = League(result.stints).stints(stints, with_teams=reads_teams)
    _require_known_players(result, stints)
    return stints


def _require_known_players(result: Result, stints: Stints) -> None:
    """An id that no table has may be a newcomer's or a slip.

    It is more likely a slip if the fit's players table missed nobody, and if the lineups have no
    points, since they are then written by hand. One of those is a warning, and both a refusal.
    """
    ids, fitted = stints.player_ids, result.stints.player_ids
    unlisted = [
        locate(known, ids) < 0 for known in (fitted, result.players.index, stints.players.index)
    ]
    strangers = np.all(unlisted, axis=0)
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
