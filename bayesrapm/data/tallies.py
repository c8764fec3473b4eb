"""The columns that count what happened in a game, which no forecast of it may read."""

import re

import numpy as np
import pandas as pd

from bayesrapm.data.cells import split_words
from bayesrapm.data.stints import SIDES, Stints

TALLIES = ("fg2a", "fg2m", "fg3a", "fg3m", "fta", "ftm", "oreb", "dreb", "tov")
BOX_COUNTS = {*TALLIES, "pts", "points", "fga", "fgm", "reb", "ast", "stl", "blk", "pf", "pfd"}
_OUTCOMES = {*BOX_COUNTS, "score", "margin", "minus", "plusminus", "won", "winner", "result"}
# What is known beforehand explains little of one stint's margin: a betting line correlates 0.1.
_TELLING = 0.6
# A count of events grows with the possessions. Anything that describes a lineup does not.
_GROWING = 0.2


def outcome_columns(stints: Stints) -> list[str]:
    """The columns of `extra` that are named as outcomes, or behave as tallies or margins do."""
    return [str(name) for name, column in stints.extra.items() if _is_outcome(column, stints)]


def _is_outcome(column: pd.Series, stints: Stints) -> bool:
    name = split_words(str(column.name))
    words = [word for word in re.findall(r"[a-z0-9]+", name) if word not in (*SIDES, "final")]
    if "".join(words) in _OUTCOMES:
        return True
    if not pd.api.types.is_numeric_dtype(column):
        return False
    values = column.to_numpy(float, na_value=np.nan)
    if max(abs(_correlation(values, each)) for each in (stints.margin, stints.target)) > _TELLING:
        return True
    of_a_side = any(side in name for side in SIDES)
    # Within a game, since a fast team's games also have more of everything.
    within = values - (np.bincount(stints.game, values) / np.bincount(stints.game))[stints.game]
    return (
        of_a_side
        and _correlation(within.round(9), stints.weight) > _GROWING
        and _changes_with_play(values, stints)
    )


def _changes_with_play(values: np.ndarray, stints: Stints) -> bool:
    """Whether the same ten players have different values in one game."""
    matchups = [stints.game, *stints.lineups.reshape(len(stints), -1).T]
    return bool((pd.Series(values).groupby(matchups).nunique() > 1).any())


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    known = np.isfinite(first)
    if not known.any() or not np.ptp(first[known]) or not np.ptp(second[known]):
        return 0.0
    return float(np.corrcoef(first[known], second[known])[0, 1])
