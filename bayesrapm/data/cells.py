"""Columns as people save them, turned into ids, numbers and dates.

Text is parsed once per distinct value, so the cost hardly grows with the number of rows.
"""

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from bayesrapm.errors import InputError

INTEGER = r"-?\d{1,18}"
BLANKS = ["", "na", "n/a", "#n/a", "nan", "none", "null", "<na>", "\\n", "-"]


def distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's position among the distinct values, and those as trimmed text or missing."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    text = pd.Series(values).astype("str").str.strip()
    return codes, text.mask(text.str.lower().isin(BLANKS))


def refuse_cells(column: pd.Series, bad: np.ndarray, reason: str) -> None:
    if bad.any():
        first = bad.argmax()
        raise InputError(
            f"row {column.index[first]}, column {column.name}: '{column.iloc[first]}' {reason}."
        )


def labels(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes (-1 for a blank) into text labels, in order of first appearance."""
    codes, text = distinct(column)
    # A spreadsheet, or a column with a gap, turns the id 203999 into 203999.0.
    merged, names = pd.factorize(text.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True))
    return merged[codes], names


def identifiers(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes (-1 for a blank) into sorted ids, which are integers if all of them can be."""
    codes, ids = pd.factorize(column) if is_integer_dtype(column) else labels(column)
    if is_integer_dtype(ids) or ids.str.fullmatch(INTEGER).all():
        ids = ids.astype("int64")
    rank, ids = pd.factorize(ids, sort=True)
    return np.append(rank, -1).astype(np.int32)[codes], ids


def texts(column: pd.Series) -> pd.Series:
    codes, names = labels(column)
    return pd.Series(names.array.take(codes, allow_fill=True), column.index, name=column.name)


def numbers(column: pd.Series) -> np.ndarray:
    """Floats, with NaN for blanks."""
    if is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    codes, text = distinct(column)
    values = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float)
    refuse_cells(column, (np.isnan(values) & text.notna().to_numpy())[codes], "is not a number")
    return values[codes]


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Columns that we know nothing about: text becomes numbers where all of it can."""
    table = table.copy(deep=False)
    for name in table.select_dtypes("str"):
        try:
            values = numbers(table[name])
        except InputError:
            continue
        whole = (np.abs(values) < 2**53).all() and (values == values.round()).all()
        table[name] = values.astype(np.int64) if whole else values
    return table


def dates(column: pd.Series) -> pd.Series:
    codes, text = distinct(column)
    days = pd.to_datetime(text, format="ISO8601", errors="coerce")
    refuse_cells(column, (days.isna() & text.notna()).to_numpy()[codes], "is not a date")
    days = days.dt.normalize().astype("datetime64[s]")
    return pd.Series(days.to_numpy()[codes], column.index, name=column.name)
