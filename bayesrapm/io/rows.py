"""Turning a table's rows into arrays of lineups, possessions and points, before any is checked.

Lineups may have a column for each slot, a list for each team, or a column for each player.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesrapm.data import cells
from bayesrapm.data.games import SCORES
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io.checks import Faults
from bayesrapm.io.columns import (
    MAPPING_ADVICE,
    TableLayout,
    find_columns,
    find_layout,
    list_columns,
    rename_columns,
    require_columns,
)
from bayesrapm.io.games import find_final_scores, find_games
from bayesrapm.io.players import identify_college_players, read_slot_names
from bayesrapm.io.possessions import put_home_first
from bayesrapm.io.schedules import fill_from_schedule

EVENT_COLUMNS = {"event": "event_msg_type action_type event_type type_text event_num action_number"}
ONE_LINEUP = {"lineup": "lineup_id group_id group_name players player_#"}
PLAY_BY_PLAY_ADVICE = (
    "Play-by-play must first be made into possessions or stints with their lineups: pbpstats and "
    "sportsdataverse do that, and `bayesrapm download` fetches them ready made."
)
# The first one present is used, so those that can be part of an id or a name come last.
PLAYER_SEPARATORS = ["|", ";", ",", "/", " - ", "-", "_", " "]
USUAL_LINEUP_SIZE = 5
MAX_POINTS_PER_ROW = 2.5  # on average, where each row is one possession
PACE_SECONDS = 48 * 60


@dataclass(frozen=True)
class TableRows:
    """A table's rows in file order, with the home team first, and -1 or NaN for what is missing.

    `side` is that of the offense or team whose row it is, in the layouts that have one. `clock`
    orders the possessions of a period, if the table does.
    """

    unchecked: Stints
    side: np.ndarray
    clock: np.ndarray | None
    faults: Faults


def apply_layout(
    table: pd.DataFrame, columns: Mapping[str, str]
) -> tuple[pd.DataFrame, TableLayout]:
    """Find the table's layout, and give its columns our names."""
    layout = find_layout(table, columns)
    table = rename_columns(table, layout.vocabulary, columns)
    if layout.count_slots(table.columns):
        return table, layout
    if (narrow := _gather_player_columns(table, layout)) is not None:
        return narrow, layout
    if find_columns(table, EVENT_COLUMNS):
        raise InputError(f"this is play-by-play, with no lineups. {PLAY_BY_PLAY_ADVICE}")
    if find_columns(table, ONE_LINEUP):
        raise InputError(
            "each row has one team's lineup, and the opponents' five are needed too, since ratings "
            "allow for who was faced. Give them as opponent_lineup, beside team_lineup."
        )
    raise InputError(
        f"it has no lineups, only {list_columns(table)}. The nearest layout is {layout}."
        f"{MAPPING_ADVICE}"
    )


def read_rows(
    table: pd.DataFrame, layout: TableLayout, schedule: pd.DataFrame | None, pace: float | None
) -> TableRows:
    lineups, player_ids, overfull = _read_lineups(table, layout.prefixes)
    margin_only = "margin" in layout.vocabulary and "margin" in table
    if layout.by_offense:
        possessions, points = _read_offense(table)
    else:
        possessions = _read_possessions(table, layout.prefixes, pace)
        points = _read_points(table, layout.prefixes, possessions, margin_only)
    if points is not None and np.isnan(points[:, 0]).all():  # as in a table for prediction
        points = None

    game, games, has_games = find_games(table)
    faults = {"too many players": overfull}
    scores = find_final_scores(table, game, games.index) if has_games else {}
    games = games.assign(**dict(zip(SCORES, scores.values(), strict=False)))
    if schedule is not None:
        games, unscheduled = fill_from_schedule(games, schedule, "game_id" in table)
        faults["a game not in the schedule"] = unscheduled[game]

    extra = [name for name in layout.extra_columns(table) if name not in scores]
    rows = Stints(
        player_ids=player_ids,
        lineups=lineups,
        possessions=possessions,
        points=points,
        game=game,
        games=games,
        extra=cells.infer_types(table[extra]).reset_index(drop=True),
        players=read_slot_names(table, layout.prefixes, player_ids),
        has_home="has_home" not in games or bool(games["has_home"].any()),
        importance=cells.numbers(table["importance"]) if "importance" in table else None,
        has_games=has_games,
        margin_only=margin_only and points is not None,
        embedded_players=True,
    )
    rows, side = put_home_first(rows, table, layout)
    rows = identify_college_players(rows, table)
    timed = layout.by_offense and "play_order" in table
    return TableRows(rows, side, cells.numbers(table["play_order"]) if timed else None, faults)


