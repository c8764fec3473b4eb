"""Reading files and frames as pandas tables, whose index holds the row numbers that users see.

CSV files and workbooks are read as text. A library that inferred types would settle a date such as
01/02/2024 without saying so.
"""

import codecs
import glob
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.files import PathLike
from bayesrapm.limits import require_rows_within_limit, require_text_within_limit

# Where the metadata of a Parquet file of stints holds a small table, such as the players.
EMBEDDED_KEY = "bayesrapm.{}"
# An .xlsx file is a zip archive, and an .xls file is a compound document.
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# What Excel saves besides UTF-8: "Unicode Text", and plain "CSV" on Western Windows.
OTHER_ENCODINGS = ["utf_16", "cp1252"]
CHUNK_BYTES = 2**24
HEADER_WITHIN = 20  # rows from the top
EMPTY_FILE = "the file is empty."
UNREADABLE = (
    "it cannot be split into columns. Look for a stray quotation mark, or for line ends of "
    "mixed kinds."
)


@runtime_checkable
class ArrowFrame(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type Source = PathLike | ArrowFrame


def source_name(source: object, role: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else f"The {role} table"


@contextmanager
def named_errors(source: object, role: str) -> Iterator[None]:
    """Put a table's name in front of any complaint that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source_name(source, role)}: {error}") from None


@contextmanager
def open_table(source: Source, role: str) -> Iterator[pd.DataFrame]:
    """Yield the table, and put its name in front of any complaint about it."""
    with named_errors(source, role):
        if isinstance(source, str | os.PathLike):
            yield _read_file(Path(source))
        else:
            yield _read_frame(source)


def read_embedded(path: PathLike, name: str) -> pd.DataFrame | None:
    """Read a small table that `write_stints` put in a file, or return None if there is none."""
    try:
        metadata = pq.read_schema(Path(path).absolute()).metadata or {}
        return pd.DataFrame(json.loads(metadata[EMBEDDED_KEY.format(name).encode()]))
    except (KeyError, ValueError):  # not a Parquet file, or not one of ours
        return None


def _read_frame(frame: ArrowFrame) -> pd.DataFrame:
    if isinstance(frame, pd.DataFrame):
        named = [name for name in frame.index.names if name and name not in frame.columns]
        table = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    elif hasattr(frame, "__arrow_c_stream__"):
        table = _to_pandas(pa.table(frame))
    else:
        raise InputError(f"expected a pandas or Polars frame; got {type(frame).__name__}.")
    require_rows_within_limit(len(table))
    return table


def _read_file(path: Path) -> pd.DataFrame:
    """Choose a reader by the file's first bytes, since its suffix may be wrong."""
    try:
        with path.open("rb") as file:
            signature = file.read(4)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    if not signature:
        raise InputError(EMPTY_FILE)
    if re.match(rb'\s*(\{\s*["}]|\[\s*[\[{"]|[\[{]\s*$)', signature):
        raise InputError("this is JSON, not a table. Save it as CSV or Parquet.")
    if signature == b"PAR1":
        return _read_parquet(path)
    return _find_table(_read_sheet(path) if signature in WORKBOOK_SIGNATURES else _read_text(path))


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            require_rows_within_limit(file.metadata.num_rows)
            table = _to_pandas(file.read())
    except (pa.ArrowException, OSError):
        raise InputError("the Parquet file is damaged or cut short.") from None
    table = table.drop(columns="__index_level_0__", errors="ignore")  # pandas' unnamed index
    return table.set_axis(table.index + 1)


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(date_as_object=False, ignore_metadata=True, split_blocks=True)


def _find_table(grid: pd.DataFrame) -> pd.DataFrame:
    """Find the header and body in a grid of text. A title fills half of the columns at most."""
    first_cell = grid.iloc[:, 0]
    grid.isetitem(0, first_cell.mask(first_cell.str.isspace()))  # a line of spaces is blank too
    grid = grid.dropna(how="all")
    if grid.empty:
        raise InputError(EMPTY_FILE)
    if grid.shape[1] == 1:
        raise InputError(UNREADABLE)
    filled = grid.head(HEADER_WITHIN).count(axis=1).to_numpy()
    top = (filled > filled.max() / 2).argmax()
    header, body = grid.iloc[top], grid.iloc[top + 1 :]
    named = header.notna().to_numpy()
    overflow = body.iloc[:, np.flatnonzero(named)[-1] + 1 :].notna().any(axis=1)
    if overflow.any():
        raise InputError(f"row {overflow.idxmax()} has more cells than the header.")
    body = body.loc[:, named].set_axis(list(header[named]), axis=1)
    # Files that were pasted together repeat their header.
    suspects = body[body.iloc[:, 0] == body.columns[0]]
    return body.drop(suspects.index[(suspects == list(body.columns)).all(axis=1)])


def _read_sheet(path: Path) -> pd.DataFrame:
    """Read the first sheet that holds anything, as a grid of text."""
    from python_calamine import CalamineError, load_workbook

    try:
        with path.open("rb") as file, load_workbook(file) as book:
            sheets = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
    except CalamineError:
        raise InputError(
            "this is a zip archive, or a workbook that is damaged or has a password. Unpack it, "
            "or save the table again as .xlsx or CSV."
        ) from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(EMPTY_FILE)
    if unread := ", ".join(sheet.name for sheet in sheets[1:]):
        warn(
            f"{path}: only the sheet {sheets[0].name!r} was read, and not {unread}. "
            "Save each table in a file of its own.",
            DataWarning,
        )
    grid = pd.DataFrame(sheets[0].to_python(skip_empty_area=False), dtype=object)
    return grid.map(_cell_text).astype("str").set_axis(grid.index + 1)


def _cell_text(cell: object) -> str | None:
    """A sheet keeps every number as a float, so a whole one loses its ".0"."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) or None


def _read_text(path: Path) -> pd.DataFrame:
    """Read a CSV file as a grid of text. DuckDB works out its dialect, but needs UTF-8."""
    require_text_within_limit(path.stat().st_size)
    try:
        lines = _find_filled_lines(path)
    except UnicodeDecodeError:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "utf8.csv")
            copy.write_bytes(_decode(path).encode())
            return _read_text(copy)
    grid = _split_cells(path)
    # The counts differ when a cell holds a line break. Number rows as a spreadsheet would.
    return grid.set_axis(lines if len(lines) == len(grid) else grid.index + 1)


def _decode(path: Path) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(b"".join(_chunks(path)), threshold=1, cp_isolation=OTHER_ENCODINGS).best()
    if match is None:
        raise InputError("the text is not UTF-8, UTF-16 or Windows-1252. Save it as 'CSV UTF-8'.")
    text = str(match)
    # No file says that it is Windows-1252, and another code page's ć would come out as æ.
    if not match.bom and (word := re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", text)):
        warn(
            f"{path} is not UTF-8, and was read as Windows-1252. If {word[0]!r} or other names "
            "look wrong, save it as 'CSV UTF-8'.",
            DataWarning,
        )
    return text


def _split_cells(path: Path) -> pd.DataFrame:
    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            read = partial(
                connection.read_csv,
                glob.escape(str(path.absolute())),
                header=False,
                all_varchar=True,
                quotechar='"',
                comment="",
                null_padding=True,  # so that a title or a short row does not hide the delimiter
                parallel=False,  # which padding needs if a cell holds a line break
                hive_partitioning=False,
            )
            # A header on the first line outvotes the commas inside lineups. A title cannot.
            grid = read(skiprows=0)
            if len(grid.columns) == 1:
                grid = read()
            return grid.to_arrow_table().to_pandas()
    except duckdb.Error as error:
        if line := re.search(r"Error on Line: (\d+)", str(error)):
            fault = f"row {line[1]} has more cells than the header, or a stray quotation mark."
            raise InputError(fault) from None
        raise InputError(UNREADABLE) from None


def _find_filled_lines(path: Path) -> np.ndarray:
    """Number the lines that DuckDB will return, since it skips empty ones without a trace."""
    breaks = [np.array([-1])]
    size = 0
    require_utf8 = codecs.getincrementaldecoder("utf-8")().decode
    for chunk in _chunks(path):
        require_utf8(chunk)
        breaks.append(size + np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
        size += len(chunk)
        require_rows_within_limit(sum(map(len, breaks)) - 1)
    require_utf8(b"", True)
    lengths = np.diff(np.concatenate(breaks), append=size)
    return np.flatnonzero(lengths > len("\r\n")) + 1


def _chunks(path: Path) -> Iterator[bytes]:
    """Yield a file's bytes, decompressed if its suffix says that they are compressed."""
    size = 0
    try:
        with pa.input_stream(str(path)) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                size += len(chunk)
                require_text_within_limit(size)
                yield chunk
    except OSError:
        raise InputError("the compressed file is damaged or cut short.") from None
