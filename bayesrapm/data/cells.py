"""Columns as people save them, turned into ids, text, numbers, flags and dates.

Text is parsed once per distinct value, so the cost hardly grows with the number of rows. A date
that could be read in two ways is refused.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from bayesrapm.errors import InputError

INTEGER = r"-?\d{1,18}"
GROUPED_DIGITS = "[0-9]{1,3}([,.' \u00a0\u202f][0-9]{3})*"
NUMBER = r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)"
# Exports may also have 31.000000:45, or 23:60 after rounding.
MINUTES_AND_SECONDS = r"^(\d+(?:\.0*)?)?:((?:[0-5]?\d|60)(?:\.\d+)?)$"
FORMULA_START = r"[=+\-@\t\r]"
BLANKS = ["", "na", "n/a", "#n/a", "nan", "none", "null", "<na>", "\\n", "-"]
TRUTH_VALUES = dict.fromkeys(["true", "t", "yes", "y", "1"], 1.0)
TRUTH_VALUES |= dict.fromkeys(["false", "f", "no", "n", "0"], 0.0)

DAY = "datetime64[s]"
TIME_OF_DAY = r"(?i)[T ,]+\d{1,2}:\d\d.*$"
CLOCK = r"(?i)[T ,](\d{1,2}):(\d\d)[\d:.]*\s*(?:([ap])\.?m?\b)?"
UTC = r"(?:\dZ|UTC|GMT|\+00:?00)$"
DAWN = 6  # o'clock
WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[ ,.]+"
# Once separators are hyphens, these have one meaning each.
PLAIN_FORMATS = ["%Y-%m-%d", "%b-%d-%Y", "%B-%d-%Y", "%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%Y-%b-%d"]
# A column must fit one of these throughout.
ORDERS = [("%m-%d-%Y", "%m-%d-%y"), ("%d-%m-%Y", "%d-%m-%y"), ("%y-%m-%d",)]
DAY_FIRST = ORDERS[1]
# Counts of time since an origin, told apart by their number of digits.
TIME_SINCE = {
    r"\d{5}": ("D", "1899-12-30"),
    r"\d{9,10}": ("s", "unix"),
    r"\d{12,13}": ("ms", "unix"),
}


def distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's position among the distinct values, and those as trimmed text or missing."""
    codes, text = _distinct(column)
    return codes, pd.Series(text, dtype="str")


def _distinct(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    # In Arrow, since on a few hundred values the cost of pandas' string methods is all overhead.
    try:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    except TypeError:
        raise InputError(f"column {column.name} must hold one value a cell, not lists.") from None
    text = pc.utf8_trim_whitespace(pa.array(values.astype("str").array))
    # An apostrophe in front is how `write_table` keeps a cell from becoming a formula.
    text = pc.replace_substring_regex(text, f"^'({FORMULA_START})", r"\1")
    return codes, pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(BLANKS)), None, text)


def refuse(column: pd.Series, bad: np.ndarray, reason: str) -> None:
    """Raise an error about the first bad cell, if there is one."""
    if bad.any():
        first = bad.argmax()
        raise InputError(
            f"row {column.index[first]}, column {column.name}: '{column.iloc[first]}' {reason}."
        )


