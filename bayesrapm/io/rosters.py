"""Reading rosters: who can play for each team."""

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.io.columns import Vocabulary, rename, require
from bayesrapm.io.layouts import GAME
from bayesrapm.io.tables import Source, opened

VOCABULARY: Vocabulary = {
    "team": "team_name team_abbreviation team_id",
    "player_id": "person_id id player player_name name full_name",
    "game_id": GAME["game_id"],
    "season": "",
    "minutes": "min mins mp mpg",
}
NO_ROSTERS = pd.DataFrame(columns=list(VOCABULARY), dtype="str").astype({"minutes": float})
# More than anyone has played in one game, so these are a season's minutes or a game's seconds.
MOST_MINUTES = 70


def read_rosters(source: Source) -> pd.DataFrame:
    """Every column of the vocabulary, blank where the table lacks it. All but minutes are text."""
    with opened(source, "rosters") as table:
        table = rename(table, VOCABULARY)
        require(table, ["team", "player_id"], " Rename a column if it has another name.")
        table = table.reindex(columns=list(VOCABULARY))
        rosters = pd.DataFrame({name: cells.texts(table[name]) for name in NO_ROSTERS.columns[:-1]})
        rosters = rosters.assign(minutes=_minutes(table["minutes"])).dropna(how="all")
        for name in ("team", "player_id"):
            blank = rosters[name].isna().to_numpy()
            cells.refuse(rosters[name].fillna(""), blank, "is empty. Fill it in, or delete the row")
        return rosters


def _minutes(column: pd.Series) -> np.ndarray:
    """From 34.5 or 34:30."""
    seconds = np.zeros(len(column))
    if not pd.api.types.is_numeric_dtype(column):
        clock = column.astype("str").str.extract(r"^\s*(\d+):([0-5]\d)\s*$")
        column, seconds = column.mask(clock[0].notna(), clock[0]), clock[1].astype(float).fillna(0)
    minutes = cells.numbers(column) + np.asarray(seconds) / 60
    reason = "is not a player's minutes in one game. Leave it empty to have them predicted"
    cells.refuse(column, (minutes < 0) | (minutes > MOST_MINUTES), reason)
    return minutes
