"""CSV files, as tables of text. DuckDB works out the dialect.

It is not asked for types: it would settle a date like 01/02/2024 without saying so.
"""

import codecs
import glob
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.grid import UNREADABLE, under_header
from bayesrapm.io.limits import require_rows_within_limit, require_text_within_limit

CHUNK_BYTES = 2**24
# What Excel saves besides UTF-8: "Unicode Text", and plain "CSV" on Western Windows.
OTHER_ENCODINGS = ["utf_16", "cp1252"]


def read_delimited(path: Path) -> pd.DataFrame:
    require_text_within_limit(path.stat().st_size)
    try:
        return _read_utf8(path)
    except UnicodeDecodeError:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "utf8.csv")
            copy.write_bytes(_decoded(path).encode())
            return _read_utf8(copy)


def _read_utf8(path: Path) -> pd.DataFrame:
    lines = _lines_with_text(path)
    grid = _read_grid(path)
    # The counts differ when a cell holds a line break. Number rows as a spreadsheet would.
    grid.index = lines if len(lines) == len(grid) else grid.index + 1
    return under_header(grid)


def _decoded(path: Path) -> str:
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
    if line := re.search(r"Error on Line: (\d+)", complaint):
        return f"row {line[1]} has more cells than the header, or a stray quotation mark."
    return UNREADABLE


def _lines_with_text(path: Path) -> np.ndarray:
    """The numbers of the lines that DuckDB will return: it skips empty ones without a trace."""
    breaks, size = [np.array([-1])], 0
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
    size = 0
    try:
        with pa.input_stream(str(path)) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                size += len(chunk)
                require_text_within_limit(size)
                yield chunk
    except OSError:
        raise InputError("the compressed file is damaged or cut short.") from None