def labels(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes (-1 for a blank) into text labels, in order of first appearance."""
    codes, text = _distinct(column)
    # A spreadsheet may save the id 203999 as 203,999 or as 203999.0.
    if pc.all(pc.match_substring_regex(text, f"^{GROUPED_DIGITS}$")).as_py():
        text = pc.replace_substring_regex(text, r"\D", "")
    text = pd.Index(pc.replace_substring_regex(text, r"^(-?\d+)[.,]0+$", r"\1"), dtype="str")
    plain = pc.all(pc.string_is_ascii(pa.array(text.array))).as_py()
    merged, names = pd.factorize(text if plain else text.str.normalize("NFC"))
    return merged[codes], names


def identifiers(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes (-1 for a blank) into sorted ids, which are integers if all of them can be."""
    codes, ids = pd.factorize(column) if is_integer_dtype(column) else labels(column)
    if is_integer_dtype(ids) or ids.str.fullmatch(INTEGER).all():
        ids = ids.astype("int64")
    rank, ids = pd.factorize(ids, sort=True)
    return np.append(rank, -1).astype(np.int32)[codes], ids


def locate(known: pd.Index, labels: pd.Index) -> np.ndarray:
    """Positions of `labels` in `known`, or -1. The id 7 in one table is "7" in another."""
    if known is labels:
        return np.arange(len(labels))
    if known.dtype != labels.dtype:
        known, labels = known.astype(str), labels.astype(str)
    return known.get_indexer(labels)


def is_among(labels: pd.Index, known: pd.Index) -> np.ndarray:
    """Whether `locate` finds each label. On text, `isin` would go through `known` in Python."""
    return locate(known.unique(), labels) >= 0


def split_words(column_name: str) -> str:
    """A column's name as lower-case words: "home pts" for homePts, HOME_PTS or home.pts."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", column_name).lower().strip()


def texts(column: pd.Series) -> pd.Series:
    codes, names = labels(column)
    return pd.Series(names.array.take(codes, allow_fill=True), column.index, name=column.name)


def numbers(column: pd.Series) -> np.ndarray:
    """Floats, with NaN for blanks. A decimal comma is as good as a point."""
    if is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    codes, text = distinct(column)
    with_comma = text.str.contains(",", regex=False)
    if text[with_comma].str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        reason = "may have a decimal comma or a thousands separator. Write it with neither"
        refuse(column, with_comma.to_numpy()[codes], reason)
    text = text.str.replace(",", ".").str.replace("−", "-")
    bad = text.notna() & ~text.str.fullmatch(NUMBER)
    refuse(column, bad.to_numpy()[codes], "is not a number")
    return text.astype(float).to_numpy()[codes]


def minutes(column: pd.Series) -> np.ndarray:
    """From a number such as 34.5, or from minutes and seconds such as 34:30."""
    if is_numeric_dtype(column):
        return numbers(column)
    codes, text = distinct(column)
    clock = text.str.extract(MINUTES_AND_SECONDS).astype(float)
    timed = (clock[0].fillna(0) + clock[1] / 60).to_numpy()[codes]
    return np.where(np.isnan(timed), numbers(column.where(np.isnan(timed))), timed)


def flags(column: pd.Series) -> np.ndarray:
    """One for true, zero for false and NaN for blanks."""
    if is_bool_dtype(column):
        return numbers(column)
    codes, text = labels(column)
    values = text.str.lower().map(TRUTH_VALUES).to_numpy(dtype=float)
    refuse(column, np.append(np.isnan(values), False)[codes], "is neither true nor false")
    return np.append(values, np.nan)[codes]


def infer_types(table: pd.DataFrame) -> pd.DataFrame:
    """Turn each column of text into numbers or flags, if all of its cells allow that."""
    table = table.copy(deep=False)
    for name in table.select_dtypes("str"):
        column = table[name] = table[name].str.strip()
        is_flag = column.head(1).str.lower().isin(["true", "false"]).any()
        with suppress(InputError):
            values = flags(column) if is_flag else numbers(column)
            whole = (np.abs(values) < 2**53).all() and (values == values.round()).all()
            table[name] = values.astype(bool if is_flag else np.int64) if whole else values
    return table


def dates(column: pd.Series) -> pd.Series:
    """Calendar days, without any time of day or time zone."""
    if isinstance(column.array, pd.arrays.DatetimeArray):
        return column.dt.tz_localize(None).dt.normalize().astype(DAY)
    codes, text = distinct(column)
    days = _parse_formats(text, ["%Y-%m-%d"])
    if (days.isna() & text.notna()).any():
        days, ambiguous = _parse_any_spelling(text)
        reason = "can be read as more than one date. Write dates year first, as in 2024-01-31"
        refuse(column, ambiguous[codes], reason)
        reason = "is not a date, or not in the order of the others. Write it as in 2024-01-31"
        refuse(column, (days.isna() & text.notna()).to_numpy()[codes], reason)
    return pd.Series(days.to_numpy()[codes], column.index, name=column.name)


def tip_off_days(column: pd.Series) -> pd.Series:
    """The local days of games whose times may be in UTC, where an American evening is tomorrow.

    Nobody tips off in the small hours. Evenings in Asia fall in the morning, and keep their day.
    """
    days = dates(column)
    hours = tip_off_hours(column)
    small_hours = hours < DAWN
    mornings = (hours >= DAWN) & (hours < 12)
    # Midnight alone stands for a plain date, or for a time that is yet to be set.
    in_utc = (hours > 0).any() and column.astype("str").str.contains(UTC).any()
    if (in_utc or (small_hours & (hours > 0)).any()) and small_hours.sum() > mornings.sum():
        return days.mask(small_hours, days - pd.Timedelta(days=1))
    return days


def tip_off_hours(column: pd.Series) -> np.ndarray:
    """The time of day that is written with each date, or NaN."""
    clock = column.astype("str").str.extract(CLOCK)
    hours = clock[0].astype(float) + clock[1].astype(float) / 60
    half = clock[2].str.lower()
    return hours.where(half.isna(), hours % 12 + 12 * (half == "p")).to_numpy()


def _parse_any_spelling(text: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Read dates in any known spelling. Returns the days, and which of them are ambiguous."""
    text = text.str.replace(TIME_OF_DAY, "", regex=True).str.replace(WEEKDAY, "", regex=True)
    hyphenated = (
        text.str.replace(r"^(\d{4})(\d\d)(\d\d)(\.0+)?$", r"\1-\2-\3", regex=True)
        .str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True)
        .str.replace(r"[ ,./-]+", "-", regex=True)
    )
    days = _parse_formats(hyphenated, PLAIN_FORMATS).fillna(_parse_counts(text))
    rest = hyphenated.where(days.isna())
    # Nobody who separates with dots puts the month first.
    dotted = text[rest.notna()].str.contains(".", regex=False).all()
    readings = [_parse_formats(rest, order) for order in ([DAY_FIRST] if dotted else ORDERS)]
    best = max(readings, key=pd.Series.count)
    rivals = [reading for reading in readings if reading.count() == rest.count()]
    ambiguous = np.any([best.notna() & (rival != best) for rival in [best, *rivals]], axis=0)
    return days.fillna(best), ambiguous


def _parse_formats(text: pd.Series, formats: Sequence[str]) -> pd.Series:
    days = pd.Series(pd.NaT, text.index, dtype=DAY)
    for spelling in formats:
        parsed = pd.to_datetime(text, format=spelling, errors="coerce").astype(DAY)
        if "%y" in spelling:  # a player born in 65 was not born in 2065
            far_ahead = parsed.dt.year > pd.Timestamp.now().year + 10
            parsed = parsed.mask(far_ahead, parsed - pd.DateOffset(years=100))
        days = days.fillna(parsed)
    return days


def _parse_counts(text: pd.Series) -> pd.Series:
    """Spreadsheet serial numbers, and Unix times as their day in UTC."""
    days = pd.Series(pd.NaT, text.index, dtype=DAY)
    for digits, (unit, origin) in TIME_SINCE.items():
        counts = text[text.str.fullmatch(digits + r"(\.\d+)?")].astype(float)
        moments = pd.to_datetime(counts, unit=unit, origin=origin)
        days = days.fillna(moments.dt.floor("D").astype(DAY))
    return days
