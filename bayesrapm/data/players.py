"""The players table: names and biographies."""

import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.columns import Vocabulary, rename, require
from bayesrapm.data.tables import Source, opened
from bayesrapm.errors import InputError

VOCABULARY: Vocabulary = {
    "player_id": "id|personid",
    "name": "player|playername|fullname",
    "birth_date": "dateofbirth|dob",
    "draft_year": "",
    "draft_pick": "",
}


def read_players(source: Source, player_ids: pd.Index) -> pd.DataFrame:
    """Biographies, indexed by ids of the same type as `player_ids`."""
    with opened(source, "players") as table:
        if table.empty:
            return no_players(player_ids)
        table = rename(table, VOCABULARY)
        require(table, ["player_id"])
        table = _parse(table).dropna(subset="player_id").drop_duplicates()
        repeated = table["player_id"].duplicated().to_numpy()
        cells.refuse_cells(table["player_id"], repeated, "is given twice, with different details")
        players = with_id_type(table.set_index("player_id"), player_ids)
        if not players.index.isin(player_ids).any():
            raise InputError(
                f"none of its player ids is in the stints, whose ids look like {player_ids[0]}."
            )
        return players


def no_players(player_ids: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(index=player_ids[:0])


def with_id_type(players: pd.DataFrame, player_ids: pd.Index) -> pd.DataFrame:
    """Index biographies as the stints do. Text ids cannot be in integer stints, so they go."""
    if player_ids.dtype == "int64" and players.index.dtype != "int64":
        players = players[players.index.str.fullmatch(cells.INTEGER)]
    players = players.set_axis(players.index.astype(player_ids.dtype))
    return players[~players.index.duplicated()]


def _parse(table: pd.DataFrame) -> pd.DataFrame:
    parsers = {
        "player_id": cells.texts,
        "name": cells.texts,
        "birth_date": cells.dates,
        "draft_year": cells.numbers,
        "draft_pick": cells.numbers,
    }
    known = {name: parse(table[name]) for name, parse in parsers.items() if name in table}
    return pd.DataFrame(known, table.index).join(cells.typed(table.drop(columns=list(known))))
