"""From one table, in any layout, to valid stints in time order."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.combine import in_time_order
from bayesrapm.data.games import REST
from bayesrapm.data.lead import in_play_order, lead_from_margins, looks_filtered
from bayesrapm.data.scores import SCORES, final_scores
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io import repeats, scoring
from bayesrapm.io.columns import MissingColumnError
from bayesrapm.io.counts import has_one_count
from bayesrapm.io.games import complete
from bayesrapm.io.identities import padded_rows
from bayesrapm.io.layouts import TableLayout
from bayesrapm.io.possessions import stints_from_offenses
from bayesrapm.io.rows import TableRows, in_our_names, read_rows
from bayesrapm.io.screening import MAX_BAD_SHARE, NO_IMPORTANCE, NO_POSSESSIONS, Screen, list_rows


def build_stints(
    table: pd.DataFrame,
    name: str,
    columns: Mapping[str, str],
    schedule: pd.DataFrame | None,
    strict: bool,
    pace: float | None = None,
    max_left_out: float = MAX_BAD_SHARE,
) -> Stints:
    table = _without_total(table)
    if table.empty:
        raise InputError("it is empty: there are no rows.")
    table, layout = in_our_names(table, columns)
    try:
        rows = read_rows(table, layout, schedule, pace)
    except MissingColumnError as error:
        raise InputError(f"{error} The nearest layout is {layout}.") from None
    screen = Screen(name, table.index, strict, max_left_out)
    again, left_out = _counted_before(rows, layout, screen)
    if again.any():
        table = table[~again]
        rows = read_rows(table, layout, schedule, pace)
        screen = replace(screen, row_numbers=table.index)

    raw = scoring.with_possible_rate(replace(rows.unchecked, left_out=left_out), screen.mended)
    faults = rows.faults | {
        "0 or -1 in place of a player": padded_rows(raw),
        "more points than the possessions allow": scoring.too_many_points(raw),
        "too many possessions": scoring.too_many_possessions(raw),
    }
    lead_given = "lead" in table and layout.sides == SIDES and not layout.by_offense
    if layout.by_offense:
        stints = stints_from_offenses(raw, rows.side, rows.clock, screen, faults)
    else:
        raw = replace(raw, lead=cells.numbers(table["lead"]) if lead_given else _lead(raw))
        if layout.sides != SIDES:
            faults["a team that is neither home nor away"] = rows.side < 0
        stints, _ = screen(raw, {NO_POSSESSIONS: raw.weight == 0}, faults)
    stints = _in_games(stints)
    repeats.refuse_mirrored(stints)
    stints = scoring.with_one_teams_possessions(stints, has_one_count(table, layout), screen.mended)
    _warn_of_overlong_games(stints, name)
    return stints if _lead_holds(stints, lead_given) else replace(stints, lead=None)


def _without_total(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet's last row may add up the others."""
    label = " ".join(map(str, table.iloc[-1:, :1].to_numpy().ravel()))
    return table[:-1] if re.fullmatch(r"(?i)\s*(grand )?(totals?|sum):?\s*", label) else table


def _counted_before(
    rows: TableRows, layout: TableLayout, screen: Screen
) -> tuple[np.ndarray, dict[str, int]]:
    """The rows that say again what others have said, and how many there are by cause."""
    found = {}
    if layout.sides != SIDES and not layout.by_offense:
        found["the other team's view"] = repeats.second_views(rows.unchecked, rows.side)
    viewed = found.get("the other team's view", np.False_)
    copies = found["a copy"] = repeats.copied_rows(rows.unchecked, rows.side, rows.clock) & ~viewed
    if copies.any():
        where = list_rows(screen.row_numbers[copies])
        screen.mended(f"{copies.sum():,} rows are copies of others ({where})", "they are left out")
    return copies | viewed, {cause: int(n.sum()) for cause, n in found.items() if n.any()}


def _lead(raw: Stints) -> np.ndarray | None:
    if raw.points is None or not raw.has_games:
        return None
    return lead_from_margins(scoring.margins_for_lead(raw), raw.game)


def _in_games(stints: Stints) -> Stints:
    # Among the stints' own columns, given back-to-backs outlast any joining of parts.
    given = {name: stints.games[name].astype("boolean") for name in REST if name in stints.games}
    extra = stints.extra.assign(**{name: flag.array[stints.game] for name, flag in given.items()})
    scores = stints.games.filter(SCORES)
    stints = in_time_order(replace(stints, games=complete(stints.games), extra=extra))
    return replace(stints, scores=final_scores(stints.games.join(scores)))


def _warn_of_overlong_games(stints: Stints, name: str) -> None:
    if (overlong := scoring.overlong_games(stints)).any():
        warn(
            f"{name}: game {stints.games.index[overlong.argmax()]} has "
            f"{stints.game_weight[overlong.argmax()]:,.0f} possessions a team, more than a game "
            "can hold. Give each game once and under an id of its own, or leave game_id out.",
            DataWarning,
        )


def _lead_holds(stints: Stints, given: bool) -> bool:
    if stints.lead is None or not np.isfinite(stints.lead).all():
        return False
    if given:
        return True
    # Rows of importance 0 were counted in the lead before they were dropped.
    if NO_IMPORTANCE not in stints.left_out and looks_filtered(stints.game, stints.weight):
        return False
    return in_play_order(stints.game, stints.lineups, stints.weight, stints.extra)
