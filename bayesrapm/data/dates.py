"""Dates in the spellings that files use. One that could be read two ways is refused."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesrapm.data import cells

DAY = "datetime64[s]"
TIME_OF_DAY = r"(?i)[T ,]+\d{1,2}:\d\d.*$"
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


def tip_off_days(column: pd.Series) -> pd.Series:
    """The local days of games whose times may be in UTC, where an American evening is tomorrow.

    Nobody tips off in the small hours. Evenings in Asia fall in the morning, and keep their day.
    """
    days, hours = dates(column), tip_off_hours(column)
    small_hours, mornings = hours < DAWN, (hours >= DAWN) & (hours < 12)
    # Midnight alone stands for a plain date, or for a time that is yet to be set.
    in_utc = (hours > 0).any() and column.astype("str").str.contains(UTC).any()
    if (in_utc or (small_hours & (hours > 0)).any()) and small_hours.sum() > mornings.sum():
        return days.mask(small_hours, days - pd.Timedelta(days=1))
    return days


def tip_off_hours(column: pd.Series) -> np.ndarray:
    """The time of day that is written with each date, or NaN."""
    clock = column.astype("str").str.extract(
        r"(?i)[T ,](\d{1,2}):(\d\d)[\d:.]*\s*(?:([ap])\.?m?\b)?"
    )
    hours, half = clock[0].astype(float) + clock[1].astype(float) / 60, clock[2].str.lower()
    return hours.where(half.isna(), hours % 12 + 12 * (half == "p")).to_numpy()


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
