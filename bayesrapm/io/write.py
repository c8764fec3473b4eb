"""Writing tables and stints as text, Parquet or a workbook, according to the file's suffix."""

import json
import os
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.data.cells import FORMULA_START
from bayesrapm.data.scores import SCORES
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError, require_type
from bayesrapm.files import PathLike, replacing
from bayesrapm.io.tables import Source, workbook_bytes

# By suffix. A device such as /dev/stdout has none.
SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
PARQUET, WORKBOOK = (".parquet", ".pq"), ".xlsx"


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a table, such as that of `ratings`, to a text, Parquet or Excel file.

    In a text file, a cell that a spreadsheet would run as a formula gets an apostrophe in front.

    Parameters
    ----------
    frame
        The table. Its index is written too, if it has a name.
    path
        The suffix chooses the format: .csv, .tsv, .csv.gz, .tsv.gz, .parquet or .xlsx. If writing
        fails, a file that was already there stays as it was.

    Examples
    --------
    >>> import pandas as pd
    >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
    >>> br.write_table(br.ratings(br.RidgeRAPM(0.3).fit(stints)), "ratings.csv")
    >>> pd.read_csv("ratings.csv").columns[:3].tolist()
    ['player_id', 'name', 'team']
    """
    require_type("frame", frame, pd.DataFrame, "a pandas frame")
    suffix = table_suffix(path)
    table = frame.reset_index(drop=not any(frame.index.names))
    with replacing(path) as scratch:
        if suffix in PARQUET:
            table.to_parquet(scratch, index=False)
        elif suffix == WORKBOOK:
            scratch.write_bytes(workbook_bytes(table))
        else:
            with pa.output_stream(scratch, "gzip" if _is_gzip(path) else None) as stream:
                # With bare newlines, a carriage return inside a cell would be left unquoted.
                _without_formulas(table).to_csv(
                    stream, sep=SEPARATORS[suffix], index=False, lineterminator="\r\n", mode="wb"
                )


def write_stints(stints: Stints, path: PathLike) -> None:
    """Write stints to a file from which `read_stints` gives them back.

    Parameters
    ----------
    stints
        The stints to write.
    path
        The suffix chooses the format, as for `write_table`. Only a Parquet file also keeps the
        players' names and biographies, and the scores of games that have no stints.

    Examples
    --------
    >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
    >>> br.write_stints(stints, "stints.parquet")
    >>> br.read_stints("stints.parquet").digest == stints.digest
    True
    """
    require_stints(stints)
    if table_suffix(path) not in PARQUET:
        write_table(stints.frame, path)
        return
    table = pa.Table.from_pandas(stints.frame, preserve_index=False)
    players = stints.players[stints.players.index.isin(stints.player_ids)]
    lacking = stints.scores[~stints.scores.index.isin(stints.games.index)].dropna(subset=SCORES)
    with replacing(path) as scratch:
        pq.write_table(embed(table, players=players, scores=lacking), scratch, compression="zstd")


def table_suffix(path: PathLike) -> str:
    """The suffix that gives the format. One that promises a format we do not write is refused."""
    suffix = Path(Path(path).stem if _is_gzip(path) else path).suffix.lower()
    if suffix not in SEPARATORS and (_is_gzip(path) or suffix not in (*PARQUET, WORKBOOK)):
        raise InputError(
            f"Cannot write {path}: a table is written as .csv, .tsv, .csv.gz, .parquet or .xlsx."
        )
    return suffix


def _is_gzip(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    text = table.select_dtypes(["str", "string", "object", "category"])
    table = table.copy(deep=False)
    for name in text:
        if any(_as_text(cell) is not cell for cell in text[name].unique().tolist()):
            table[name] = text[name].astype(object).map(_as_text)
    return table.rename(columns=_as_text)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA_START, cell) else cell


# MERGED: Small tables that travel in the metadata of a Parquet file of stints.
def embed(table: pa.Table, **others: pd.DataFrame) -> pa.Table:
    metadata = {
        f"bayesrapm.{name}": other.reset_index().to_json(orient="records", date_format="iso")
        for name, other in others.items()
        if not other.empty
    }
    return table.replace_schema_metadata(metadata or None)


def embedded(source: Source, name: str) -> pd.DataFrame | None:
    if not isinstance(source, str | os.PathLike):
        return None
    try:
        metadata = pq.read_schema(Path(source).absolute()).metadata or {}
        return pd.DataFrame(json.loads(metadata[f"bayesrapm.{name}".encode()]))
    except (KeyError, ValueError):  # not a Parquet file, or not one of ours
        return None
