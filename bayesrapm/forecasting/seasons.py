"""Simulating the games of a season, all from the same strengths."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import pinvh

from bayesrapm.data.games import teams_by_side
from bayesrapm.exact.linalg import row_variances
from bayesrapm.exact.normals import normal_rows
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
_GAMES_AT_ONCE = 64  # so that their margins stay in the cache


def home_wins(
    result: Result, outlook: Outlook, turnover_sd: float, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Whether the home side wins, by (game, draw).

        margin = the game's forecast + S (each team's error + its turnover) + noise

    S has each game's possessions, signed by side. The errors are the least-squares fit, by S, to
    the forecasts' own errors. That is exact while teams keep their rosters, and it always keeps the
    sum over a team's games. What it leaves of a game's variance joins the noise.
    """
    games = outlook.games
    year = int(years_of(result, games)[0])
    records, merit = records_for(result, year), MERIT * scoreboard_share(result)
    stints = replace(outlook, recency=SEASON).stints(
        lambda ids: merit * project_ratings(result, ids, records)["rating"][0]
    )
    margins = result.model.margins(stints, records)
    projected = project(result, margins.index, records)
    matrix = summing(stints.game, stints.weight / 100) @ margins.matrix(projected.mean)

    signed = (_home_less_away(games)[1].T * (stints.game_weight[:, None] / 100)).tocsr()
    fitting, sums = pinvh((signed.T @ signed).toarray(), rtol=1e-10), (signed.T @ matrix).tocsr()
    errors = projected.season.covariance(sums @ projected.loadings)
    errors += (sums * projected.noise @ sums.T).toarray()
    errors = fitting @ errors @ fitting
    rest = (projected.variances(matrix) - row_variances(signed, errors)).clip(0)
    noise_sd = np.sqrt(game_noise(result)[0] * stints.game_weight + rest)

    # As noise, the rest adds to each team's sum, which its error already accounts for.
    variances, axes = np.linalg.eigh(errors - fitting @ (signed.T * rest @ signed) @ fitting)
    root = (axes * np.sqrt(variances.clip(0) + turnover_sd**2) @ axes.T).astype(np.float32)
    # Each season is used again with all its luck reversed, which halves the random numbers.
    half = -(-draws // 2)
    strengths = root @ rng.standard_normal((len(root), half), np.float32)
    # In units of each game's noise, which is then standard normal.
    signed = (signed / noise_sd[:, None]).astype(np.float32).tocsr()
    needed = (-(matrix @ projected.mean) / noise_sd).astype(np.float32)[:, None]
    won = np.empty((len(games), 2 * half), bool)
    for start in range(0, len(games), _GAMES_AT_ONCE):
        some = slice(start, start + _GAMES_AT_ONCE)
        luck = signed[some] @ strengths
        luck += normal_rows(np.ones(len(luck)), half, rng)
        won[some, :half], won[some, half:] = luck > needed[some], luck < -needed[some]
    return won[:, :draws]


def wins_by_team(games: pd.DataFrame, home_won: np.ndarray) -> pd.DataFrame:
    """By (team, draw), from whether the home side won by (game, draw)."""
    teams, signs = _home_less_away(games)
    return pd.DataFrame(signs @ home_won + (signs < 0).sum(1)[:, None], teams)


def _home_less_away(games: pd.DataFrame) -> tuple[pd.Index, sparse.csr_array]:
    """The teams, and by (team, game): 1 at home, -1 away, and otherwise 0."""
    team, teams = pd.factorize(teams_by_side(games), sort=True)
    signs = np.tile(np.array([1, -1], np.int16), len(games))
    return pd.Index(teams, name="team"), sparse.csr_array(
        (signs, (team, np.arange(len(team)) // 2))
    )
