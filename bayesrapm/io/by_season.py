"""Tables of numbers by season and player, such as box scores or someone else's ratings."""

import re

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import start_year
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.columns import RENAMING_ADVICE, rename, require
from bayesrapm.io.games import nba_season
from bayesrapm.io.season_shift import PlayersByYear, season_shift
from bayesrapm.io.tables import Source, opened

_KEYS = ["season", "player_id"]
_LIKE_A_NUMBER = "(?i)[-−+]?[0-9.,][0-9., \u00a0\u202f]*(e[-+]?[0-9]+)?"


def read_by_season(source: Source, role: str, column: str | None = None) -> pd.DataFrame:
    """One `column`, or else every column of numbers, indexed by season and player_id as text."""
    with opened(source, role) as table:
        table = rename(table, {"season": "", "player_id": "person_id id", "pts": "points"})
        require(table, _KEYS, RENAMING_ADVICE)
        numeric = [name for name in table.columns.drop(_KEYS) if _mostly_numbers(table[name])]
        if not numeric or column not in (None, *numeric):
            wanted = "column of numbers" if column is None else f"numeric column {column!r}"
            raise InputError(f"there is no {wanted} among {', '.join(map(str, table.columns))}.")
        values = {name: _numbers(table[name]) for name in ([column] if column else numeric)}
        keys = pd.DataFrame({key: cells.texts(table[key]) for key in _KEYS})
        return keys.assign(**values).dropna(subset=_KEYS).set_index(_KEYS)


def aligned(table: pd.DataFrame, stints: Stints, what: str) -> pd.DataFrame:
    """A table from `read_by_season`, with its seasons labelled as the stints label them.

    2023 may end a season or start one, so the players who are listed under it decide. Seasons
    that the stints lack are kept. `what` names the table in messages, as "The box scores".
    """
    seasons, ids = (table.index.get_level_values(key) for key in _KEYS)
    theirs = {label: year for label in seasons.unique() if (year := start_year(label)) is not None}
    ours = {year: label for label in stints.seasons if (year := start_year(label)) is not None}
    if not theirs or not ours or len(ours) < len(stints.seasons):
        return _if_any_label_is_shared(table, stints, what)
    if not ids.isin(stints.player_ids.astype("str")).any():
        raise InputError(
            f"{what} and the stints have no player in common: ids look like {ids[0]} against "
            f"{stints.player_ids[0]}. Use the same ids in both."
        )

    example, own = max(theirs, key=theirs.__getitem__), stints.seasons[-1]
    # A lone year may be either end of a season that the other table spells out.
    readings = {0, _spans_years(own) - _spans_years(example)}
    listed = ids.to_series().groupby(seasons.map(theirs.get).to_numpy()).agg(set).to_dict()
    shift = season_shift(listed, _who_played(stints, ours), readings)
    if shift is None:
        raise InputError(
            f"{what} have seasons like {example} and the stints like {own}, and their players do "
            "not show which season is which. Label seasons alike in both."
        )
    if not shift and set(ours.values()) <= set(theirs):
        return table
    labels = {
        label: ours.get(year - shift) or _written_like(own, year - shift)
        for label, year in theirs.items()
    }
    if shift:
        warn(
            f"{what} are labelled a year {'later' if shift > 0 else 'earlier'} than the stints, "
            f"going by who played: their {example} is taken as {labels[example]}, and so on. "
            "Label seasons alike in both to silence this.",
            DataWarning,
        )
    return table.rename(index=labels, level="season")


def _if_any_label_is_shared(table: pd.DataFrame, stints: Stints, what: str) -> pd.DataFrame:
    """Seasons that have no year of their own can only be matched by name."""
    theirs = sorted(table.index.unique("season"))
    if not set(theirs) & set(stints.seasons):
        raise InputError(
            f"{what} and the stints have no season in common: {', '.join(theirs[-2:])} against "
            f"{', '.join(stints.seasons[-2:]) or 'no season column'}. Label seasons alike in both."
        )
    return table


def _who_played(stints: Stints, labels: dict[int, str]) -> PlayersByYear:
    ids, played = stints.player_ids.astype("str"), {}
    for year, label in labels.items():
        rows = (stints.games["season"] == label).to_numpy()[stints.game]
        played[year] = set(ids[pd.unique(stints.lineups[rows].ravel())].tolist())
    return played


def _spans_years(label: str) -> bool:
    """True of 2022-23 and 202223, but not of 2022 or Season 3."""
    numbers = re.findall(r"\d+", label)
    return len(numbers) > 1 or int(numbers[0]) != start_year(label)


def _written_like(label: str, year: int) -> str:
    if _spans_years(label):
        return nba_season(year)
    return re.sub(r"\d+", str(year), label)


def _mostly_numbers(column: pd.Series) -> bool:
    """One stray word must be reported, and not turn a column of numbers into one to ignore."""
    return bool(column.dropna().astype(str).str.strip().str.fullmatch(_LIKE_A_NUMBER).mean() > 0.5)


def _numbers(column: pd.Series) -> np.ndarray:
    """Season totals pass 1,000, which much of the world writes as 1.000."""
    if pd.api.types.is_string_dtype(column):
        text = column.str.strip()
        grouped, small = (text.str.fullmatch(r) for r in (r"[1-9]\d?\.\d{3}", r"\d{1,3}"))
        if (grouped | small | text.isna()).all() and small.mean() > 0.1:
            reason = (
                "stands among whole numbers, so its point may group thousands. Write it with none"
            )
            cells.refuse(column, grouped.to_numpy(bool), reason)
    return cells.numbers(column)
