"""Reading rosters: who can play for each team, and which teams are ranked together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.errors import InputError
from bayesrapm.io.columns import RENAMING_ADVICE, Vocabulary, rename, require
from bayesrapm.io.layouts import GAME
from bayesrapm.io.tables import Source, opened

VOCABULARY: Vocabulary = {
    "team": "team_name team_abbreviation team_id",
    "player_id": "person_id id player player_name name full_name",
    "game_id": GAME["game_id"],
    "season": "",
    "minutes": "min mins mp mpg",
}
EMPTY = "is empty. Fill it in, or delete the row"
# More than anyone has played in one game, so these are a season's minutes or a game's seconds.
MOST_PLANNED_MINUTES = 70


def read_rosters(source: Source) -> pd.DataFrame:
    """Every column of the vocabulary, blank where the table lacks it."""
    with opened(source, "rosters") as table:
        table = rename(table, VOCABULARY)
        require(table, ["team", "player_id"], RENAMING_ADVICE)
        table = table.filter(list(VOCABULARY))
        parsed = {
            name: _planned_minutes(column) if name == "minutes" else cells.texts(column)
            for name, column in table.items()
        }
        rosters = pd.DataFrame(dict.fromkeys(VOCABULARY, np.nan) | parsed, table.index)
        rosters = rosters.dropna(how="all")
        if rosters.empty:
            raise InputError("it lists no players.")
        for name in ("team", "player_id"):
            blank = rosters[name].isna().to_numpy()
            cells.refuse(rosters[name].fillna(""), blank, EMPTY)
        return rosters


def read_groups(source: Mapping[str, str] | Source) -> pd.Series:
    """Each team's group, such as its conference."""
    pairs: Any = source
    if isinstance(source, Mapping | pd.Series):
        pairs = pd.DataFrame(dict(source).items(), columns=["team", "group"])
    with opened(pairs, "groups") as table:
        table = rename(table, {"team": VOCABULARY["team"], "group": "conference division"})
        require(table, ["team", "group"], RENAMING_ADVICE)
        rows = table[["team", "group"]].apply(cells.texts).dropna().drop_duplicates()
        cells.refuse(rows["team"], rows["team"].duplicated().to_numpy(), "is in two groups")
        return rows.set_index("team")["group"]


def _planned_minutes(column: pd.Series) -> np.ndarray:
    minutes = cells.minutes(column)
    reason = "is not a player's minutes in one game. Leave it empty to have them predicted"
    cells.refuse(column, (minutes < 0) | (minutes > MOST_PLANNED_MINUTES), reason)
    return minutes
