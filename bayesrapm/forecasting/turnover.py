"""The doubt that injuries and roster changes add to a team's strength, from past seasons."""

import numpy as np
import pandas as pd

from bayesrapm.data.games import teams_by_side
from bayesrapm.forecasting.expected import Outlook
from bayesrapm.forecasting.known import known_rosters
from bayesrapm.forecasting.scoreboard import scoreboard_share
from bayesrapm.forecasting.shares import SEASON
from bayesrapm.results.projection import nearest_season
from bayesrapm.results.read import Result
from bayesrapm.results.summaries import season_table

PAST_SEASONS = 4
# Whoever first played for a team within this much of a season counts as on its opening roster.
OPENING = 0.15
# What is assumed without past seasons, in points per 100, and how many teams' records it is worth.
USUAL_TURNOVER_SD, USUAL_TEAMS = 1.0, 5


def turnover_sd(result: Result, elapsed: float, has_rosters: bool) -> float:
    """The sd of the change in a team's strength that comes of who ends up playing.

    Each recent season is stopped with the same share `elapsed`, and the minutes then expected are
    set against those that followed, both at that season's ratings.
    """
    actual = _rest_of_seasons(result, elapsed)
    changes = _changes(result, actual, has_rosters and not elapsed) if len(actual) else np.empty(0)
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


def _changes(result: Result, actual: pd.DataFrame, from_opening: bool) -> np.ndarray:
    """For each team and year, its strength as it played less that expected, against the league."""
    played, firsts = result.stints, actual.drop_duplicates(["year", "team"]).drop_duplicates("game")
    games, year = played.games.iloc[firsts["game"]], firsts["year"].to_numpy()
    rosters = None
    if from_opening:
        opening = actual[actual["along"] < OPENING].drop_duplicates(["year", "player_id"])
        seasons = played.games["season"].array[opening["game"]]
        rosters = opening[["team", "player_id"]].dropna().assign(season=seasons)
    mornings = games["date"].groupby(year).transform("min").to_numpy()
    known = known_rosters(rosters, games, played)
    outlook = Outlook(result.appearances, games, known, played, (), mornings, recency=SEASON)
    expected = outlook.shares()
    side = expected["side"].to_numpy()
    expected = expected.assign(year=year[side // 2], team=teams_by_side(games)[side])

    ratings = {each: _ratings(result, each) for each in np.unique(year)}

    def strength(table: pd.DataFrame) -> pd.Series:
        rating = table.groupby("year")["player_id"].transform(
            lambda ids: ids.map(ratings[ids.name])
        )
        table = table.assign(points=table["share"] * rating.fillna(0))
        sums = table.groupby(["year", "team"])[["points", "share"]].sum()
        return played.lineups.shape[2] * sums["points"] / sums["share"]

    change = (strength(actual) - strength(expected)).dropna()
    return (change - change.groupby("year").transform("mean")).to_numpy()


def _ratings(result: Result, year: int) -> pd.Series:
    """That season's, or for a player who missed it the season before's."""
    numbers = range(nearest_season(result, year) + 1)[-2:]
    ratings = pd.concat(season_table(result, number, 0.9)["mean"] for number in numbers)
    return ratings[~ratings.index.duplicated("last")]
