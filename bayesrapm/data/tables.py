"""Files and frames, loaded as pandas tables whose index holds the row numbers that users see."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.errors import InputError
from bayesrapm.files import PathLike


class ArrowFrame(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type Source = PathLike | ArrowFrame


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def describe(source: Source, role: str) -> str:
    return str(source) if is_path(source) else f"The {role} table"


@contextmanager
def opened(source: Source, role: str) -> Iterator[pd.DataFrame]:
    """Yield the table, and put its name in front of any complaint about it."""
    try:
        yield _read_file(Path(source)) if isinstance(source, str | os.PathLike) else _adopt(source)
    except InputError as error:
        raise InputError(f"{describe(source, role)}: {error}") from None


def _adopt(frame: ArrowFrame) -> pd.DataFrame:
    if isinstance(frame, pd.DataFrame):
        named = [name for name in frame.index.names if name and name not in frame.columns]
        return (frame.reset_index(named) if named else frame).reset_index(drop=True)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(f"expected a pandas or Polars frame; got {type(frame).__name__}.")
    return _to_pandas(pa.table(frame), first_row=0)


def _read_file(path: Path) -> pd.DataFrame:
    try:
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    return _read_parquet(path) if is_parquet else _read_text(path)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            return _to_pandas(file.read(), first_row=1)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged or cut short ({error})") from None


def _read_text(path: Path) -> pd.DataFrame:
    import duckdb

    try:
        with duckdb.connect() as connection:
            table = connection.read_csv(str(path), header=True, all_varchar=True).to_arrow_table()
    except duckdb.Error as error:
        raise InputError(f"not readable as CSV ({str(error).splitlines()[0]})") from None
    return _to_pandas(table, first_row=2)


def _to_pandas(table: pa.Table, first_row: int) -> pd.DataFrame:
    frame = table.to_pandas(date_as_object=False, ignore_metadata=True, split_blocks=True)
    return frame.set_axis(pd.RangeIndex(first_row, first_row + len(frame)))