# Lineups


def _read_lineups(
    table: pd.DataFrame, prefixes: tuple[str, str]
) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """Return sorted positions (row, team, slot) in the player ids, the ids, and the overfull rows.

    A missing player is -1. The lineup size is the most that at least half of the lineups have.
    """
    for prefix in prefixes:
        if f"{prefix}_lineup" in table and f"{prefix}_1" not in table:
            table = table.assign(**_spread_lists(table[f"{prefix}_lineup"], prefix))
    slots = [re.fullmatch(rf"(?:{'|'.join(prefixes)})_(\d\d?)", name) for name in table.columns]
    width = max((int(slot[1]) for slot in slots if slot), default=USUAL_LINEUP_SIZE)
    first = 0 if f"{prefixes[0]}_0" in table else 1
    names = [f"{prefix}_{slot}" for prefix in prefixes for slot in range(first, width + 1)]
    # A last column that is nearly empty need not be there for both teams.
    last = [name for prefix in prefixes if (name := f"{prefix}_{width}") in table]
    spare = len(last) == 1 and table[last[0]].count() < len(table) / 2
    require_columns(table, [name for name in names if not (spare and name.endswith(f"_{width}"))])
    present = [name for name in names if name in table]
    codes, ids = cells.identifiers(pd.concat([table[name] for name in present], ignore_index=True))
    columns = codes.reshape(len(present), -1)
    if spare:
        columns = np.insert(columns, np.argmin([name in table for name in names]), -1, axis=0)
    lineups = _sort_lineups(columns.reshape(2, -1, len(table)))

    overfull = np.zeros(len(table), dtype=bool)
    while np.sum(full := lineups[..., 0] >= 0) < np.sum(lineups[..., -1] >= 0) / 2:
        overfull |= full.any(axis=1)
        lineups = np.ascontiguousarray(lineups[..., 1:])
    return lineups, ids.rename("player_id"), overfull


def _sort_lineups(slots: np.ndarray) -> np.ndarray:
    """Sort (team, slot, row) by slot. Exchanging columns is far faster than sorting short rows."""
    for first, second in combinations(slots.swapaxes(0, 1), 2):
        lower = np.minimum(first, second)
        np.maximum(first, second, out=second)
        first[:] = lower
    return np.ascontiguousarray(slots.transpose(2, 0, 1))


def _spread_lists(column: pd.Series, prefix: str) -> dict[str, pd.Series]:
    """Make a column for each slot, and one more if any list is longer than the commonest."""
    lists = _split_lists(column)
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    size = np.bincount(lengths[lengths > 0], minlength=2)[1:].argmax() + 1
    players, starts = pc.list_flatten(lists), np.cumsum(lengths) - lengths
    if size >= 2 * USUAL_LINEUP_SIZE and re.search(r"[^\W\d]", str(players[0])):
        reason = f"splits into {size} players. Separate players with | or ; and not within a name"
        cells.refuse(column, lengths == size, reason)
    return {
        f"{prefix}_{slot + 1}": players.take(pa.array(starts + slot, mask=lengths <= slot))
        .to_pandas()
        .set_axis(column.index)
        for slot in range(size + (lengths.max() > size))
    }


def _split_lists(column: pd.Series) -> pa.Array:
    if any(map(pd.api.types.is_list_like, column.dropna().head(1))):
        try:
            return pa.array(column, from_pandas=True)
        except pa.ArrowException:
            raise InputError(f"column {column.name} must hold lists of one kind of id.") from None
    codes, text = cells.distinct(column)
    text = text.str.strip("[](){} ")
    if text.str.contains(r"""^['"].*['"][,\s]+['"]""").mean() > 0.5:  # as in 'Doe, J', 'Roe, R'
        text = text.str.strip("'\"")
        pattern = r"""['"][,\s]+['"]"""
    else:
        used = (s for s in PLAYER_SEPARATORS if text.str.contains(s, regex=False).mean() > 0.5)
        separator = next(used, ",")
        # Quotes and spaces around an id go with the separator.
        text = text.str.strip(separator + "'\"")
        pattern = rf"""['"\s]*{re.escape(separator)}['"\s]*"""
    return pc.split_pattern_regex(pa.array(text), pattern).take(codes)


