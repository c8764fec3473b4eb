"""The layouts of stint tables, and the lineups and counts that they hold."""

import re

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.columns import Vocabulary, require
from bayesrapm.data.stints import SIDES

VOCABULARY: Vocabulary = {
    "game_id": "game",
    "date": "gamedate",
    "season": "",
    "period": "",
    "seconds": "",
    "has_home": "",
    "home_team": "hometeamname",
    "away_team": "awayteamname",
    "home_#": "h#|homeplayer#(id)?",
    "away_#": "a#|awayplayer#(id)?",
    "home_possessions": "homeposs",
    "away_possessions": "awayposs",
    "home_points": "homepts",
    "away_points": "awaypts",
}
ADVICE = "If it is there under another name, map it with columns={ours: theirs} or --column."


def lineups(table: pd.DataFrame) -> tuple[np.ndarray, pd.Index]:
    """Sorted positions (row, side, slot) in the player ids, with -1 for a missing player."""
    slots = [re.fullmatch(r"(?:home|away)_(\d\d?)", name) for name in table.columns]
    size = max((int(slot[1]) for slot in slots if slot), default=5)
    names = [f"{side}_{slot}" for side in SIDES for slot in range(1, size + 1)]
    require(table, names, ADVICE)
    codes, ids = cells.identifiers(pd.concat([table[name] for name in names], ignore_index=True))
    players = np.ascontiguousarray(codes.reshape(2 * size, -1).T).reshape(-1, 2, size)
    players.sort()
    return players, ids.rename("player_id")


def counts(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
    """Possessions and points, by row and side."""

    def both_sides(count: str) -> np.ndarray:
        require(table, [f"{side}_{count}" for side in SIDES], ADVICE)
        return np.column_stack([cells.numbers(table[f"{side}_{count}"]) for side in SIDES])

    scored = any(
        table[name].notna().any() for name in ("home_points", "away_points") if name in table
    )
    return both_sides("possessions"), both_sides("points") if scored else None


def extra_columns(table: pd.DataFrame) -> list[str]:
    used = set(VOCABULARY) - {"period", "seconds"}
    return [name for name in table.columns if re.sub(r"\d+$", "#", name) not in used]
