"""Merging rows that each hold one team's offense into stints that hold both."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints

# In play order, most rows hand the ball to the same five opponents. With a pair of rows per
# stint, half do. In a shuffled table, or one sorted by team, hardly any do.
MIN_HANDOVERS = 0.25


def pair(rows: Stints, side: np.ndarray, clock: np.ndarray | None) -> Stints:
    """A stint for each run of the same players, or for each matchup if the order is unknown."""
    order, begins = _runs(rows, side, clock)
    stint = np.empty_like(order)
    stint[order] = np.cumsum(begins) - 1
    stints = rows.take_rows(order[begins])

    def total(counts: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(stint, one_side) for one_side in counts.T])

    return replace(
        stints,
        possessions=total(rows.possessions),
        points=None if rows.points is None else total(rows.points),
        extra=_merge_extra(rows, stints.extra, stint),
    )


def _runs(
    rows: Stints, side: np.ndarray, clock: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows in which each stint's are together, and where in it one begins."""
    when = [rows.game]
    if "period" in rows.extra:
        when.append(pd.factorize(rows.extra["period"], sort=True)[0].astype(np.int32))
    matchups = np.column_stack([*when, rows.lineups.reshape(len(rows), -1)])
    # As one opaque value each, whole rows can be compared and sorted.
    matchup = matchups.view(f"V{matchups[0].nbytes}").ravel()

    def runs(order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ordered = matchup[order]
        return order, np.append(True, ordered[1:] != ordered[:-1])

    if clock is not None:
        return runs(np.lexsort([clock, *reversed(when)]))
    order, begins = runs(rows.game.argsort(kind="stable"))
    if np.sum(~begins[1:] & (np.diff(side[order]) != 0)) >= MIN_HANDOVERS * len(rows):
        return order, begins
    _, first_row, group = np.unique(matchup, return_index=True, return_inverse=True)
    return runs(first_row[group].argsort(kind="stable"))


def _merge_extra(rows: Stints, first: pd.DataFrame, stint: np.ndarray) -> pd.DataFrame:
    """Keep the columns that hold for a whole stint, and not those about single possessions."""
    steady = [
        name for name in first if first[name].array.take(stint).equals(rows.extra[name].array)
    ]
    extra = first[steady]
    # Two rows for a whole stint may each give its length, which must not be added up.
    if "seconds" in first.select_dtypes("number") and rows.possessions.max() <= 1:
        return extra.assign(seconds=rows.extra["seconds"].groupby(stint).sum().array)
    return extra
