"""From one table, in any layout, to valid stints in time order."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.combine import in_time_order
from bayesrapm.data.games import REST
from bayesrapm.data.lead import in_play_order, running_lead
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import InputError
from bayesrapm.io.columns import rename, require
from bayesrapm.io.games import complete, find_games
from bayesrapm.io.layouts import HOME_AWAY, TableLayout, find_layout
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
        require(table, ["game_id"])
        games, unscheduled = consult(schedule, raw.games)
        raw = replace(raw, games=games)
    raw = replace(raw, has_home="has_home" not in raw.games or bool(raw.games["has_home"].any()))

    screen = Screen(name, table.index, unscheduled[raw.game], strict)
    given_lead = layout is HOME_AWAY and "lead" in table
    if layout is HOME_AWAY:
        if given_lead:
            raw = replace(raw, lead=cells.numbers(table["lead"]))
        elif raw.points is not None and raw.has_games:
            margin = np.nan_to_num(raw.margin, posinf=0, neginf=0)
            raw = replace(raw, lead=running_lead(margin, raw.game))
        stints, _ = screen(raw, gaps={NO_POSSESSIONS: raw.weight == 0}, faults={})
    else:
        stints = stints_from_offenses(raw, table, screen)
    stints = _finished(stints)
    if stints.lead is None or not np.isfinite(stints.lead).all():
        return replace(stints, lead=None)
    if given_lead or in_play_order(stints.game, stints.lineups, stints.weight, stints.extra):
        return stints
    return replace(stints, lead=None)


def _finished(stints: Stints) -> Stints:
    # Among the stints' own columns, given back-to-backs outlast any joining of parts.
    given = stints.games.filter(REST).astype("boolean")
    extra = stints.extra.assign(**{name: given[name].array[stints.game] for name in given})
    return in_time_order(replace(stints, games=complete(stints.games), extra=extra))


def _unchecked(table: pd.DataFrame, layout: TableLayout) -> Stints:
    """The table as it stands: in file order, with -1 and NaN for what is missing."""
    lineups, player_ids = read_lineups(table, layout.sides)
    possessions, points = _counts(table) if layout is HOME_AWAY else offense_counts(table)
    game, games, has_games = find_games(table)
    return Stints(
        player_ids=player_ids,
        lineups=lineups,
        possessions=possessions,
        points=None if points is None or np.isnan(points[:, 0]).all() else points,
        game=game,
        games=games,
        extra=cells.typed(table[layout.extra_columns(table)]).reset_index(drop=True),
        players=pd.DataFrame(index=player_ids[:0]),
        importance=cells.numbers(table["importance"]) if "importance" in table else None,
        has_games=has_games,
    )


def _counts(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
    """Possessions and points, by row and side."""

    def both_sides(count: str) -> np.ndarray:
        names = [f"{side}_{count}" for side in SIDES]
        require(table, names)
        return np.column_stack([cells.numbers(table[name]) for name in names])

    scored = "home_points" in table or "away_points" in table
    return both_sides("possessions"), both_sides("points") if scored else None
