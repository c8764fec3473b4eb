"""Rows and games that are in a table twice. Counting them again would narrow every interval.

Short rows repeat by chance, so a copy is a whole stretch, a whole game, one of far more repeats
than chance explains, or a repeat in a place where the table has no other rows.
"""

import numpy as np
import pandas as pd
from pandas.util import hash_array

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io.games import MIRRORED_ADVICE

STRETCH = 8  # rows
FEWEST_LINEUPS = 5  # that a copy must run through
LONG_ROW, FEW_TWINS = 2, 5  # possessions a side; rows
ROWS_PER_STRAY = 100  # at least, to know where a table's rows belong
ODD = np.uint64(0x9E3779B97F4A7C15)  # spreads a key's parts over all 64 bits


def copied_rows(rows: Stints, side: np.ndarray, clock: np.ndarray | None) -> np.ndarray:
    """The rows that repeat others. Of each set of twins, the first is kept."""
    lineups, counts = _lineup_keys(rows), _count_keys(rows)
    # Who was on the floor, and when. Then what they did there.
    place = (lineups[:, 0] * ODD + lineups[:, 1]) * ODD + (3 * rows.game + side).astype(np.uint64)
    play = counts[:, 0] * ODD + counts[:, 1]
    for name, part in [("period", place), ("seconds", play)]:
        if name in rows.extra:
            part[:] = part * ODD + pd.factorize(rows.extra[name])[0].astype(np.uint64)
    if clock is not None:
        play += hash_array(clock)
    key = place * ODD + play
    codes, distinct = pd.factorize(key)
    if len(distinct) == len(rows):
        return np.zeros(len(rows), dtype=bool)
    copied = _in_repeated_stretch(key, lineups[:, 0] + lineups[:, 1], np.bincount(codes)[codes] > 1)
    rest = np.flatnonzero(~copied) if copied.any() else slice(None)
    copied[rest] = _in_multiplied_game(codes[rest], rows.game[rest] + 1)
    telling = ~copied & (rows.weight >= (LONG_ROW if clock is None else 0))
    if _more_twins_than_chance(codes[telling], place[telling], play[telling]):
        return pd.Index(codes).duplicated()
    return copied | _strays(codes, place, rows)


def _strays(codes: np.ndarray, place: np.ndarray, rows: Stints) -> np.ndarray:
    """Repeats that are out of place, if every row in such a place is a repeat.

    Most tables keep a game's rows together, and begin a new row only when the players or the period
    change. `codes` and `rows.game` must be numbered in order of first appearance.
    """
    repeated = np.append(False, codes[1:] <= np.maximum.accumulate(codes)[:-1])
    after_its_game = rows.game < np.maximum.accumulate(rows.game)
    no_substitution = np.append(False, place[1:] == place[:-1])
    strays = np.zeros(len(rows), dtype=bool)
    # Two short rows in a row may well agree by chance.
    for odd, shortest in [(after_its_game, 0), (no_substitution, LONG_ROW)]:
        if repeated[odd].all() and ROWS_PER_STRAY * odd.sum() <= len(rows):
            strays |= odd & (rows.weight >= shortest).any(where=odd)
    return strays


def _more_twins_than_chance(codes: np.ndarray, place: np.ndarray, play: np.ndarray) -> bool:
    """Two rows of one matchup should agree about as often as any two rows do."""
    twins = len(codes) - np.count_nonzero(np.bincount(codes))
    if twins <= FEW_TWINS:
        return False
    rows, alike = (np.bincount(pd.factorize(key)[0]) for key in (place, play))
    expected = np.sum(rows * (rows - 1) / 2) * np.sum((alike / len(codes)) ** 2)
    return twins > FEW_TWINS + 5 * expected


def _in_repeated_stretch(key: np.ndarray, matchup: np.ndarray, twinned: np.ndarray) -> np.ndarray:
    """Only rows that each have a twin somewhere can be part of one, or of its original."""
    copied = np.zeros(len(key), dtype=bool)
    so_far = np.append(0, np.cumsum(twinned))
    starts = np.flatnonzero(so_far[STRETCH:] - so_far[:-STRETCH] == STRETCH)
    stretch = np.zeros(len(starts), np.uint64)
    for offset in range(STRETCH):
        stretch = stretch * ODD + key[starts + offset]
    again = starts[pd.Index(stretch).duplicated()]
    firsts, lasts = again[np.diff(again, prepend=-2) > 1], again[np.diff(again, append=-2) != 1]
    for start, end in zip(firsts, lasts + STRETCH, strict=True):
        copied[start:end] |= len(set(matchup[start:end].tolist())) >= FEWEST_LINEUPS
    return copied


