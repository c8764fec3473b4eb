"""Reading the players table: names and biographies."""

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.dates import dates
from bayesrapm.data.players import with_id_type
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.biographies import without_impossible
from bayesrapm.io.columns import Vocabulary, rename, require
from bayesrapm.io.tables import Source, opened, source_name

VOCABULARY: Vocabulary = {
    "player_id": "person_id id",
    "name": "player_name full_name player",
    "birth_date": "date_of_birth dob",
    "draft_year": "",
    "draft_pick": "",
}


def _draft_numbers(column: pd.Series) -> np.ndarray:
    """The NBA's own tables say "Undrafted" where there is no number."""
    return cells.numbers(column.mask(column.astype("str").str.strip().str.lower() == "undrafted"))


PARSERS = {
    "player_id": cells.texts,
    "name": cells.texts,
    "birth_date": dates,
    "draft_year": _draft_numbers,
    "draft_pick": _draft_numbers,
}


def read_players(source: Source, stints: Stints) -> pd.DataFrame:
    """Biographies, indexed by ids of the stints' type. Impossible details count as missing."""
    player_ids = stints.player_ids
    with opened(source, "players") as table:
        players = with_id_type(parse_players(table), player_ids)
        if len(table) and not players.index.isin(player_ids).any():
            raise InputError(
                f"none of its player ids is in the stints, whose ids look like {player_ids[0]}."
            )
        return without_impossible(players, stints, source_name(source, "players"))


def parse_players(table: pd.DataFrame) -> pd.DataFrame:
    """Biographies by player id, as text. A player's row may be repeated, but not contradicted."""
    table = rename(table, VOCABULARY)
    require(table, ["player_id"], advice="")
    known = {name: parse(table[name]) for name, parse in PARSERS.items() if name in table}
    others = cells.typed(table.drop(columns=list(known)))
    trimmed = {name: column.str.strip() for name, column in others.select_dtypes("str").items()}
    table = table.assign(**known, **others.assign(**trimmed))
    table = table.dropna(subset="player_id")
    ids = table["player_id"]
    if ids.str.fullmatch(cells.INTEGER).all():  # 007 is player 7
        ids = ids.str.replace(r"^0+(\d)", r"\1", regex=True)
    if not ids.duplicated().any():
        return table.set_index("player_id")
    details = table.drop(columns="player_id").groupby(ids, sort=False)
    merged, differs = details.first(), details.nunique() > 1
    clashing = differs.index[differs.filter(known).any(axis=1)]
    again = (ids.duplicated() & ids.isin(clashing)).to_numpy()
    cells.refuse(table["player_id"], again, "is given twice, with other details")
    if differs.any(axis=None):
        player, column = differs.stack().idxmax()
        warn(
            f"{differs.any(axis=1).sum():,} players are listed twice with other details, such as "
            f"the {column} of {player}. Those details count as missing; keep one row for each.",
            DataWarning,
        )
    return merged.mask(differs)
