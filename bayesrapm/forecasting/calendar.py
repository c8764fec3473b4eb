"""Each team's games in order."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.fading import DAYS, day_numbers
from bayesrapm.data.games import TEAMS, start_year
from bayesrapm.errors import InputError
from bayesrapm.results.margins import years_by_date

_REMEDY = "Add what is missing, or read the stints with schedule=."


@dataclass(frozen=True)
class Calendar:
    """Both sides of some games, sorted by team and then by day.

    Sides are numbered 2g for the home team of game g, and 2g + 1 for its visitors.
    """

    teams: pd.Index
    side: np.ndarray
    team: np.ndarray
    day: np.ndarray

    @classmethod
    def of(cls, games: pd.DataFrame) -> Self:
        team, teams = pd.factorize(pd.concat(_team_columns(games), ignore_index=True))
        team, day = team.reshape(2, -1).T.ravel(), game_days(games).repeat(2)
        side = np.argsort(team * DAYS + day, kind="stable")
        side = side[team[side] >= 0]
        return cls(teams, side, team[side], day[side])

    def before(self, team: np.ndarray, day: np.ndarray | int) -> np.ndarray:
        """For positions in `teams`, where their games before each day end."""
        return np.searchsorted(self.team * DAYS + self.day, team * DAYS + day)

    def morning_after(self, day: np.ndarray) -> np.ndarray:
        """The day after the league's last game before each day, or the day itself if none."""
        days = np.unique(self.day)
        last = np.searchsorted(days, day) - 1
        return np.where(last >= 0, days[last] + 1, day)


def teams_by_side(games: pd.DataFrame) -> np.ndarray:
    return np.column_stack([column.to_numpy(object) for column in _team_columns(games)]).ravel()


def teams_of(games: pd.DataFrame) -> list[str]:
    return pd.concat(_team_columns(games), ignore_index=True).unique().dropna().tolist()


def _team_columns(games: pd.DataFrame) -> list[pd.Series]:
    if not set(TEAMS) <= set(games):
        raise InputError(f"This needs stints with the columns home_team and away_team. {_REMEDY}")
    return [games[name] for name in TEAMS]


def game_days(games: pd.DataFrame) -> np.ndarray:
    if "date" not in games:
        raise InputError(f"This needs stints with a date column. {_REMEDY}")
    return day_numbers(games["date"])


def season_names(games: pd.DataFrame, played: pd.DataFrame) -> np.ndarray:
    """The year in which each game's season starts, as text; or its label, if that has no year."""
    if "season" in games:
        return season_keys(games["season"])
    years, which = np.unique(years_by_date(games, played), return_inverse=True)
    labels = played.drop_duplicates("year").set_index("year")["season"] if "year" in played else {}
    return season_keys(pd.Index([labels.get(year, str(year)) for year in years]))[which]


def season_keys(labels: pd.Series | pd.Index) -> np.ndarray:
    codes, distinct = pd.factorize(labels)
    return np.array([str(start_year(each) or each) for each in distinct], object)[codes]


def in_latest_season(games: pd.DataFrame, played: pd.DataFrame) -> np.ndarray:
    """Whether each game is in the last season of those played."""
    if "season" not in played:
        games = games[["date"]]
    return season_names(games, played) == season_names(played[-1:], played)[0]
