"""Which rows can be used, and what to say about the rest."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn

MAX_BAD_SHARE = 0.05
ROWS_SHOWN = 5

NO_POSSESSIONS = "no possessions"
NO_PLAYERS = "no players"

type Faults = dict[str, np.ndarray]


@dataclass(frozen=True)
class Screen:
    """Leaves rows out of one table, and tells the user once."""

    name: str
    row_numbers: pd.Index
    unscheduled: np.ndarray
    strict: bool

    def __call__(self, raw: Stints, gaps: Faults, faults: Faults) -> tuple[Stints, np.ndarray]:
        """The usable rows and their positions, given the layout's own normal gaps and faults."""
        if raw.importance is not None:
            gaps = gaps | {"importance 0": raw.importance == 0}
        candidates = _faults(raw, gaps) | {"a game not in the schedule": self.unscheduled} | faults
        keep = np.ones(len(raw), dtype=bool)
        left_out = {}
        for cause, found in candidates.items():
            if (found := found & keep).any():
                left_out[cause] = found
                keep &= ~found

        impossible = {cause: found for cause, found in left_out.items() if cause not in gaps}
        if impossible:
            self._refuse_too_many(raw, impossible)
        if not keep.any():
            raise InputError(f"no row can be used: {self._details(left_out)}.")
        # A few rows without players are normal, but the user should hear of many.
        if NO_PLAYERS in left_out and _share(raw, left_out[NO_PLAYERS]) > MAX_BAD_SHARE:
            impossible[NO_PLAYERS] = left_out[NO_PLAYERS]
        if impossible:
            count = f"{np.sum(list(impossible.values())):,} of {len(raw):,} rows"
            warn(f"{self.name}: left out {count}: {self._details(impossible)}.", DataWarning)

        kept = np.flatnonzero(keep)
        counts = {cause: int(found.sum()) for cause, found in left_out.items()}
        return replace(raw.take_rows(kept) if left_out else raw, left_out=counts), kept

    def _refuse_too_many(self, raw: Stints, impossible: Faults) -> None:
        details = self._details(impossible)
        if self.strict:
            raise InputError(f"strict reading allows no row that cannot be right; found {details}.")
        share = _share(raw, np.any(list(impossible.values()), axis=0))
        if share > MAX_BAD_SHARE:
            raise InputError(
                f"rows that cannot be right may hold up to {MAX_BAD_SHARE:.0%} of the "
                f"possessions; these hold {share:.1%}: {details}."
            )

    def _details(self, faults: Faults) -> str:
        return "; ".join(
            f"{found.sum():,} with {cause} ({_list_rows(self.row_numbers[found])})"
            for cause, found in faults.items()
        )


def _faults(raw: Stints, gaps: Faults) -> Faults:
    """Rows by cause. A row counts under the first that applies."""
    counts = [*raw.possessions.T, *([] if raw.points is None else raw.points.T)]
    if raw.importance is not None:
        counts.append(raw.importance)
    players = raw.lineups.reshape(len(raw), -1).T.copy()
    return {
        "negative counts": np.any([count < 0 for count in counts], axis=0),
        **gaps,
        "a missing player": players.min(axis=0) < 0,
        "a repeated player": np.any([a == b for a, b in combinations(players, 2)], axis=0),
        "missing counts": ~np.all([np.isfinite(count) for count in counts], axis=0),
        "no game_id": raw.game < 0,
    }


def _share(raw: Stints, found: np.ndarray) -> float:
    """The share of all possessions. A row whose own are unknown counts as an average one."""
    size = np.abs(raw.possessions).sum(axis=1)
    known = np.isfinite(size)
    size[~known] = size[known].mean() if known.any() else 1
    return size[found].sum() / size.sum() if size.any() else 0


def _list_rows(rows: pd.Index) -> str:
    listed = ", ".join(map(str, rows[:ROWS_SHOWN])) + (", ..." if len(rows) > ROWS_SHOWN else "")
    return f"rows {listed}" if len(rows) > 1 else f"row {listed}"
