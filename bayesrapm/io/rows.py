"""A table's rows as arrays, before any is checked or merged."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.scores import SCORES
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import InputError
from bayesrapm.io import college, sides
from bayesrapm.io.columns import MAPPING_ADVICE, brief, recognise, rename, require
from bayesrapm.io.counts import has_only_margins, read_counts
from bayesrapm.io.games import find_games, repeated_scores
from bayesrapm.io.layouts import TableLayout, find_layout
from bayesrapm.io.lineups import from_player_columns, read_lineups, slot_names
from bayesrapm.io.schedules import consult
from bayesrapm.io.screening import Faults

EVENT_COLUMNS = {"event": "event_msg_type action_type event_type type_text event_num action_number"}
ONE_LINEUP = {"lineup": "lineup_id group_id group_name players player_#"}
PLAY_BY_PLAY_ADVICE = (
    "Play-by-play must first be made into possessions or stints with their lineups: pbpstats and "
    "sportsdataverse do that, and `bayesrapm download` fetches them ready made."
)
# A team's own row is read like an offense's, to find its side.
AS_OFFENSE = {"team": "offense_team", "opponent": "defense_team", "location": "offense_is_home"}


@dataclass(frozen=True)
class TableRows:
    """In file order, home team first, with -1 and NaN for what is missing.

    `side` is that of the offense or team whose row it is, in the layouts that have one.
    """

    unchecked: Stints
    side: np.ndarray
    clock: np.ndarray | None
    faults: Faults


def in_our_names(
    table: pd.DataFrame, columns: Mapping[str, str]
) -> tuple[pd.DataFrame, TableLayout]:
    """The table under our names for its columns, and its layout."""
    layout = find_layout(table, columns)
    table = rename(table, layout.vocabulary, columns)
    if layout.lineup_columns(set(table.columns)):
        return table, layout
    narrow = from_player_columns(table, layout.extra_columns(table), layout.sides)
    if narrow is not None:
        return narrow, layout
    if recognise(table.columns, EVENT_COLUMNS):
        raise InputError(f"this is play-by-play, with no lineups. {PLAY_BY_PLAY_ADVICE}")
    if recognise(table.columns, ONE_LINEUP):
        raise InputError(
            "each row has one team's lineup, and the opponents' five are needed too, since ratings "
            "allow for who was faced. Give them as opponent_lineup, beside team_lineup."
        )
    raise InputError(
        f"it has no lineups, only {brief(table.columns)}. The nearest layout is {layout}."
        f"{MAPPING_ADVICE}"
    )


def read_rows(
    table: pd.DataFrame, layout: TableLayout, schedule: pd.DataFrame | None, pace: float | None
) -> TableRows:
    lineups, player_ids, overfull = read_lineups(table, layout.sides)
    possessions, points = read_counts(table, layout, pace)
    game, games, has_games = find_games(table)
    faults = {"too many players": overfull}
    scores = repeated_scores(table, game, games.index) if has_games else {}
    games = games.assign(**dict(zip(SCORES, scores.values(), strict=False)))
    if schedule is not None:
        games, unscheduled = consult(schedule, games, "game_id" in table)
        faults["a game not in the schedule"] = unscheduled[game]
    extra = [name for name in layout.extra_columns(table) if name not in scores]
    rows = Stints(
        player_ids=player_ids,
        lineups=lineups,
        possessions=possessions,
        points=points,
        game=game,
        games=games,
        extra=cells.typed(table[extra]).reset_index(drop=True),
        players=slot_names(table, layout.sides, player_ids),
        has_home="has_home" not in games or bool(games["has_home"].any()),
        importance=cells.numbers(table["importance"]) if "importance" in table else None,
        has_games=has_games,
        margin_only=points is not None and has_only_margins(table, layout),
        embedded_players=True,
    )
    side, rows = _home_first(table, layout, rows)
    if college.has_college_names(rows):
        rows = college.with_college_ids(rows, table)
    timed = layout.by_offense and "play_order" in table
    return TableRows(rows, side, cells.numbers(table["play_order"]) if timed else None, faults)


def _home_first(
    table: pd.DataFrame, layout: TableLayout, rows: Stints
) -> tuple[np.ndarray, Stints]:
    if layout.sides != SIDES:
        named = table if layout.by_offense else table.filter(AS_OFFENSE).rename(columns=AS_OFFENSE)
        side, rows = sides.find_sides(named, rows)
        return side, sides.home_first(rows, side)
    if not layout.by_offense:
        return np.zeros(len(rows), dtype=int), rows
    if "offense_is_home" not in table:
        require(table, ["offense_team"])
        if rows.games.filter(["home_team", "home_team_id"]).empty:
            require(
                table, ["home_team"], " Give it there or in a schedule, or add offense_is_home."
            )
    # The lineups are in place already. Only the counts are the offense's.
    side, rows = sides.find_sides(table, rows)
    return side, replace(sides.home_first(rows, side), lineups=rows.lineups)
