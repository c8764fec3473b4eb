"""The share of a game that each listed player is expected to be on court for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.fading import FadedSums

# The most that anyone is expected to play, unless the roster is too short for that.
FULL_SHARE = 0.8
# After this many half-lives a game's weight is lost in rounding, so it need not be read.
_FORGOTTEN = 45


class Recency(NamedTuple):
    """How earlier games are weighed, for games that are near or far.

    A record starts with `padding` games at `unseen_share`, and halves every `half_life` days. A
    team that has no roster has the players of its `recent_games`; one who has just missed m games
    may still be out, so his share is times exp(−`absence` √m).
    """

    half_life: float
    padding: float
    unseen_share: float
    recent_games: int
    absence: float


TONIGHT = Recency(half_life=20, padding=0.001, unseen_share=0.2, recent_games=10, absence=1)
SEASON = Recency(half_life=1000, padding=5, unseen_share=0.1, recent_games=30, absence=0.3)


def usual_shares(
    past: Appearances, player: np.ndarray, day: np.ndarray, missed: np.ndarray, recency: Recency
) -> np.ndarray:
    """What each player would get on a `day`, having just `missed` games, whoever else is listed.

    A fringe player who misses a game was probably not picked, and a star was probably hurt. So
    missed games count against a player in proportion to how far he is from a full share.
    """
    rows = np.flatnonzero(past.day > day.min() - _FORGOTTEN * recency.half_life)
    rows = rows[np.isin(past.player[rows], player)]
    who = past.player[rows]
    gaps = past.games_missed(who, past.games, past.game[rows], past.side[rows])
    values = np.column_stack([past.share[rows], np.ones(len(rows)), gaps])
    sums = FadedSums(who, past.day[rows], values, recency.half_life)
    shares, games, gaps = sums.before(player, day).T
    games, gaps = games + recency.padding, gaps + missed
    share = (shares + recency.unseen_share * recency.padding) / games
    return share * (1 - gaps / (games + gaps) * (1 - share / FULL_SHARE).clip(0))


def fill_the_floor(
    usual: np.ndarray, given: np.ndarray, side: np.ndarray, size: int, tilt: np.ndarray | float = 0
) -> np.ndarray:
    """Shares that add up to `size` on each side. `given` is NaN where a share is to be found.

    Those players' log-odds, plus any `tilt`, shift together, so an absent star's time goes mostly
    to the middle of the rotation, who have room for it. Given shares change only if the rest cannot
    make up the difference, and then in proportion.
    """
    free, shares = np.isnan(given), np.nan_to_num(given).clip(max=1)
    count = np.bincount(side, free)
    room = (size - np.bincount(side, shares)).clip(0, count)
    ceiling = np.maximum(FULL_SHARE, room / count.clip(1))[side[free]]
    odds, fixed = (logit((usual / FULL_SHARE).clip(0.001, 0.98)) + tilt)[free], shares[~free]
    shares[free] = _adding_up(lambda shift: ceiling * expit(odds + shift), side[free], room)
    shares[~free] = _adding_up(
        lambda shift: np.minimum(fixed * np.exp(shift), 1), side[~free], size - room
    )
    return shares


def _adding_up(
    shares: Callable[[np.ndarray], np.ndarray], side: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """Bisect for the shift of each side at which its shares add up to its total."""
    shift = np.zeros(len(total))
    for step in 32 * 0.5 ** np.arange(48 * bool(len(side))):
        shift += np.where(np.bincount(side, shares(shift[side]), len(total)) < total, step, -step)
    return shares(shift[side])


def rotations(
    share: np.ndarray, side: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stints in which everyone plays exactly their share. The rows must be sorted by `side`.

    Each side's shares are laid end to end and wrapped onto its places, a game long each, and the
    game is cut wherever a place changes hands. No share is over 1, so nobody is in two places.

    Returns each stint's game, its part of that game, and the rows on court by (stint, side, slot).
    """
    ends = pd.Series(share).groupby(side).cumsum().to_numpy()
    games = side[-1] // 2 + 1
    game, cut = np.append(side // 2, np.arange(games)), np.append(ends % 1, np.ones(games))
    order = np.lexsort([cut, game])
    game, cut = game[order], cut[order]
    length = cut - np.where(np.diff(game, prepend=-1) > 0, 0, np.roll(cut, 1))
    game, cut, length = (each[length > 1e-9] for each in (game, cut, length))
    places = (2 * size * game + cut - length / 2)[:, None] + np.arange(2 * size)
    return game, length, np.searchsorted(side * size + ends, places).reshape(-1, 2, size)
