"""The possessions that a game is expected to have."""

import numpy as np

from bayesrapm.data.fading import FadedSums, day_numbers
from bayesrapm.data.stints import Stints
from bayesrapm.forecasting.calendar import Calendar

LEAGUE_PACE_HALF_LIFE = 20  # days
TEAM_PACE_HALF_LIFE, TEAM_PADDING = 13.5, 5  # games
# Stands in until a league has played its first day.
FIRST_PACE = 100.0


def expected_pace(
    played: Stints, calendar: Calendar, team: np.ndarray, day: np.ndarray
) -> np.ndarray:
    """The league's recent pace before each `day`, plus how far each team's has been from it.

    `team` has a position in the calendar's teams for each side.
    """
    pace, days = played.game_weight, day_numbers(played.games["date"])
    league = FadedSums(0 * days, days, _counted(pace), LEAGUE_PACE_HALF_LIFE)

    def league_pace(day: np.ndarray) -> np.ndarray:
        total, games = league.before(0 * day, calendar.morning_after(day)).T
        return np.divide(total, games, out=np.full(len(day), FIRST_PACE), where=games > 0)

    # A team's style fades by the game and not by the day, so that it outlasts the summer.
    excess = np.where(days > days.min(), pace - league_pace(days), 0)[calendar.side // 2]
    teams = FadedSums(calendar.team, np.arange(len(excess)), _counted(excess), TEAM_PACE_HALF_LIFE)
    total, games = teams.before(team, calendar.before(team, day.repeat(2))).T
    return league_pace(day) + (total / (games + TEAM_PADDING)).reshape(-1, 2).sum(1)


def _counted(values: np.ndarray) -> np.ndarray:
    return np.column_stack([values, np.ones(len(values))])