def _in_multiplied_game(codes: np.ndarray, game: np.ndarray) -> np.ndarray:
    """Where every row of a game is there a multiple of k times, all but one in k."""
    times = np.bincount(codes)[codes]
    suspects = np.flatnonzero((np.bincount(game, times == 1) == 0)[game])
    copied = np.zeros(len(codes), dtype=bool)
    if len(suspects):
        table = pd.DataFrame({"code": codes, "game": game, "times": times}).iloc[suspects]
        multiple = table.groupby("game")["times"].transform(np.gcd.reduce)
        varied = table.groupby("game")["code"].transform("nunique") >= FEWEST_LINEUPS
        copied[suspects] = varied & (table.groupby("code").cumcount() % multiple > 0)
    return copied


def second_views(rows: Stints, side: np.ndarray) -> np.ndarray:
    """Where both teams list a game's stints, the rows of one. `rows` have the home team first."""
    lineups, game = _lineup_keys(rows), rows.game + 1
    period = pd.factorize(rows.extra["period"])[0] if "period" in rows.extra else 0
    when = (game + period * (len(rows.games) + 1)).astype(np.uint64)
    key = pd.Index((lineups[:, 0] * ODD + lineups[:, 1]) * ODD + when)
    home, away = (np.bincount(game, side == index) for index in (0, 1))
    shared = np.bincount(game, (side == 1) & key.isin(key[side == 0]))
    mirrored = shared > np.minimum(home, away) / 2
    return mirrored[game] & (side == (home >= away)[game])


def refuse_mirrored(stints: Stints) -> None:
    """Refuse a game in which every stint is there again with its sides exchanged."""
    # In a mirrored game, whatever one side has cancels what the other has.
    lowest = stints.lineups[:, :, 0]
    balance = np.bincount(stints.game, lowest[:, 0] - lowest[:, 1])
    suspects = (balance == 0) & _long_enough(stints)
    if not suspects.any():
        return
    stints = stints.take_games(suspects)
    sides = _lineup_keys(stints) ^ _count_keys(stints)
    there, back = (_by_game(stints, hash_array(a * ODD + b)) for a, b in (sides.T, sides.T[::-1]))
    if (mirrored := there == back).any():
        raise InputError(
            f"game {stints.games.index[mirrored.argmax()]} has each stint twice, once with the "
            f"sides exchanged. {MIRRORED_ADVICE}"
        )


def refuse_repeated_games(stints: Stints) -> None:
    """Refuse two ids for one game: the same day or season, lineups, possessions and points."""
    if stints.points is None:
        return
    # A sum that few games share singles out those whose rows are worth comparing.
    total = np.bincount(stints.game, np.pi * stints.weight**2 + stints.margin**2).round(6)
    key = hash_array(total)
    for name in ("season", "date"):
        if name in stints.games:
            key = key * ODD + pd.factorize(stints.games[name])[0].astype(np.uint64)
    suspects = pd.Index(key).duplicated(keep=False) & _long_enough(stints)
    if not suspects.any():
        return
    stints = stints.take_games(suspects)
    sides = _lineup_keys(stints) ^ _count_keys(stints)
    rows = _by_game(stints, hash_array(sides[:, 0] + sides[:, 1]))
    games = pd.Series(key[suspects] * ODD + rows, stints.games.index)
    if (again := games.duplicated()).any():
        first = (games == games[again].iloc[0]).idxmax()
        raise InputError(
            f"Games {first} and {again.idxmax()} are one game given twice: they have the same "
            f"lineups, possessions and points. Remove one. Games repeated in all: {again.sum():,}."
        )


def _lineup_keys(rows: Stints) -> np.ndarray:
    places = hash_array(np.arange(1, rows.lineups.shape[2] + 1)) | np.uint64(1)
    return hash_array((rows.lineups @ places.view(np.int64)).ravel()).reshape(-1, 2)


def _count_keys(rows: Stints) -> np.ndarray:
    counts = rows.possessions if rows.points is None else rows.possessions * np.pi + rows.points
    return counts.view(np.uint64) ^ (counts.view(np.uint64) >> np.uint64(32))


def _by_game(stints: Stints, keys: np.ndarray) -> np.ndarray:
    return np.add.reduceat(keys, np.searchsorted(stints.game, np.arange(len(stints.games))))


def _long_enough(stints: Stints) -> np.ndarray:
    return np.bincount(stints.game) >= STRETCH
