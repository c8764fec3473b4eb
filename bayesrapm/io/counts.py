"""Possessions and points by row and side, from whichever columns the table has."""

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.errors import InputError
from bayesrapm.io.columns import MAPPING_ADVICE, require
from bayesrapm.io.layouts import TableLayout

MAX_POINTS_PER_ROW = 2.5  # on average, where each row is one possession
PACE_SECONDS = 48 * 60


def read_counts(
    table: pd.DataFrame, layout: TableLayout, pace: float | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Possessions and points. A table for prediction has no points, or only blank ones."""
    if layout.by_offense:
        possessions, points = _of_offense(table)
    else:
        possessions = _possessions(table, layout.sides, pace)
        scored = any(f"{side}_points" in table for side in layout.sides)
        points = _both_sides(table, layout.sides, "points") if scored else None
        if has_only_margins(table, layout):
            points = _points_with(cells.numbers(table["margin"]), possessions)
    return possessions, None if points is None or np.isnan(points[:, 0]).all() else points


def has_only_margins(table: pd.DataFrame, layout: TableLayout) -> bool:
    return "margin" in layout.vocabulary and "margin" in table


def _points_with(margin: np.ndarray, possessions: np.ndarray) -> np.ndarray:
    """Stand-ins that have these margins, at about a point a possession."""
    lower = (possessions.mean(axis=1) - np.abs(margin) / 2).clip(0).round()
    return lower[:, None] + np.column_stack([margin, -margin]).clip(0)


def has_one_count(table: pd.DataFrame, layout: TableLayout) -> bool:
    """Whether a lone `possessions` column serves both sides, without saying whose it counts."""
    plainer = {f"{layout.sides[0]}_possessions", "total_possessions"} & set(table.columns)
    return not layout.by_offense and not plainer and "possessions" in table


def _both_sides(table: pd.DataFrame, sides: tuple[str, str], count: str) -> np.ndarray:
    names = [f"{side}_{count}" for side in sides]
    require(table, names)
    return np.column_stack([cells.numbers(table[name]) for name in names])


def _possessions(table: pd.DataFrame, sides: tuple[str, str], pace: float | None) -> np.ndarray:
    # What one unit of each stand-in is worth in possessions for one side.
    worth = {"total_possessions": 0.5, "possessions": 1.0}
    worth |= {"seconds": (pace or 0) / PACE_SECONDS, "minutes": 60 * (pace or 0) / PACE_SECONDS}
    name = next((name for name in worth if name in table), None)
    if name is None or any(f"{side}_possessions" in table for side in sides):
        return _both_sides(table, sides, "possessions")
    if not worth[name]:
        raise InputError(
            f"it has {name} but no {sides[0]}_possessions and {sides[1]}_possessions. To estimate "
            "them, give a team's possessions per 48 minutes with pace= or --pace: about 100 in the "
            f"NBA, 96 in the WNBA and 83 in college.{MAPPING_ADVICE}"
        )
    return np.repeat(worth[name] * cells.numbers(table[name])[:, None], 2, axis=1)


def _of_offense(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
    """The offense's counts, and zeros for the defense."""
    points = cells.numbers(table["points"]) if "points" in table else None
    if "possessions" in table:
        possessions = cells.numbers(table["possessions"])
    elif points is not None and len(table) and _too_many_for_one_possession(points):
        raise InputError(
            "missing column possessions: the rows have too many points to be one possession "
            f"each, unless those are a running score.{MAPPING_ADVICE}"
        )
    else:
        possessions = np.ones(len(table))
    if "count_as_possession" in table:
        possessions = np.where(cells.flags(table["count_as_possession"]) == 0, 0, possessions)
    zero = np.zeros(len(table))
    scores = None if points is None else np.column_stack([points, zero])
    return np.column_stack([possessions, zero]), scores


def _too_many_for_one_possession(points: np.ndarray) -> bool:
    # Capped, so that one stray cell does not speak for the table.
    return np.nansum(np.minimum(points, 30)) > MAX_POINTS_PER_ROW * max(len(points), 10)
