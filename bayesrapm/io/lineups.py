"""Lineups, from a column per player or from a list per side."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesrapm.data import cells
from bayesrapm.errors import InputError
from bayesrapm.io.columns import require

# The first one present is used, so those that can be part of an id or a name come last.
SEPARATORS = ["|", ";", ",", "/", " - ", "-", "_", " "]
USUAL_SIZE = 5


def read_lineups(table: pd.DataFrame, sides: tuple[str, str]) -> tuple[np.ndarray, pd.Index]:
    """Sorted positions (row, side, slot) in the player ids, with -1 for a missing player."""
    for side in sides:
        if f"{side}_lineup" in table and f"{side}_1" not in table:
            table = table.assign(**_spread(table[f"{side}_lineup"], side))
    slots = [re.fullmatch(rf"(?:{'|'.join(sides)})_(\d\d?)", name) for name in table.columns]
    size = max((int(slot[1]) for slot in slots if slot), default=USUAL_SIZE)
    if f"{sides[0]}_0" in table:
        raise InputError("players' columns must be numbered from 1; these start at 0.")
    names = [f"{side}_{slot}" for side in sides for slot in range(1, size + 1)]
    require(table, names)
    codes, ids = cells.identifiers(pd.concat([table[name] for name in names], ignore_index=True))
    lineups = np.ascontiguousarray(codes.reshape(2 * size, -1).T).reshape(-1, 2, size)
    lineups.sort()
    return lineups, ids.rename("player_id")


def _spread(column: pd.Series, side: str) -> dict[str, pd.Series]:
    """A column per player. The commonest length of list is the lineup size."""
    lists = _as_lists(column)
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    size = np.bincount(lengths[lengths > 0], minlength=2)[1:].argmax() + 1
    cells.refuse(column, lengths > size, f"has more than the {size} players of other rows")
    players, starts = pc.list_flatten(lists), np.cumsum(lengths) - lengths
    return {
        f"{side}_{slot + 1}": players.take(pa.array(starts + slot, mask=lengths <= slot))
        .to_pandas()
        .set_axis(column.index)
        for slot in range(size)
    }


def _as_lists(column: pd.Series) -> pa.Array:
    if column.dropna().head(1).map(pd.api.types.is_list_like).any():
        try:
            return pa.array(column, from_pandas=True)
        except pa.ArrowException:
            raise InputError(f"column {column.name} must hold lists of one kind of id.") from None
    codes, text = cells.distinct(column)
    text = text.str.strip("[](){} ")
    separator = next((s for s in SEPARATORS if text.str.contains(s, regex=False).mean() > 0.5), ",")
    # Quotes and spaces around an id go with the separator.
    pattern = rf"""['"\s]*{re.escape(separator)}['"\s]*"""
    return pc.split_pattern_regex(pa.array(text.str.strip(separator + "'\"")), pattern).take(codes)
