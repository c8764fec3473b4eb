"""From ratings to the points that a scoreboard shows, and from those to wins."""

import numpy as np
import pandas as pd

from bayesrapm.analysis.predict import game_noise, observed
from bayesrapm.data.calendar import in_regular_season
from bayesrapm.data.games import teams_by_side
from bayesrapm.exact.game_noise import RECENT_GAMES
from bayesrapm.model.covariates import surviving_share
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


def wins_per_point(result: Result, edge: np.ndarray | float = 0) -> np.ndarray:
    """What a point of margin adds to the chance of a win, for a team with this edge on the league.

    Its margins vary with the noise and with its opponents' strength. The league's margins have two
    teams' strengths in them, so the variance is halfway between the noise's and theirs.
    """
    margins = observed(result.stints, "game")[-RECENT_GAMES:]
    variance = (game_noise(result)[0] * usual_pace(result) + np.mean(margins**2)) / 2
    return np.exp(-np.square(edge) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


def usual_pace(result: Result) -> float:
    return float(result.stints.game_weight[-RECENT_GAMES:].mean())


def season_possessions(result: Result) -> float:
    """What a team plays in a whole regular season.

    The latest season may be unfinished, so the longer of the last two counts.
    """
    games = result.stints.games
    sides = pd.DataFrame(
        {
            "team": teams_by_side(games),
            "year": games["year"].to_numpy().repeat(2) if "year" in games else 0,
        }
    )
    if (regular := in_regular_season(games)).any():
        sides = sides[regular.repeat(2)]
    played = sides.groupby(["year", "team"]).size()
    # Weighted by games, so that a visitor from another league hardly counts.
    usual = (played**2).groupby("year").sum() / played.groupby("year").sum()
    return float(usual.iloc[-2:].max()) * usual_pace(result)
