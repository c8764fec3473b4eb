"""Simulating the games of a season, all from the same strengths."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.forecasting.calendar import teams_by_side
from bayesrapm.forecasting.expected import Outlook
from bayesrapm.forecasting.scoreboard import scoreboard_share
from bayesrapm.forecasting.shares import SEASON
from bayesrapm.model.index import summing
from bayesrapm.results.margins import years_of
from bayesrapm.results.predict import game_noise
from bayesrapm.results.projection import project, project_ratings, records_for
from bayesrapm.results.read import Result

# Log-odds of playing time for each point of rating. Teams' records follow their best players more
# closely than past minutes suggest, since over a season weak players are benched or replaced.
MERIT = 0.4


def home_wins(
    result: Result, outlook: Outlook, turnover_sd: float, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Whether the home side wins, by (game, draw).

    margin = the game's forecast at a draw of every coefficient + each team's turnover + noise
    """
    games = outlook.games
    year = int(years_of(result, games)[0])
    records, merit = records_for(result, year), MERIT * scoreboard_share(result)
    stints = replace(outlook, horizon=SEASON).stints(
        lambda ids: merit * project_ratings(result, ids, records)["rating"][0]
    )
    margins = result.model.margins(stints, records)
    belief = project(result, margins.index, records)
    mean, covariance, possessions = belief.mean, belief.covariance, stints.game_weight
    matrix = summing(stints.game, stints.weight / 100) @ margins.matrix(mean)

    # A league average that is held at zero leaves the covariance singular.
    root = np.linalg.cholesky(covariance + np.diag(1e-8 * np.diag(covariance) + 1e-12))
    turnover = turnover_sd * possessions[:, None] / 100 * _home_less_away(games).to_numpy().T
    loadings = np.hstack([matrix @ root, turnover]).astype(np.float32)
    margin = rng.standard_normal((len(games), draws), np.float32)
    margin *= np.sqrt(game_noise(result)[0] * possessions)[:, None]
    margin += loadings @ rng.standard_normal((loadings.shape[1], draws), np.float32)
    return margin > -(matrix @ mean)[:, None]


def wins_by_team(games: pd.DataFrame, home_won: np.ndarray) -> pd.DataFrame:
    """By (team, draw), from whether the home side won by (game, draw)."""
    signs = _home_less_away(games)
    return (signs @ home_won.astype(np.float32)).add((signs < 0).sum(axis=1), axis=0)


def _home_less_away(games: pd.DataFrame) -> pd.DataFrame:
    """By (team, game): 1 at home, -1 away, and otherwise 0."""
    team, teams = pd.factorize(teams_by_side(games), sort=True)
    signs = np.zeros((len(teams), len(games)), np.float32)
    signs[team.reshape(-1, 2).T, np.arange(len(games))] = [[1], [-1]]
    return pd.DataFrame(signs, pd.Index(teams, name="team"))
