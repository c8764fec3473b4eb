"""Simulating the rest of a season, with the doubt in ratings and in who will end up playing."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import pinvh

from bayesrapm.analysis.predict import result_game_noise, years_of
from bayesrapm.analysis.projection import project, projected_marginals
from bayesrapm.analysis.ratings import season_table
from bayesrapm.data.games import teams_by_side
from bayesrapm.data.league import League
from bayesrapm.exact.gaussian import normal_rows
from bayesrapm.exact.linalg import row_variances
from bayesrapm.forecasting.belief import scoreboard_share
from bayesrapm.forecasting.minutes import SEASON, Outlook
from bayesrapm.forecasting.resolve import Resolver
from bayesrapm.results.result import Result

# Log-odds of playing time for each point of rating. Teams' records follow their best players more
# closely than past minutes suggest, since over a season weak players are benched or replaced.
MERIT = 0.4
_GAMES_AT_ONCE = 64  # so that their margins stay in the cache
# Turnover, the change that injuries and moves make to a team, is measured over this many seasons.
PAST_SEASONS = 4
# What is assumed without past seasons, in points per 100, and how many teams' records it is worth.
USUAL_TURNOVER_SD, USUAL_TEAMS = 1.0, 5
# Whoever first played for a team within this much of a season counts as on its opening roster.
OPENING_ROSTER = 0.15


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
    context, merit = result.context_in(year), MERIT * scoreboard_share(result)
    stints = replace(outlook, recency=SEASON).stints(
        lambda ids: merit * projected_marginals(result, ids, context)["rating"].mean
    )
    margins = result.model.margins(stints, context)
    projected = project(result, margins.index, context)
    matrix = margins.matrix(projected.mean)

    signed = (_home_less_away(games)[1].T * (stints.game_weight[:, None] / 100)).tocsr()
    fitting, sums = pinvh((signed.T @ signed).toarray(), rtol=1e-10), (signed.T @ matrix).tocsr()
    errors = fitting @ projected.covariance(sums) @ fitting
    rest = (projected.variances(matrix) - row_variances(signed, errors)).clip(0)
    noise_sd = np.sqrt(result_game_noise(result)[0] * stints.game_weight + rest)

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
    """Wins by (team, draw), from whether the home side won by (game, draw)."""
    teams, signs = _home_less_away(games)
    return pd.DataFrame(signs @ home_won + (signs < 0).sum(1)[:, None], teams)


def _home_less_away(games: pd.DataFrame) -> tuple[pd.Index, sparse.csr_array]:
    """The teams, and by (team, game): 1 at home, -1 away, and otherwise 0."""
    team, teams = pd.factorize(teams_by_side(games), sort=True)
    signs = np.tile(np.array([1, -1], np.int16), len(games))
    game = np.arange(len(team)) // 2
    return pd.Index(teams, name="team"), sparse.csr_array((signs, (team, game)))


def turnover_sd(result: Result, elapsed: float, has_rosters: bool) -> float:
    """The sd of the change in a team's strength that comes of who ends up playing.

    Each recent season is stopped with the same share `elapsed`, and the minutes then expected are
    set against those that followed, both at that season's ratings.
    """
    actual = _rest_of_seasons(result, elapsed)
    from_opening = has_rosters and not elapsed
    changes = _strength_changes(result, actual, from_opening) if len(actual) else np.empty(0)
    squares = scoreboard_share(result) ** 2 * changes @ changes + USUAL_TEAMS * USUAL_TURNOVER_SD**2
    return float(np.sqrt(squares / (len(changes) + USUAL_TEAMS)))


def _rest_of_seasons(result: Result, elapsed: float) -> pd.DataFrame:
    """The appearances of recent finished seasons from `elapsed` on."""
    games, past = result.stints.games, result.appearances
    year = games.get("year", pd.Series(0, games.index))
    along = (year.groupby(year).cumcount() / year.map(year.value_counts())).to_numpy()
    finished = np.unique(year)[: -1 if elapsed else None][-PAST_SEASONS:]
    rest = year.isin(finished) & (along >= elapsed)
    # With no earlier day, nothing was expected.
    rest &= games["date"].where(rest).groupby(year).transform("min") > games["date"].min()
    rows = np.flatnonzero(rest.to_numpy()[past.game])
    game, teams = past.game[rows], pd.Categorical(teams_by_side(games))
    return pd.DataFrame(
        {
            "game": game,
            "year": year.to_numpy()[game],
            "along": along[game],
            "team": teams[2 * game + past.side[rows]],
            "player_id": past.player_ids[past.player[rows]],
            "share": past.share[rows],
        }
    )


def _strength_changes(result: Result, actual: pd.DataFrame, from_opening: bool) -> np.ndarray:
    """For each team and year, its strength as it played less that expected, against the league.

    The expected players are the opening roster if `from_opening`, and otherwise the recent ones.
    """
    played = result.stints
    firsts = actual.drop_duplicates(["year", "team"]).drop_duplicates("game")
    games, year = played.games.iloc[firsts["game"]], firsts["year"].to_numpy()
    opening = None
    if from_opening:
        opening = actual[actual["along"] < OPENING_ROSTER].drop_duplicates(["year", "player_id"])
        seasons = played.games["season"].array[opening["game"]]
        opening = opening[["team", "player_id"]].dropna().assign(season=seasons)
    mornings = games["date"].groupby(year).transform("min").to_numpy()
    rosters = Resolver(League(played), opening).rosters(games)
    outlook = Outlook(result.appearances, games, rosters, played, mornings=mornings, recency=SEASON)
    expected = outlook.shares()
    side = expected["side"].to_numpy()
    expected = expected.assign(year=year[side // 2], team=teams_by_side(games)[side])

    ratings = {each: _season_ratings(result, each) for each in np.unique(year)}

    def strength(table: pd.DataFrame) -> pd.Series:
        rating = table.groupby("year")["player_id"].transform(
            lambda ids: ids.map(ratings[ids.name])
        )
        table = table.assign(points=table["share"] * rating.fillna(0))
        sums = table.groupby(["year", "team"])[["points", "share"]].sum()
        return played.lineups.shape[2] * sums["points"] / sums["share"]

    change = (strength(actual) - strength(expected)).dropna()
    return (change - change.groupby("year").transform("mean")).to_numpy()


def _season_ratings(result: Result, year: int) -> pd.Series:
    """Each player's rating in that season, or if they missed it, in the season before."""
    numbers = range(result.nearest_season(year) + 1)[-2:]
    ratings = pd.concat(season_table(result, number, 0.9)["mean"] for number in numbers)
    return ratings[~ratings.index.duplicated("last")]
