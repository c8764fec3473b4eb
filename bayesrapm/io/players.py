"""Reading the players table: names and biographies."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.data import cells
from bayesrapm.data.dates import dates
from bayesrapm.data.players import with_id_type
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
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
METADATA_KEY = b"bayesrapm.players"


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
    repeated = table["player_id"].duplicated()
    contradicted = repeated & ~table.duplicated(list(known))
    cells.refuse(table["player_id"], contradicted.to_numpy(), "is given twice, with other details")
    return table[~repeated].set_index("player_id")


def embed_players(table: pa.Table, players: pd.DataFrame) -> pa.Table:
    """Put biographies in a table's metadata, so that names travel with a Parquet file."""
    records = players.reset_index().to_json(orient="records", date_format="iso")
    return table.replace_schema_metadata(None if players.empty else {METADATA_KEY: records})


def embedded_players(source: Source) -> pd.DataFrame | None:
    if not isinstance(source, str | os.PathLike):
        return None
    try:
        metadata = pq.read_schema(Path(source).absolute()).metadata or {}
        return pd.DataFrame(json.loads(metadata[METADATA_KEY]))
    except (KeyError, ValueError):  # not a Parquet file, or not one of ours
        return None
