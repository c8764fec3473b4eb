"""Each team's games in order."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.fading import DAYS, day_numbers
from bayesrapm.data.games import TEAMS
from bayesrapm.errors import InputError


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
        team, teams = pd.factorize(teams_by_side(games))
        day = day_numbers(games["date"]).repeat(2)
        side = np.lexsort([day, team])
        side = side[team[side] >= 0]
        return cls(pd.Index(teams), side, team[side], day[side])

    def before(self, team: np.ndarray, day: np.ndarray | int) -> np.ndarray:
        """For positions in `teams`, where their games before each day end."""
        return np.searchsorted(self.team * DAYS + self.day, team * DAYS + day)

    def morning_after(self, day: np.ndarray) -> np.ndarray:
        """The day after the league's last game before each day, or the day itself if none."""
        days = np.unique(self.day)
        last = np.searchsorted(days, day) - 1
        return np.where(last >= 0, days[last] + 1, day)


def teams_by_side(games: pd.DataFrame) -> np.ndarray:
    require_teams(games)
    return games[list(TEAMS)].to_numpy(object).ravel()


def require_teams(games: pd.DataFrame) -> None:
    if missing := [name for name in ("date", *TEAMS) if name not in games]:
        raise InputError(
            "Working from rosters needs stints with the columns date, home_team and away_team; "
            f"these have no {missing[0]}. Add it, or read them with schedule=."
        )
