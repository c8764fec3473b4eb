"""Writing tables and stints as text, Parquet or a workbook, according to the file's suffix."""

import io
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.data.cells import FORMULA_START
from bayesrapm.data.games import SCORES
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError, require_type
from bayesrapm.files import PathLike, replacing
from bayesrapm.io.tables import EMBEDDED_KEY

# By suffix. A device such as /dev/stdout has none.
SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
PARQUET = (".parquet", ".pq")
WORKBOOK = ".xlsx"
SHEET_ROWS, SHEET_COLUMNS = 2**20 - 1, 2**14  # what a sheet holds under its header
MAX_EXACT_INTEGER = 10**15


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
            scratch.write_bytes(_render_workbook(table))
        else:
            with pa.output_stream(scratch, "gzip" if _is_gzip(path) else None) as stream:
                # With bare newlines, a carriage return inside a cell would be left unquoted.
                _escape_formulas(table).to_csv(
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
    metadata = {
        EMBEDDED_KEY.format(name): other.reset_index().to_json(orient="records", date_format="iso")
        for name, other in {"players": players, "scores": lacking}.items()
        if not other.empty
    }
    with replacing(path) as scratch:
        pq.write_table(table.replace_schema_metadata(metadata or None), scratch, compression="zstd")


def table_suffix(path: PathLike) -> str:
    """Return the suffix that gives the format, and refuse a format that we do not write."""
    suffix = Path(Path(path).stem if _is_gzip(path) else path).suffix.lower()
    if suffix not in SEPARATORS and (_is_gzip(path) or suffix not in (*PARQUET, WORKBOOK)):
        raise InputError(
            f"Cannot write {path}: a table is written as .csv, .tsv, .csv.gz, .parquet or .xlsx."
        )
    return suffix


def _is_gzip(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def _escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    text = table.select_dtypes(["str", "string", "object", "category"])
    table = table.copy(deep=False)
    for name in text:
        if any(_as_text(cell) is not cell for cell in text[name].unique().tolist()):
            table[name] = text[name].astype(object).map(_as_text)
    return table.rename(columns=_as_text)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA_START, cell) else cell


def _render_workbook(table: pd.DataFrame) -> bytes:
    if len(table) > SHEET_ROWS or len(table.columns) > SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns, and this table has "
            f"{len(table):,} and {len(table.columns):,}. Write it as .csv or .parquet."
        )
    contents = io.BytesIO()
    settings = {"options": {"in_memory": True}}
    formats = {"date_format": "yyyy-mm-dd", "datetime_format": "yyyy-mm-dd"}
    with pd.ExcelWriter(contents, "xlsxwriter", engine_kwargs=settings, **formats) as writer:
        sheet = writer.book.add_worksheet("Sheet1")
        # Left alone, the library turns some text into formulas and links.
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell) if cell[2] else 0)
        table.apply(_convert_for_sheet).to_excel(writer, index=False, freeze_panes=(1, 0))
        sheet.autofit()
    return contents.getvalue()


def _convert_for_sheet(column: pd.Series) -> pd.Series:
    """A sheet has no time zones, and would round a long id to 15 digits."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_localize(None)
    if pd.api.types.is_integer_dtype(column) and (column.abs() >= MAX_EXACT_INTEGER).any():
        return column.astype("str")
    return column
