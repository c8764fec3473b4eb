"""CSV files, as tables of text. DuckDB works out the dialect.

It is not asked for types: it would settle a date like 01/02/2024 without saying so.
"""

import glob
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesrapm.errors import InputError
from bayesrapm.io.limits import require_rows_within_limit, require_text_within_limit

CHUNK_BYTES = 2**24
HEADER_WITHIN = 20  # rows from the top
UNREADABLE = (
    "it cannot be split into columns. Look for a stray quotation mark, or for line ends of "
    "mixed kinds."
)


def read_delimited(path: Path) -> pd.DataFrame:
    require_text_within_limit(path.stat().st_size)
    lines = _lines_with_text(path)
    grid = _read_grid(path)
    # The counts differ when a cell holds a line break. Number rows as a spreadsheet would.
    grid.index = lines if len(lines) == len(grid) else grid.index + 1
    first_cell = grid.iloc[:, 0]
    grid.isetitem(0, first_cell.mask(first_cell.str.isspace()))  # a line of spaces is blank too
    return _under_header(grid.dropna(how="all"))


def _read_grid(path: Path) -> pd.DataFrame:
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
        raise InputError(_explain(str(error))) from None


def _explain(complaint: str) -> str:
    if "Invalid unicode" in complaint:
        return "the text is not UTF-8. Save it as 'CSV UTF-8'."
    if line := re.search(r"Error on Line: (\d+)", complaint):
        return f"row {line[1]} has more cells than the header, or a stray quotation mark."
    return UNREADABLE


def _lines_with_text(path: Path) -> np.ndarray:
    """The numbers of the lines that DuckDB will return: it skips empty ones without a trace."""
    breaks, size = [np.array([-1])], 0
    try:
        with pa.input_stream(str(path)) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                breaks.append(size + np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
                size += len(chunk)
                require_text_within_limit(size)
                require_rows_within_limit(sum(map(len, breaks)) - 1)
    except OSError:
        raise InputError("the compressed file is damaged or cut short.") from None
    lengths = np.diff(np.concatenate(breaks), append=size)
    return np.flatnonzero(lengths > len("\r\n")) + 1


def _under_header(grid: pd.DataFrame) -> pd.DataFrame:
    """Skip any title, which fills half of the columns at most, and name the columns."""
    if grid.empty:
        raise InputError("the file is empty.")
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
