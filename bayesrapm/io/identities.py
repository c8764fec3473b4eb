"""Ids that are not one person: a 0 that pads short lineups, and namesakes on different teams."""

from itertools import pairwise

import numpy as np
import pandas as pd

from bayesrapm.data.games import TEAMS
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, warn

PLACEHOLDERS = ["0", "-1"]
NAMESAKES_SHOWN = 3
# Beyond this share of the players, teams are picked afresh and say nothing about who is who.
MAX_NAMESAKES = 0.2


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


def warn_of_namesakes(stints: Stints) -> None:
    """Warn of an id that plays for two teams in a day, or goes back and forth between them."""
    if not stints.has_games or not set(TEAMS) <= set(stints.games.columns):
        return
    played = _games_of_movers(stints)
    if played.empty:
        return
    career = played.groupby(["player", "season"])
    spells = (played["team"] != career["team"].shift()).groupby(
        [played["player"], played["season"]]
    )
    # A player may be traded and come back once.
    returns = spells.transform("sum") - career["team"].transform("nunique")
    at_once = played.groupby(["player", "day"])["team"].transform("nunique") > 1
    teams = played[(returns > 2) | at_once].groupby("player")["name"].unique()
    if 0 < len(teams) <= MAX_NAMESAKES * len(stints.player_ids):
        listed = "; ".join(
            f"{stints.player_ids[player]} ({' and '.join(names[:3])})"
            for player, names in teams.head(NAMESAKES_SHOWN).items()
        )
        more = f"; and {len(teams) - NAMESAKES_SHOWN} more" if len(teams) > NAMESAKES_SHOWN else ""
        warn(
            f"These ids play for different teams at the same time, and are each rated as one "
            f"player: {listed}{more}. If they are namesakes, give each an id of their own.",
            DataWarning,
        )


def _games_of_movers(stints: Stints) -> pd.DataFrame:
    """A row per game and side of each player who has more than one team, in time order."""
    games = stints.games
    team, names = pd.factorize(games[list(TEAMS)].to_numpy().ravel())
    side = (2 * stints.game[:, None] + np.arange(2)).repeat(stints.lineups.shape[2])
    seen = pd.unique(side * len(stints.player_ids) + stints.lineups.ravel())
    side, player = np.divmod(
        seen[team[seen // len(stints.player_ids)] >= 0], len(stints.player_ids)
    )
    last_team = np.empty(len(stints.player_ids), team.dtype)
    last_team[player] = team[side]
    moves = np.isin(player, player[last_team[player] != team[side]])
    side, player = side[moves], player[moves]
    order = np.arange(len(games))
    return pd.DataFrame(
        {
            "player": player,
            "team": team[side],
            "name": names[team[side]],
            "season": np.asarray(games.get("year", 0 * order))[side // 2],
            "day": np.asarray(games.get("date", order))[side // 2],
        }
    )
