"""Which rows can be used, and what to say about the rest."""

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn

MAX_BAD_SHARE = 0.05
ROWS_SHOWN = 5
NO_POSSESSIONS = "no possessions"


def screen(
    raw: Stints, rows: pd.Index, name: str, strict: bool
) -> tuple[np.ndarray, dict[str, int]]:
    """The rows to keep, and how many of the others each cause accounts for."""
    keep = np.ones(len(raw), dtype=bool)
    impossible = np.zeros_like(keep)
    left_out, details = {}, []
    for cause, found in _faults(raw).items():
        found = found & keep
        if count := int(found.sum()):
            left_out[cause] = count
            keep &= ~found
            if cause != NO_POSSESSIONS:
                impossible |= found
                details.append(f"{count:,} with {cause} ({_list_rows(rows[found])})")

    if details:
        _object(impossible, raw, "; ".join(details), name, strict)
    if not keep.any():
        raise InputError("no row has any possessions.")
    return keep, left_out


def _faults(raw: Stints) -> dict[str, np.ndarray]:
    """Rows by cause. A row counts under the first that applies."""
    counts = [*raw.possessions.T, *([] if raw.points is None else raw.points.T)]
    players = np.sort(raw.lineups.reshape(len(raw), -1)).T
    return {
        "negative counts": np.any([count < 0 for count in counts], axis=0),
        NO_POSSESSIONS: raw.weight == 0,
        "missing counts": ~np.all([np.isfinite(count) for count in counts], axis=0),
        "a missing player": players[0] < 0,
        "a repeated player": np.any(list(map(np.equal, players[1:], players[:-1])), axis=0),
        "no game_id": raw.game < 0,
    }


def _object(impossible: np.ndarray, raw: Stints, details: str, name: str, strict: bool) -> None:
    size = np.abs(raw.possessions).sum(axis=1)
    known = np.isfinite(size)
    # A row whose possessions are unreadable counts as an average one.
    size[~known] = size[known].mean() if known.any() else 1
    share = size[impossible].sum() / size.sum() if size.any() else 0
    summary = f"{impossible.sum():,} of {len(raw):,} rows cannot be right"
    if strict:
        raise InputError(f"{summary}, and strict reading allows none: {details}.")
    if share > MAX_BAD_SHARE:
        raise InputError(
            f"{summary}, and they hold {share:.1%} of the possessions, "
            f"over the {MAX_BAD_SHARE:.0%} that may be left out: {details}."
        )
    warn(f"{name}: {summary} and were left out: {details}.", DataWarning)


def _list_rows(rows: pd.Index) -> str:
    listed = ", ".join(map(str, rows[:ROWS_SHOWN])) + (", ..." if len(rows) > ROWS_SHOWN else "")
    return f"rows {listed}" if len(rows) > 1 else f"row {listed}"
