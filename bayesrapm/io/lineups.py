"""Lineups, from a column for each slot, a list for each side, or a column for each player."""

import re
from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesrapm.data import cells
from bayesrapm.data.players import with_id_type
from bayesrapm.errors import InputError
from bayesrapm.io.columns import recognise, require

# The first one present is used, so those that can be part of an id or a name come last.
PLAYER_SEPARATORS = ["|", ";", ",", "/", " - ", "-", "_", " "]
USUAL_SIZE = 5


def read_lineups(
    table: pd.DataFrame, sides: tuple[str, str]
) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """Sorted positions (row, side, slot) in the player ids, the ids, and the overfull rows.

    A missing player is -1. The lineup size is the most that at least half of the lineups have.
    """
    for side in sides:
        if f"{side}_lineup" in table and f"{side}_1" not in table:
            table = table.assign(**_spread(table[f"{side}_lineup"], side))
    slots = [re.fullmatch(rf"(?:{'|'.join(sides)})_(\d\d?)", name) for name in table.columns]
    width = max((int(slot[1]) for slot in slots if slot), default=USUAL_SIZE)
    first = 0 if f"{sides[0]}_0" in table else 1
    names = [f"{side}_{slot}" for side in sides for slot in range(first, width + 1)]
    # A last column that is nearly empty need not be there for both sides.
    last = [name for side in sides if (name := f"{side}_{width}") in table]
    spare = len(last) == 1 and table[last[0]].count() < len(table) / 2
    require(table, [name for name in names if not (spare and name.endswith(f"_{width}"))])
    present = [name for name in names if name in table]
    codes, ids = cells.identifiers(pd.concat([table[name] for name in present], ignore_index=True))
    columns = codes.reshape(len(present), -1)
    if spare:
        columns = np.insert(columns, np.argmin([name in table for name in names]), -1, axis=0)
    lineups = _sorted_lineups(columns.reshape(2, -1, len(table)))

    overfull = np.zeros(len(table), dtype=bool)
    while np.sum(full := lineups[..., 0] >= 0) < np.sum(lineups[..., -1] >= 0) / 2:
        overfull |= full.any(axis=1)
        lineups = np.ascontiguousarray(lineups[..., 1:])
    return lineups, ids.rename("player_id"), overfull


def slot_names(table: pd.DataFrame, sides: tuple[str, str], ids: pd.Index) -> pd.DataFrame:
    """The players table that columns such as HomePlayer1Name give, beside each slot's ids."""
    spellings = {f"{side}_#": f"{side}_player_#_name {side}_#_name" for side in sides}
    found = recognise([name for name in table if name.lower().endswith("name")], spellings)
    pairs = [
        table[[slot, name]].drop_duplicates().apply(cells.texts).set_axis(["id", "name"], axis=1)
        for slot, name in found.items()
        if slot in table
    ]
    if not pairs:
        return pd.DataFrame(index=ids[:0])
    return with_id_type(pd.concat(pairs).dropna().set_index("id").rename_axis("player_id"), ids)


def _sorted_lineups(slots: np.ndarray) -> np.ndarray:
    """From (side, slot, row). Exchanging whole columns is far faster than sorting short rows."""
    for first, second in combinations(slots.swapaxes(0, 1), 2):
        lower = np.minimum(first, second)
        np.maximum(first, second, out=second)
        first[:] = lower
    return np.ascontiguousarray(slots.transpose(2, 0, 1))


def _spread(column: pd.Series, side: str) -> dict[str, pd.Series]:
    """A column for each slot, and one more if any list is longer than the commonest."""
    lists = _as_lists(column)
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    size = np.bincount(lengths[lengths > 0], minlength=2)[1:].argmax() + 1
    players, starts = pc.list_flatten(lists), np.cumsum(lengths) - lengths
    if size >= 2 * USUAL_SIZE and re.search(r"[^\W\d]", str(players[0])):
        reason = f"splits into {size} players. Separate players with | or ; and not within a name"
        cells.refuse(column, lengths == size, reason)
    return {
        f"{side}_{slot + 1}": players.take(pa.array(starts + slot, mask=lengths <= slot))
        .to_pandas()
        .set_axis(column.index)
        for slot in range(size + (lengths.max() > size))
    }


def _as_lists(column: pd.Series) -> pa.Array:
    if any(map(pd.api.types.is_list_like, column.dropna().head(1))):
        try:
            return pa.array(column, from_pandas=True)
        except pa.ArrowException:
            raise InputError(f"column {column.name} must hold lists of one kind of id.") from None
    codes, text = cells.distinct(column)
    text = text.str.strip("[](){} ")
    if text.str.contains(r"""^['"].*['"][,\s]+['"]""").mean() > 0.5:  # as in 'Doe, J', 'Roe, R'
        text, pattern = text.str.strip("'\""), r"""['"][,\s]+['"]"""
    else:
        used = (s for s in PLAYER_SEPARATORS if text.str.contains(s, regex=False).mean() > 0.5)
        separator = next(used, ",")
        # Quotes and spaces around an id go with the separator.
        text = text.str.strip(separator + "'\"")
        pattern = rf"""['"\s]*{re.escape(separator)}['"\s]*"""
    return pc.split_pattern_regex(pa.array(text), pattern).take(codes)


def from_player_columns(
    table: pd.DataFrame, names: list[str], sides: tuple[str, str]
) -> pd.DataFrame | None:
    """The table with lineups in place of a column of 1, -1 and 0 for each player, if any."""
    signs = {}
    for name in names:
        with suppress(InputError):
            values = np.nan_to_num(cells.numbers(table[name]))
            if np.isin(values, [-1, 0, 1]).all() and not (values == 1).all():
                signs[name] = values.astype(np.int8)
    # A flag beside the players looks like one who only played at home, but unbalances the rows.
    away = [position for position, values in enumerate(signs.values()) if values.min() < 0]
    if len(away) < 2:
        return None
    matrix, players = np.column_stack(list(signs.values())), np.array(list(signs))
    spans = [slice(None), slice(away[0], None), slice(away[-1] + 1), slice(away[0], away[-1] + 1)]
    span = max(spans, key=lambda span: np.sum(matrix[:, span].sum(axis=1) == 0))
    matrix, players = matrix[:, span], players[span]
    lineups = {
        f"{side}_lineup": [players[row].tolist() for row in matrix == sign]
        for side, sign in zip(sides, (1, -1), strict=True)
    }
    return table.drop(columns=players).assign(**lineups)
