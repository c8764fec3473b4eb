"""Which rows can be used, and what to say about the rest."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.scoring import too_many_possessions

MAX_BAD_SHARE = 0.05
ROWS_SHOWN = 5

NO_POSSESSIONS = "no possessions"
NO_PLAYERS = "no players"
NO_IMPORTANCE = "importance 0"
REPEATED_PLAYER = "a repeated player"

type Faults = dict[str, np.ndarray]


@dataclass(frozen=True)
class Screen:
    """Leaves rows out of one table, and tells the user once."""

    name: str
    row_numbers: pd.Index
    strict: bool
    max_left_out: float = MAX_BAD_SHARE

    def mended(self, fault: str, mend: str) -> None:
        """Tell the user of a fault that has only one reading."""
        if self.strict:
            raise InputError(f"{fault}. Without strict reading, {mend}.")
        warn(f"{self.name}: {fault}, so {mend}.", DataWarning)

    def __call__(self, raw: Stints, gaps: Faults, faults: Faults) -> tuple[Stints, np.ndarray]:
        """The usable rows and their positions, given the layout's own normal gaps and faults."""
        if raw.importance is not None:
            gaps = gaps | {NO_IMPORTANCE: raw.importance == 0}
        candidates = _faults(raw, gaps, faults)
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
            raise InputError(f"no row can be used: {self._details(raw, left_out)}.")
        # A few rows without players are normal, but the user should hear of many.
        if NO_PLAYERS in left_out and _share(raw, left_out[NO_PLAYERS]) > MAX_BAD_SHARE:
            impossible[NO_PLAYERS] = left_out[NO_PLAYERS]
        if impossible:
            count = f"{np.sum(list(impossible.values())):,} of {len(raw):,} rows"
            warn(f"{self.name}: left out {count}: {self._details(raw, impossible)}.", DataWarning)

        kept = np.flatnonzero(keep)
        counts = {cause: int(found.sum()) for cause, found in left_out.items()}
        return replace(
            raw.take_rows(kept) if left_out else raw, left_out={**raw.left_out, **counts}
        ), kept

    def _refuse_too_many(self, raw: Stints, impossible: Faults) -> None:
        details = self._details(raw, impossible)
        if self.strict:
            raise InputError(f"strict reading allows no row that cannot be right; found {details}.")
        share = _share(raw, np.any(list(impossible.values()), axis=0))
        if share > self.max_left_out:
            raise InputError(
                f"rows that cannot be right may hold up to {self.max_left_out:.0%} of the "
                f"possessions; these hold {share:.1%}: {details}. To fit the other rows, raise "
                "max_left_out= or --max-left-out."
            )

    def _details(self, raw: Stints, faults: Faults) -> str:
        def note(cause: str) -> str:
            if cause != REPEATED_PLAYER:
                return ""
            return f": player {_most_repeated(raw, faults[cause])}; namesakes need ids of their own"

        return "; ".join(
            f"{found.sum():,} with {cause} ({list_rows(self.row_numbers[found])}{note(cause)})"
            for cause, found in faults.items()
        )


def _faults(raw: Stints, gaps: Faults, others: Faults) -> Faults:
    """Rows by cause. A row counts under the first that applies."""
    counts = [*raw.possessions.T, *([] if raw.points is None else raw.points.T)]
    if raw.importance is not None:
        counts.append(raw.importance)
    missing, repeated = broken_lineups(raw.lineups)
    return {
        "negative counts": np.any([count < 0 for count in counts], axis=0),
        **gaps,
        "a missing player": missing,
        REPEATED_PLAYER: repeated,
        "missing counts": ~np.all([np.isfinite(count) for count in counts], axis=0),
        "no game_id": raw.game < 0,
        **others,
    }


def broken_lineups(lineups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that lack a player, and those that have one twice."""
    players = lineups.reshape(len(lineups), -1).T.copy()
    return players.min(axis=0) < 0, np.any([a == b for a, b in combinations(players, 2)], axis=0)


def _most_repeated(raw: Stints, found: np.ndarray) -> object:
    players = np.sort(raw.lineups[found].reshape(found.sum(), -1))
    return raw.player_ids[np.bincount(players[:, 1:][np.diff(players) == 0]).argmax()]


def _share(raw: Stints, found: np.ndarray) -> float:
    """The share of all possessions. A row whose own are unknown counts as an average one."""
    size = np.abs(raw.possessions).sum(axis=1)
    known = np.isfinite(size) & ~too_many_possessions(raw)
    size[~known] = size[known].mean() if known.any() else 1
    return size[found].sum() / size.sum() if size.any() else 0


def list_rows(rows: pd.Index) -> str:
    listed = ", ".join(map(str, rows[:ROWS_SHOWN])) + (", ..." if len(rows) > ROWS_SHOWN else "")
    return f"rows {listed}" if len(rows) > 1 else f"row {listed}"
