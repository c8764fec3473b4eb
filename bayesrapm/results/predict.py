"""Predictive distributions of stints and games."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import require_choice
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.results.marginals import StudentT
from bayesrapm.results.margins import expected_margins
from bayesrapm.results.read import Result

UNITS = ("game", "stint")
# Noise is learned from the latest games, about an NBA season of them, since it drifts with the era.
RECENT_GAMES = 1200
# With few games to learn from, independent stints count as this many more.
PRIOR_GAMES = 5


def predict(
    idata: xr.DataTree, stints: Stints, *, by: str = "game", ci_prob: float = 0.9
) -> pd.DataFrame:
    """Forecast home margins from lineups and possessions. Outcomes in `stints` are never read.

    Players the fit has not seen get its prior, and a model over time carries ratings forward.

    Returns
    -------
    DataFrame
        mean, sd, lower and upper: by game_id in points, with p_home_win; or by stint, in the order
        of `stints`, per 100 possessions.
    """
    distribution = predictive(Result(idata), stints, by)
    columns = distribution.interval(ci_prob)
    if by == "stint":
        return pd.DataFrame(columns, pd.RangeIndex(len(stints), name="stint"))
    return pd.DataFrame(columns | {"p_home_win": 1 - distribution.cdf(0)}, stints.games.index)


def observed(stints: Stints, by: str) -> np.ndarray:
    """The margins that `predict` forecasts."""
    return np.bincount(stints.game, stints.margin) if by == "game" else stints.target


def predictive(result: Result, stints: Stints, by: str) -> StudentT:
    require_choice("by", by, UNITS)
    require_stints(stints)
    with one_thread_pool():
        mean, variance = expected_margins(result, stints, by)
        if by == "game":
            noise, df = _game_noise(result)
            return StudentT(mean, variance + noise * stints.game_weight, df)
        noise, df = _stint_noise(result)
        return StudentT(mean, variance + noise / stints.weight, df)


def _recent(result: Result) -> Stints:
    games = len(result.stints.games)
    return result.stints.take_games(np.arange(games) >= games - RECENT_GAMES)


def _stint_noise(result: Result) -> tuple[float, float]:
    """The variance of a one-possession stint's margin per 100, and its degrees of freedom."""
    season, layout = result.season(result.number(None)), result.layout
    noise, df = season.noise_variance * season.mean_weight, season.df
    if result.has_draws and "nu" in result.idata["posterior"]:
        df = max(float(result.flat("nu").mean()), 2.1)
        noise *= df / (df - 2)
    if layout.offense_defense or any(covariate.outcome for covariate in layout.covariates):
        # σ is what remains given things that a forecast cannot know, so measure without them.
        stints = _recent(result)
        error = stints.target - expected_margins(result, stints, "stint")[0]
        noise = float(np.mean(stints.weight * error**2))
    return noise, df


def _game_noise(result: Result) -> tuple[float, float]:
    """The variance that each possession adds to a game's margin, and its degrees of freedom.

    Stints of a game are negatively correlated, so this is learned from whole training games. A
    game with leverage h and variance V in its fitted margin would, left out, have missed by
    e / (1 − h), and V / (1 − h) of that miss's variance is the ratings' and not the noise's.
    """
    season, stints = result.season(result.number(None)), _recent(result)
    fitted, variance = expected_margins(result, stints, "game")
    possessions = stints.game_weight
    independent = len(result.layout.sides) * season.noise_variance * season.mean_weight / 100**2
    rest = 1 - np.minimum(variance / (independent * possessions), 0.95)
    squares = np.sum((observed(stints, "game") - fitted) ** 2 - variance * rest)
    exposure, prior = possessions @ rest**2, PRIOR_GAMES * possessions.mean()
    noise = (max(squares, 0) + prior * independent) / (exposure + prior)
    return float(noise), float(rest.sum()) + PRIOR_GAMES
