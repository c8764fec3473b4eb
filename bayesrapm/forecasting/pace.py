"""The possessions and minutes that a game is expected to have."""

import math
from itertools import pairwise

import numpy as np

from bayesrapm.data.calendar import OFF_SEASON
from bayesrapm.data.fading import FadedSums, day_numbers
from bayesrapm.data.stints import Stints
from bayesrapm.errors import require_positive
from bayesrapm.forecasting.calendar import Calendar

LEAGUE_PACE_HALF_LIFE = 20  # days
# Seasons open faster than they end. So a season's first games are padded with the last season's
# first, which count as this many at the start and as none after this share of the season.
OPENING_PADDING, OPENING = 10, 0.1
TEAM_PACE_HALF_LIFE, TEAM_PACE_PADDING = 13.5, 5  # games
# Stands in until a league has played its first day.
FIRST_PACE = 100.0
# A tenth of a league's games have more possessions than this only if they last 48 minutes.
_LONG_GAME = 92


def game_length(played: Stints, given: float | None) -> float:
    """In minutes: as given, or 48 as in the NBA, or 40 as in the WNBA and college."""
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
    league = FadedSums(0 * days, days, _counted(pace), LEAGUE_PACE_HALF_LIFE)
    padding = _opening_padding(pace, days)

    def league_pace(day: np.ndarray) -> np.ndarray:
        recent = league.before(0 * day, calendar.morning_after(day))
        total, games = (recent + padding[np.searchsorted(days, day)]).T
        return np.divide(total, games, out=np.full(len(day), FIRST_PACE), where=games > 0)

    # A team's style fades by the game and not by the day, so that it outlasts the summer.
    excess = np.where(days > days.min(), pace - league_pace(days), 0)[calendar.side // 2]
    teams = FadedSums(calendar.team, np.arange(len(excess)), _counted(excess), TEAM_PACE_HALF_LIFE)
    total, games = teams.before(team, calendar.before(team, day.repeat(2))).T
    return league_pace(day) + (total / (games + TEAM_PACE_PADDING)).reshape(-1, 2).sum(1)


def _opening_padding(pace: np.ndarray, days: np.ndarray) -> np.ndarray:
    """The possessions and the games to add, once each number of games has been played."""
    padding = np.zeros((len(days) + 1, 2))
    starts = np.flatnonzero(np.diff(days, prepend=-np.inf) >= OFF_SEASON)
    for earlier, start in pairwise(starts):
        length = math.ceil(OPENING * (start - earlier))
        weight = OPENING_PADDING * np.linspace(1, 0, length, endpoint=False)[: len(days) - start]
        usual = pace[earlier : earlier + length].mean()
        padding[start + 1 : start + 1 + length] = np.outer(weight, [usual, 1])
    return padding


def _counted(values: np.ndarray) -> np.ndarray:
    return np.column_stack([values, np.ones(len(values))])
