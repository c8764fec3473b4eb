"""Files and frames, loaded as pandas tables whose index holds the row numbers that users see."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.errors import InputError
from bayesrapm.files import PathLike
from bayesrapm.io import workbooks
from bayesrapm.io.delimited import read_delimited
from bayesrapm.io.limits import require_rows_within_limit


@runtime_checkable
class ArrowFrame(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type Source = PathLike | ArrowFrame


def source_name(source: object, role: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else f"The {role} table"


@contextmanager
def opened(source: Source, role: str) -> Iterator[pd.DataFrame]:
    """Yield the table, and put its name in front of any complaint about it."""
    with named_errors(source, role):
        yield _read_file(Path(source)) if isinstance(source, str | os.PathLike) else _adopt(source)


@contextmanager
def named_errors(source: object, role: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source_name(source, role)}: {error}") from None


def _adopt(frame: ArrowFrame) -> pd.DataFrame:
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
    try:
        with path.open("rb") as file:
            signature = file.read(4)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    if not signature:
        raise InputError("the file is empty.")
    if re.match(rb'\s*(\{\s*["}]|\[\s*[\[{"]|[\[{]\s*$)', signature):
        raise InputError("this is JSON, not a table. Save it as CSV or Parquet.")
    if signature in workbooks.SIGNATURES:
        return workbooks.read_workbook(path)
    return _read_parquet(path) if signature == b"PAR1" else read_delimited(path)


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
