"""The home side's lead as each stint begins, and whether a table's rows can give it."""

import numpy as np
import pandas as pd

from bayesrapm.data import cells

LONGEST_GAME = 180  # possessions a team: six overtimes are about 160
MAX_BROKEN_GAMES = 0.1
# Order is judged from the steps between a game's rows, when there are enough to be sure.
FEWEST_STEPS, MOST_STEPS = 100, 2000
FAR_APART = 7  # rows
FEWEST_GAMES, MOST_GAMES = 20, 500
# The interquartile range of games' possessions, over the median. The NBA has 0.07 and college 0.13.
WIDEST_SPREAD = 0.4
SHORT_STINT = 2  # possessions a side


def lead_from_margins(
    margin: np.ndarray, game: np.ndarray, order: np.ndarray | None = None
) -> np.ndarray:
    """The sum of the earlier margins in each row's game. `order` sorts rows by game and time."""
    order = game.argsort(kind="stable") if order is None else order
    before = np.cumsum(margin[order]) - margin[order]
    begins = np.diff(game[order], prepend=-2) != 0
    lead = np.empty(len(margin))
    lead[order] = before - before[begins][np.cumsum(begins) - 1]
    return lead


def in_play_order(
    game: np.ndarray, lineups: np.ndarray, weight: np.ndarray, extra: pd.DataFrame
) -> bool:
    """False if games are plainly partial or pooled, or their rows merged or out of order."""
    period = _period_numbers(extra["period"]) if "period" in extra else np.ones(len(game))
    begins = np.diff(game, prepend=-1) != 0
    step = np.diff(period, prepend=0)
    broken = np.where(begins, period > 1, (step < 0) | (step > 1))
    broken |= (np.bincount(game, weight) > LONGEST_GAME)[game]
    if len(np.unique(game[broken])) > MAX_BROKEN_GAMES * begins.sum():
        return False

    rows = np.flatnonzero(~begins & (step == 0))[:MOST_STEPS]
    change = lineups[rows, 0] - lineups[rows - 1, 0]
    first_change = change[np.arange(len(rows)), (change != 0).argmax(axis=1)]
    if _looks_sorted(first_change) or _looks_sorted(weight[rows] - weight[rows - 1]):
        return False
    if "period" not in extra and _looks_merged(game, lineups):
        return False
    if (step[~begins] > 0).any():  # rising periods settle it
        return True
    return not (_looks_shuffled(game, lineups, rows) or _looks_reversed(lineups, begins))


def looks_filtered(game: np.ndarray, weight: np.ndarray) -> bool:
    """Whether rows were plainly taken out of the games, and with them part of the score."""
    possessions = np.bincount(game, weight)
    if len(possessions) >= FEWEST_GAMES:
        lower, median, upper = np.quantile(possessions, [0.25, 0.5, 0.75])
        if upper - lower > WIDEST_SPREAD * median:
            return True
    return _lacks_short_stints(weight[:MOST_STEPS])


def _lacks_short_stints(weight: np.ndarray) -> bool:
    """A cut leaves many stints just above it, and a long tail. Fixed shifts give neither."""
    if len(weight) < FEWEST_STEPS or (shortest := weight.min()) < SHORT_STINT:
        return False
    at_the_cut, just_above = (np.mean((weight - shortest) // 1 == n) for n in (0, 1))
    return bool(min(at_the_cut, just_above) > 0.1 and np.quantile(weight, 0.95) > 2 * shortest)


def _looks_reversed(lineups: np.ndarray, begins: np.ndarray) -> bool:
    """Teams start with the same few lineups, and finish with many different ones."""
    rows = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
    first, last = (
        len(np.unique(np.concatenate(lineups[each[:MOST_GAMES]]), axis=0)) for each in rows
    )
    return first - last > 3 * (first + last) ** 0.5


def _period_numbers(period: pd.Series) -> np.ndarray:
    """4 for 4, Q4 or 4th. Overtime has no number, and so says nothing about order."""
    if pd.api.types.is_numeric_dtype(period):
        return cells.numbers(period)
    codes, text = cells.distinct(period)
    return text.str.extract(r"(?i)^(?!.*o[tv])\D*(\d+)")[0].to_numpy(float)[codes]


def _looks_sorted(steps: np.ndarray) -> bool:
    signs = np.sign(steps[steps != 0])
    return len(signs) >= FEWEST_STEPS and abs(signs.mean()) > 0.8


def _looks_merged(game: np.ndarray, lineups: np.ndarray) -> bool:
    """Over dozens of games, some matchup comes back unless its rows were added together."""
    matchups = np.column_stack([game[:MOST_STEPS], *lineups[:MOST_STEPS].swapaxes(0, 1)])
    return len(game) >= MOST_STEPS / 4 and not pd.DataFrame(matchups).duplicated().any()


def _looks_shuffled(game: np.ndarray, lineups: np.ndarray, rows: np.ndarray) -> bool:
    """Few players change at once, so neighbours share more of them than distant rows do."""
    rows = rows[rows >= FAR_APART]
    rows = rows[game[rows] == game[rows - FAR_APART]]
    size = lineups.shape[2]
    if len(rows) < FEWEST_STEPS:
        return False

    def changed(distance: int) -> float:
        same = lineups[rows, :, :, None] == lineups[rows - distance, :, None, :]
        return size - same.sum() / (2 * len(rows))

    # With one substitute a side, any two lineups are a single change apart.
    return changed(1) > max(0.9 * changed(FAR_APART), 1)
