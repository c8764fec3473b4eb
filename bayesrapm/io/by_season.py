"""Tables of numbers by season and player, such as box scores or someone else's ratings."""

import pandas as pd

from bayesrapm.data import cells
from bayesrapm.errors import InputError
from bayesrapm.io.columns import rename, require
from bayesrapm.io.tables import Source, opened

_KEYS = ["season", "player_id"]


def read_by_season(source: Source, role: str, column: str | None = None) -> pd.DataFrame:
    """One `column`, or else every column of numbers, indexed by season and player_id as text."""
    with opened(source, role) as table:
        table = rename(table, {"season": "", "player_id": "id|personid", "pts": "points"})
        require(table, _KEYS, "Rename a column if it has another name.")
        numeric = [name for name in table.columns.drop(_KEYS) if _mostly_numbers(table[name])]
        if not numeric or column not in (None, *numeric):
            wanted = "column of numbers" if column is None else f"numeric column {column!r}"
            raise InputError(f"there is no {wanted} among {', '.join(map(str, table.columns))}.")
        values = {name: cells.numbers(table[name]) for name in ([column] if column else numeric)}
        keys = pd.DataFrame({key: cells.texts(table[key]) for key in _KEYS})
        return keys.assign(**values).dropna(subset=_KEYS).set_index(_KEYS)


def _mostly_numbers(column: pd.Series) -> bool:
    """One stray word must be reported, and not turn a column of numbers into one to ignore."""
    return bool(
        column.dropna().astype(str).str.fullmatch(r"\s*[-−+]?[\d.,]+(e[-+]?\d+)?\s*").mean() > 0.5
    )
