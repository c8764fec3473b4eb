"""Each team's games in order."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.fading import DAYS
from bayesrapm.data.games import game_days, team_columns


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
        team, teams = pd.factorize(pd.concat(team_columns(games), ignore_index=True))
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
