"""Merging rows that each hold one team's offense into stints that hold both."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.data.tallies import TALLIES

# In play order, most rows hand the ball to the same five opponents. With a pair of rows per
# stint, half do. In a shuffled table, or one sorted by team, hardly any do.
MIN_HANDOVERS = 0.25


def pair(rows: Stints, side: np.ndarray, clock: np.ndarray | None) -> Stints:
    """A stint for each run of the same players, or for each matchup if the order is unknown."""
    order, begins, ordered = _runs(rows, side, clock)
    stint = np.empty_like(order)
    stint[order] = np.cumsum(begins) - 1
    stints = rows.take_rows(order[begins])

    def total(counts: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(stint, one_side) for one_side in counts.T])

    return replace(
        stints,
        possessions=total(rows.possessions),
        points=None if rows.points is None else total(rows.points),
        extra=_merge_extra(rows, stints.extra, stint, side),
        lead=stints.lead if ordered else None,
    )


def play_order(rows: Stints, clock: np.ndarray | None) -> np.ndarray:
    """The rows by game, and within it by the clock or else as they came."""
    if clock is None:
        return rows.game.argsort(kind="stable")
    return np.lexsort([clock, *_periods(rows), rows.game])


def _periods(rows: Stints) -> list[np.ndarray]:
    if "period" not in rows.extra:
        return []
    period = rows.extra["period"]
    if period.hasnans:
        period = period.groupby(rows.game).ffill().bfill()
    return [pd.factorize(period, sort=True)[0].astype(np.int32)]


def _runs(
    rows: Stints, side: np.ndarray, clock: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """An order with each stint's rows together, where each begins, and whether it is time's."""
    shared = [rows.game, *_periods(rows)]
    if rows.importance is not None:
        shared.append(pd.factorize(rows.importance)[0].astype(np.int32))
    matchups = np.column_stack([*shared, rows.lineups.reshape(len(rows), -1)])
    # As one opaque value each, whole rows can be compared and sorted.
    matchup = matchups.view(f"V{matchups[0].nbytes}").ravel()

    def runs(order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ordered = matchup[order]
        return order, np.append(True, ordered[1:] != ordered[:-1])

    order, begins = runs(play_order(rows, clock))
    handovers = np.sum(~begins[1:] & (np.diff(side[order]) != 0))
    if clock is not None or handovers >= MIN_HANDOVERS * len(rows):
        return order, begins, True
    _, first_row, group = np.unique(matchup, return_index=True, return_inverse=True)
    return *runs(first_row[group].argsort(kind="stable")), False


def _merge_extra(
    rows: Stints, first: pd.DataFrame, stint: np.ndarray, side: np.ndarray
) -> pd.DataFrame:
    """Add up each side's tallies, and keep the other columns that hold for a whole stint."""
    tallies = [name for name in first.select_dtypes("number") if name.lower() in TALLIES]
    steady = [
        name
        for name in first.columns.drop(tallies)
        if first[name].array.take(stint).equals(rows.extra[name].array)
    ]
    extra = first[steady]
    for index, side_name in enumerate(SIDES):
        for name in tallies:
            # The one tally in an offense's row that belongs to the defense.
            own = (side != index) if name.lower() == "dreb" else (side == index)
            total = np.bincount(stint, np.where(own, cells.numbers(rows.extra[name]), 0))
            whole = first[name].dtype.kind in "iu" and np.isfinite(total).all()
            extra[f"{side_name}_{name.lower()}"] = total.astype(np.int64) if whole else total
    # Two rows for a whole stint may each give its length, which must not be added up.
    if "seconds" in first.select_dtypes("number") and rows.possessions.max() <= 1:
        return extra.assign(seconds=rows.extra["seconds"].groupby(stint).sum().array)
    return extra
