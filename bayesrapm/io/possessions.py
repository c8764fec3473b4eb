"""Tables with one team's offense in each row, per possession or per stint."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.lead import lead_from_margins
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.data.tallies import TALLIES
from bayesrapm.errors import InputError
from bayesrapm.io.games import with_nba_season_labels
from bayesrapm.io.scoring import FEWEST_POSSESSIONS, margins_for_lead
from bayesrapm.io.screening import NO_PLAYERS, NO_POSSESSIONS, Faults, Screen

OFFENSE_ADVICE = (
    "Home and away lineups are not offense and defense: call them home_1..5 and away_1..5, and "
    "say who has the ball with offense_team or offense_is_home."
)


def stints_from_offenses(
    raw: Stints, side: np.ndarray, clock: np.ndarray | None, screen: Screen, faults: Faults
) -> Stints:
    """Merge rows that have the home team first, and the counts of the offense on its `side`."""
    if raw.points is not None and raw.has_games:
        margin = margins_for_lead(raw) * (side >= 0)
        raw = replace(raw, lead=lead_from_margins(margin, raw.game, play_order(raw, clock)))
    # A free throw outside any possession still counts towards the score of its stint.
    scoreless = True if raw.points is None else ~(raw.points[:, 0] + raw.points[:, 1] > 0)
    gaps = {
        NO_POSSESSIONS: (raw.weight == 0) & scoreless,
        NO_PLAYERS: (raw.lineups[:, 0, -1] < 0) | (raw.lineups[:, 1, -1] < 0),
    }
    neither = {"an offense that is neither the home nor the away team": side < 0}
    rows, kept = screen(raw, gaps, faults | neither)
    # Only now, when a row of totals no longer passes for a game.
    rows = replace(rows, games=with_nba_season_labels(rows.games))
    _require_both_offenses(rows)
    return _without_idle(pair(rows, side[kept], None if clock is None else clock[kept]))


def _require_both_offenses(rows: Stints) -> None:
    """Refuse lineups that do not change places when the ball changes hands."""
    if rows.points is None or rows.possessions.sum() < FEWEST_POSSESSIONS:
        return
    first = rows.lineups[:5000]
    if np.mean((first[1:, 0] == first[:-1, 1]).all(axis=1)) > 0.25:
        raise InputError(f"the same players are the offense whoever has the ball. {OFFENSE_ADVICE}")
    home, away = (np.bincount(rows.game, own) for own in rows.possessions.T)
    if np.minimum(home, away).sum() < 0.1 * (home + away).sum():
        raise InputError(
            f"only one team in each game has the ball, and both must. {OFFENSE_ADVICE}"
        )


def _without_idle(stints: Stints) -> Stints:
    idle = stints.weight == 0
    if idle.all():
        raise InputError("no row has any possessions.")
    if not idle.any():
        return stints
    count = stints.left_out.get(NO_POSSESSIONS, 0) + int(idle.sum())
    stints = replace(stints, left_out={**stints.left_out, NO_POSSESSIONS: count})
    return stints.take_rows(np.flatnonzero(~idle))


# MERGED: Merging rows that each hold one team's offense into stints that hold both.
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
