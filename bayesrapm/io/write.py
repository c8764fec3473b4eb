"""Writing tables and stints as CSV or Parquet, according to the file's suffix."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.data.cells import FORMULA_START
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import require_type
from bayesrapm.files import PathLike, replacing
from bayesrapm.io.players import embed_players


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a table, with its index if that has a name. A failure leaves the old file whole.

    In CSV, text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    require_type("frame", frame, pd.DataFrame, "a pandas frame")
    table = frame.reset_index(drop=not any(frame.index.names))
    with replacing(path) as scratch:
        if _is_parquet(path):
            table.to_parquet(scratch, index=False)
        else:
            # With bare newlines, a carriage return inside a cell would be left unquoted.
            _without_formulas(table).to_csv(scratch, index=False, lineterminator="\r\n")


def write_stints(stints: Stints, path: PathLike) -> None:
    """Write the stint layout. A Parquet file also carries its players' biographies."""
    require_stints(stints)
    if not _is_parquet(path):
        write_table(stints.frame, path)
        return
    table = pa.Table.from_pandas(stints.frame, preserve_index=False)
    players = stints.players[stints.players.index.isin(stints.player_ids)]
    with replacing(path) as scratch:
        pq.write_table(embed_players(table, players), scratch, compression="zstd")


def _is_parquet(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".parquet", ".pq")


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    text = table.select_dtypes(["str", "string", "object", "category"])
    table = table.copy(deep=False)
    for name in text:
        table[name] = text[name].astype(object).map(_as_text)
    return table.rename(columns=_as_text)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA_START, cell) else cell
