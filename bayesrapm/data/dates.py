"""Dates in the spellings that files use. One that could be read two ways is refused."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesrapm.data import cells

DAY = "datetime64[s]"
TIME_OF_DAY = r"(?i)[T ,]+\d{1,2}:\d\d.*$"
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


def dates(column: pd.Series) -> pd.Series:
    """Calendar days, without any time of day or time zone."""
    if isinstance(column.array, pd.arrays.DatetimeArray):
        return column.dt.tz_localize(None).dt.normalize().astype(DAY)
    codes, text = cells.distinct(column)
    days = _first_fit(text, ["%Y-%m-%d"])
    if (days.isna() & text.notna()).any():
        days, ambiguous = _any_spelling(text)
        reason = "can be read as more than one date. Write dates year first, as in 2024-01-31"
        cells.refuse(column, ambiguous[codes], reason)
        reason = "is not a date, or not in the order of the others. Write it as in 2024-01-31"
        cells.refuse(column, (days.isna() & text.notna()).to_numpy()[codes], reason)
    return pd.Series(days.to_numpy()[codes], column.index, name=column.name)


def _any_spelling(text: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The days, and which of them are ambiguous."""
    text = text.str.replace(TIME_OF_DAY, "", regex=True).str.replace(WEEKDAY, "", regex=True)
    hyphenated = (
        text.str.replace(r"^(\d{4})(\d\d)(\d\d)(\.0+)?$", r"\1-\2-\3", regex=True)
        .str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True)
        .str.replace(r"[ ,./-]+", "-", regex=True)
    )
    days = _first_fit(hyphenated, PLAIN_FORMATS).fillna(_counted(text))
    rest = hyphenated.where(days.isna())
    # Nobody who separates with dots puts the month first.
    dotted = text[rest.notna()].str.contains(".", regex=False).all()
    readings = [_first_fit(rest, order) for order in ([DAY_FIRST] if dotted else ORDERS)]
    best = max(readings, key=pd.Series.count)
    rivals = [reading for reading in readings if reading.count() == rest.count()]
    ambiguous = np.any([best.notna() & (rival != best) for rival in [best, *rivals]], axis=0)
    return days.fillna(best), ambiguous


def _first_fit(text: pd.Series, formats: Sequence[str]) -> pd.Series:
    days = pd.Series(pd.NaT, text.index, dtype=DAY)
    for spelling in formats:
        parsed = pd.to_datetime(text, format=spelling, errors="coerce").astype(DAY)
        if "%y" in spelling:  # a player born in 65 was not born in 2065
            far_ahead = parsed.dt.year > pd.Timestamp.now().year + 10
            parsed = parsed.mask(far_ahead, parsed - pd.DateOffset(years=100))
        days = days.fillna(parsed)
    return days


def _counted(text: pd.Series) -> pd.Series:
    """Spreadsheet serial numbers, and Unix times as their day in UTC."""
    days = pd.Series(pd.NaT, text.index, dtype=DAY)
    for digits, (unit, origin) in TIME_SINCE.items():
        counts = text[text.str.fullmatch(digits + r"(\.\d+)?")].astype(float)
        days = days.fillna(
            pd.to_datetime(counts, unit=unit, origin=origin).dt.floor("D").astype(DAY)
        )
    return days
