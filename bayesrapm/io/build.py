"""From one table, in any layout, to valid stints in time order."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.combine import in_time_order
from bayesrapm.data.games import complete, game_facts, identify_games
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import InputError
from bayesrapm.io.columns import rename, require
from bayesrapm.io.layouts import HOME_AWAY, Layout, find_layout
from bayesrapm.io.lineups import read_lineups
from bayesrapm.io.possessions import offense_counts, stints_from_offenses
from bayesrapm.io.schedule import consult
from bayesrapm.io.screening import NO_POSSESSIONS, Screen


def build_stints(
    table: pd.DataFrame,
    name: str,
    columns: Mapping[str, str],
    schedule: pd.DataFrame | None,
    strict: bool,
) -> Stints:
    if table.empty:
        raise InputError("it is empty: there are no rows.")
    layout = find_layout(table, columns)
    table = rename(table, layout.vocabulary, columns)
    raw = _unchecked(table, layout)
    unscheduled = np.zeros(len(raw.games), dtype=bool)
    if schedule is not None:
        games, unscheduled = consult(schedule, raw.games)
        raw = replace(raw, games=games)

    screen = Screen(name, table.index, unscheduled[raw.game], strict)
    if layout is HOME_AWAY:
        stints, _ = screen(raw, gaps={NO_POSSESSIONS: raw.weight == 0}, faults={})
    else:
        stints = stints_from_offenses(raw, table, screen)
    return in_time_order(replace(stints, games=complete(stints.games)))


def _unchecked(table: pd.DataFrame, layout: Layout) -> Stints:
    """The table as it stands: in file order, with -1 and NaN for what is missing."""
    lineups, player_ids = read_lineups(table, layout.sides)
    possessions, points = _counts(table) if layout is HOME_AWAY else offense_counts(table)
    require(table, ["game_id"])
    game, game_ids = identify_games(table["game_id"])
    if game_ids.empty:
        raise InputError("column game_id is empty.")
    return Stints(
        player_ids=player_ids,
        lineups=lineups,
        possessions=possessions,
        points=None if points is None or np.isnan(points[:, 0]).all() else points,
        game=game,
        games=game_facts(table, game, game_ids),
        extra=cells.typed(table[layout.extra_columns(table)]).reset_index(drop=True),
        players=pd.DataFrame(index=player_ids[:0]),
        has_home="has_home" not in table or bool(cells.flags(table["has_home"]).any()),
    )


def _counts(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
    """Possessions and points, by row and side."""

    def both_sides(count: str) -> np.ndarray:
        names = [f"{side}_{count}" for side in SIDES]
        require(table, names)
        return np.column_stack([cells.numbers(table[name]) for name in names])

    scored = "home_points" in table or "away_points" in table
    return both_sides("possessions"), both_sides("points") if scored else None
