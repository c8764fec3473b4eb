"""Each team's calendar of games, and the possessions and length expected of its next ones."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import KEY_STRIDE, FadedSums
from bayesrapm.data.games import OFF_SEASON, day_numbers, game_days, number_teams
from bayesrapm.data.stints import Stints
from bayesrapm.errors import require_positive

LEAGUE_PACE_HALF_LIFE = 20  # days
# Seasons open faster than they end. So a season's first games are padded with the last season's
# first, which count as this many at the start and as none after this share of the season.
OPENING_PADDING, OPENING = 10, 0.1
TEAM_PACE_HALF_LIFE, TEAM_PACE_PADDING = 13.5, 5  # games
# Stands in until a league has played its first day.
FIRST_PACE = 100.0
# A tenth of a league's games have more possessions than this only if they last 48 minutes.
_LONG_GAME = 92


class Calendar:
    """Both sides of some games, sorted by `team`, a position in `teams`, and then by `day`.

    `side` is 2g for the home team of game g, and 2g + 1 for the away team.
    """

    def __init__(self, games: pd.DataFrame) -> None:
        team, self.teams = number_teams(games)
        team = team.ravel()
        day = game_days(games).repeat(2)
        order = np.argsort(team * KEY_STRIDE + day, kind="stable")
        self.side = order[team[order] >= 0]
        self.team = team[self.side]
        self.day = day[self.side]

    def position(self, team: np.ndarray, day: np.ndarray | int) -> np.ndarray:
        """The position just after each team's last game before each day."""
        return np.searchsorted(self.team * KEY_STRIDE + self.day, team * KEY_STRIDE + day)

    def morning_after(self, day: np.ndarray) -> np.ndarray:
        """The day after the league's last game before each day, or the day itself if none."""
        days = np.unique(self.day)
        last = np.searchsorted(days, day) - 1
        return np.where(last >= 0, days[last] + 1, day)


def game_length(played: Stints, given: float | None) -> float:
    """A game's minutes: as given, or 48 as in the NBA, or 40 as in the WNBA and college."""
    if given is None:
        return 48.0 if np.quantile(played.game_weight, 0.9) > _LONG_GAME else 40.0
    require_positive("game_minutes", given)
    return given


def expected_pace(
    played: Stints, calendar: Calendar, team: np.ndarray, day: np.ndarray
) -> np.ndarray:
    """The league's recent pace before each `day`, plus how far each team's has been from it.

    `team` has a position in the calendar's teams for each side.
    """
    pace, days = played.game_weight, day_numbers(played.games["date"])
    league = FadedSums(np.zeros_like(days), days, _with_ones(pace), LEAGUE_PACE_HALF_LIFE)
    padding = _opening_padding(pace, days)

    def league_pace(day: np.ndarray) -> np.ndarray:
        recent = league.before(np.zeros_like(day), calendar.morning_after(day))
        total, games = (recent + padding[np.searchsorted(days, day)]).T
        return np.divide(total, games, out=np.full(len(day), FIRST_PACE), where=games > 0)

    # A team's style fades by the game and not by the day, so that it outlasts the summer.
    excess = np.where(days > days.min(), pace - league_pace(days), 0)[calendar.side // 2]
    clock = np.arange(len(excess))
    teams = FadedSums(calendar.team, clock, _with_ones(excess), TEAM_PACE_HALF_LIFE)
    total, games = teams.before(team, calendar.position(team, day.repeat(2))).T
    return league_pace(day) + (total / (games + TEAM_PACE_PADDING)).reshape(-1, 2).sum(1)


def _opening_padding(pace: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Row n has the possessions and games that pad the league's sums after its first n games."""
    padding = np.zeros((len(days) + 1, 2))
    starts = np.flatnonzero(np.diff(days, prepend=-np.inf) >= OFF_SEASON)
    for earlier, start in pairwise(starts):
        length = math.ceil(OPENING * (start - earlier))
        weight = OPENING_PADDING * np.linspace(1, 0, length, endpoint=False)[: len(days) - start]
        usual = pace[earlier : earlier + length].mean()
        padding[start + 1 : start + 1 + length] = np.outer(weight, [usual, 1])
    return padding


def _with_ones(values: np.ndarray) -> np.ndarray:
    return np.column_stack([values, np.ones(len(values))])
