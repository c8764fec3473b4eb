"""Who is listed to play on each side of each game."""

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.fading import DAYS
from bayesrapm.data.games import game_keys
from bayesrapm.errors import InputError
from bayesrapm.forecasting.calendar import Calendar, season_keys, teams_by_side

RECENT_GAMES = 10


def applying(rosters: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """The rows of `read_rosters` that can apply to these games."""
    sides, by_game = _sides(games), rosters["game_id"].notna()
    in_season = rosters["season"].isna() | _keys(rosters, "season").isin(sides["season"])
    keep = _keys(rosters, "game_id").isin(sides["game_id"]).where(by_game, in_season)
    if len(rosters) and not keep.any():
        scope = "game_id" if rosters["game_id"].notna().any() else "season"
        ours = sides[scope][0]
        raise InputError(
            f"No row of the rosters applies to these games: its {scope} is like "
            f"{rosters[scope].dropna().iloc[-1]}, and theirs like {ours}."
        )
    return rosters[keep]


def listed(rosters: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """Columns side, player_id and minutes. A game's row overrules a season's, and that the rest."""
    sides = _sides(games)
    parts = [sides.merge(rows, on=["team", scope]) for scope, rows in _scoped(rosters).items()]
    always = rosters[rosters["game_id"].isna() & rosters["season"].isna()]
    table = pd.concat([*parts, sides.merge(always, on="team")])[["side", "player_id", "minutes"]]
    return table.drop_duplicates(["side", "player_id"])


def has_a_team(
    rosters: pd.DataFrame, games: pd.DataFrame, side: np.ndarray, ids: pd.Index
) -> np.ndarray:
    """Whether the rosters place each player with some team, at the time of that side's game."""
    found = ids.isin(rosters["player_id"][rosters["game_id"].isna() & rosters["season"].isna()])
    sides = _sides(games)
    for scope, rows in _scoped(rosters).items():
        asked = pd.MultiIndex.from_arrays([sides[scope].array[side], ids])
        found |= asked.isin(pd.MultiIndex.from_frame(rows[[scope, "player_id"]]))
    return found


def recent_players(
    past: Appearances, calendar: Calendar, team: np.ndarray, day: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Those whose last game before each `day` was one of that team's latest.

    Returns positions in `team`, and in the appearances' player_ids.
    """
    first, end = calendar.before(team, -DAYS // 2), calendar.before(team, day)
    asked, place = _ranges(first.clip(end - RECENT_GAMES), end)
    game, side = np.divmod(calendar.side[place], 2)
    which, row = _ranges(*past.game.searchsorted(np.array([game, game + 1])))
    own = past.side[row] == side[which]
    asked, row = asked[which[own]], row[own]
    last = past.day[row] == past.last_day(past.player[row], day[asked])
    return asked[last], past.player[row[last]]


def _ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number of every range, after the range's position."""
    lengths = ends - starts
    which = np.arange(len(starts)).repeat(lengths)
    return which, np.arange(len(which)) + (ends - np.cumsum(lengths))[which]


def _scoped(rosters: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows that apply to one game, and those that apply to one season, with their keys."""
    by_game = rosters["game_id"].notna()
    scopes = {"game_id": rosters[by_game], "season": rosters[~by_game & rosters["season"].notna()]}
    return {name: rows.assign(**{name: _keys(rows, name)}) for name, rows in scopes.items()}


def _sides(games: pd.DataFrame) -> pd.DataFrame:
    table = games.reset_index()[["game_id", "season"]]
    keys = {scope: _keys(table, scope).array.repeat(2) for scope in table}
    return pd.DataFrame({"side": np.arange(2 * len(games)), "team": teams_by_side(games)} | keys)


def _keys(table: pd.DataFrame, scope: str) -> pd.Series:
    """Game ids without leading zeros, and seasons by their year however it is written."""
    if scope == "season":
        return pd.Series(season_keys(table[scope]), table.index, "str")
    codes, ids = pd.factorize(table[scope])
    return pd.Series(game_keys(ids).array.take(codes, allow_fill=True), table.index)