def _gather_player_columns(table: pd.DataFrame, layout: TableLayout) -> pd.DataFrame | None:
    """Replace a column of 1, -1 and 0 for each player by two lists. Without any, return None."""
    signs = {}
    for name in layout.extra_columns(table):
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
        f"{prefix}_lineup": [players[row].tolist() for row in matrix == sign]
        for prefix, sign in zip(layout.prefixes, (1, -1), strict=True)
    }
    return table.drop(columns=players).assign(**lineups)


# Possessions and points, by row and team


def has_one_count(table: pd.DataFrame, layout: TableLayout) -> bool:
    """Say whether a lone `possessions` column serves both teams, without saying whose it counts."""
    plainer = {f"{layout.prefixes[0]}_possessions", "total_possessions"} & set(table.columns)
    return not layout.by_offense and not plainer and "possessions" in table


def _read_both_teams(table: pd.DataFrame, prefixes: tuple[str, str], count: str) -> np.ndarray:
    names = [f"{prefix}_{count}" for prefix in prefixes]
    require_columns(table, names)
    return np.column_stack([cells.numbers(table[name]) for name in names])


def _read_possessions(
    table: pd.DataFrame, prefixes: tuple[str, str], pace: float | None
) -> np.ndarray:
    # What one unit of each stand-in is worth in possessions for one team.
    worth = {"total_possessions": 0.5, "possessions": 1.0}
    worth |= {"seconds": (pace or 0) / PACE_SECONDS, "minutes": 60 * (pace or 0) / PACE_SECONDS}
    name = next((name for name in worth if name in table), None)
    if name is None or any(f"{prefix}_possessions" in table for prefix in prefixes):
        return _read_both_teams(table, prefixes, "possessions")
    if not worth[name]:
        raise InputError(
            f"it has {name} but no {prefixes[0]}_possessions and {prefixes[1]}_possessions. To "
            "estimate them, give a team's possessions per 48 minutes with pace= or --pace: about "
            f"100 in the NBA, 96 in the WNBA and 83 in college.{MAPPING_ADVICE}"
        )
    return np.repeat(worth[name] * cells.numbers(table[name])[:, None], 2, axis=1)


def _read_points(
    table: pd.DataFrame, prefixes: tuple[str, str], possessions: np.ndarray, margin_only: bool
) -> np.ndarray | None:
    """Read the points. Given only margins, make some up at about a point a possession."""
    if margin_only:
        margin = cells.numbers(table["margin"])
        lower = (possessions.mean(axis=1) - np.abs(margin) / 2).clip(0).round()
        return lower[:, None] + np.column_stack([margin, -margin]).clip(0)
    scored = any(f"{prefix}_points" in table for prefix in prefixes)
    return _read_both_teams(table, prefixes, "points") if scored else None


def _read_offense(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
    """Read the offense's possessions and points, and put zeros beside them for the defense."""
    points = cells.numbers(table["points"]) if "points" in table else None
    # Capped, so that one stray cell does not speak for the table.
    total = 0 if points is None else np.nansum(np.minimum(points, 30))
    if "possessions" not in table and total > MAX_POINTS_PER_ROW * max(len(table), 10):
        raise InputError(
            "missing column possessions: the rows have too many points to be one possession "
            f"each, unless those are a running score.{MAPPING_ADVICE}"
        )
    zero = np.zeros(len(table))
    possessions = cells.numbers(table["possessions"]) if "possessions" in table else zero + 1
    if "count_as_possession" in table:
        possessions = np.where(cells.flags(table["count_as_possession"]) == 0, 0, possessions)
    scores = None if points is None else np.column_stack([points, zero])
    return np.column_stack([possessions, zero]), scores
