"""Ids that are not one person: a 0 that pads short lineups, and namesakes on different teams."""

from itertools import pairwise

import numpy as np
import pandas as pd

from bayesrapm.data.games import TEAMS
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, warn

PLACEHOLDERS = ["0", "-1"]
NAMESAKES_SHOWN = 3
ROWS_OF_A_GAME = 5
MOST_ARRIVALS = 2  # at one team in a season, as on short contracts
# If more of the players change teams, those are picked afresh and say nothing of who is who.
MAX_MOVERS = 0.6


def padded_rows(rows: Stints) -> np.ndarray:
    """The rows in which 0 or -1 stands for nobody. One who stays with a team is a player."""
    ids, padded = rows.player_ids, np.zeros(len(rows), dtype=bool)
    for player in np.flatnonzero(ids.isin(pd.Index(PLACEHOLDERS).astype(ids.dtype))):
        times = (rows.lineups == player).sum(axis=2)
        row, side = np.nonzero(times)
        twice = np.sum(times.sum(axis=1) > 1) > 0.1 * len(row) and len(row) > 1
        when = rows.game[row] if rows.has_games else row
        if twice or _keeps_changing_teams(rows.lineups[row, side], when):
            padded[row] = True
    return padded


def _keeps_changing_teams(lineups: np.ndarray, game: np.ndarray) -> bool:
    """Whether one player mostly starts a game with none of the last game's teammates."""
    if lineups.shape[1] == 1 or not len(lineups):
        return False
    order = game.argsort(kind="stable")
    games = np.split(lineups[order], np.flatnonzero(np.diff(game[order])) + 1)
    strangers = [np.isin(now[0], before).sum() == 1 for before, now in pairwise(games)]
    return sum(strangers) > len(strangers) / 2


def warn_of_namesakes(stints: Stints, scheduled: bool = False) -> None:
    """Warn of an id that plays for two teams in a day, or goes back and forth between them.

    If most do, and the teams are `scheduled` by another table, that table is probably out of step.
    """
    if not stints.has_games or not set(TEAMS) <= set(stints.games.columns):
        return
    if "date" not in stints.games and stints.lead is None:  # so the order may not be time's
        return
    team, names = pd.factorize(pd.concat([stints.games[name] for name in TEAMS]))
    order = np.arange(len(stints.games))
    seasons = pd.factorize(np.asarray(stints.games.get("year", 0 * order)))[0]
    player, game, team = _appearances_of_movers(stints, team.reshape(2, -1).T, seasons)
    season = seasons[game]
    day = np.asarray(stints.games.get("date", order))[game]
    moves = (np.diff(player) == 0) & (np.diff(season) == 0) & (np.diff(team) != 0)
    at_once = player[1:][moves & (day[1:] == day[:-1])]
    moved = np.column_stack([player, season, team])[1:][moves]
    arrivals, times = np.unique(moved, axis=0, return_counts=True)
    namesakes = np.union1d(at_once, arrivals[times > MOST_ARRIVALS, 0])
    if len(np.unique(player)) > MAX_MOVERS * len(stints.player_ids):
        if scheduled:
            warn(
                "The lineups contradict the schedule's teams: most players change teams, such as "
                f"{stints.player_ids[player[0]]}. Check that its game ids are those of the stints.",
                DataWarning,
            )
    elif len(namesakes):
        listed = [
            f"{stints.player_ids[one]} ({' and '.join(names[pd.unique(team[player == one])[:3]])})"
            for one in namesakes[:NAMESAKES_SHOWN]
        ]
        more = f" and {len(namesakes) - len(listed)} more" if len(namesakes) > len(listed) else ""
        warn(
            "These ids play for different teams at the same time, and are each rated as one "
            f"player: {', '.join(listed)}{more}. Give namesakes ids of their own.",
            DataWarning,
        )


def _appearances_of_movers(
    stints: Stints, team: np.ndarray, season: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Player, game and team, by player and then in time, in seasons with several teams."""
    # A few rows of each game show nearly everyone who played in it.
    step = max(len(stints) // (ROWS_OF_A_GAME * len(stints.games)), 1)
    lineups, game, count = stints.lineups[::step], stints.game[::step], len(stints.player_ids)
    who = (lineups.reshape(len(game), -1) + count * season[game, None]).ravel()
    teams = team.astype(np.int32)[game].repeat(lineups.shape[2])
    last_team = np.empty(count * (season.max() + 1), np.int32)
    last_team[who] = teams
    moves = np.zeros(len(last_team), dtype=bool)
    moves[who[last_team[who] != teams]] = True
    cell = np.flatnonzero(moves[who] & (teams >= 0))
    cell = cell[(who[cell] % count).astype(np.min_scalar_type(count)).argsort(kind="stable")]
    return who[cell] % count, game[cell // lineups[0].size], teams[cell]
