"""Finding what is in a table twice: copied rows, repeated games, and ids that several people share.

Counting a row again would narrow every interval. Short rows repeat by chance, so a copy is a whole
stretch, a whole game, one of far more repeats than chance explains, or a repeat in a place where
the table has no other rows. Rows are compared by 64-bit keys.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.util import hash_array

from bayesrapm.data.games import TEAMS
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.games import AWAY, HOME, MIRRORED_ADVICE

STRETCH = 8  # rows
FEWEST_LINEUPS = 5  # that a copy must run through
LONG_ROW = 2  # possessions a side
FEW_TWINS = 5  # rows
ROWS_PER_STRAY = 100  # at least, to know where a table's rows belong
ODD = np.uint64(0x9E3779B97F4A7C15)  # spreads a key's parts over all 64 bits

PLACEHOLDERS = ["0", "-1"]
NAMESAKES_SHOWN = 3
ROWS_OF_A_GAME = 5  # that show nearly everyone who played in it
MOST_ARRIVALS = 2  # at one team in a season, as on short contracts
# If more of the players change teams, those are picked afresh and say nothing of who is who.
MAX_MOVERS = 0.6


def find_copies(rows: Stints, side: np.ndarray, clock: np.ndarray | None) -> np.ndarray:
    """Find the rows that repeat others. Of each set of twins, the first is kept."""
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
    return copied | _find_strays(codes, place, rows)


def _find_strays(codes: np.ndarray, place: np.ndarray, rows: Stints) -> np.ndarray:
    """Find repeats that are out of place, if every row in such a place is a repeat.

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
    """Find runs of rows that repeat an earlier run. Only rows that are `twinned` can be in one."""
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
    """Where every row of a game is there a multiple of k times, find all but one in k."""
    times = np.bincount(codes)[codes]
    suspects = np.flatnonzero((np.bincount(game, times == 1) == 0)[game])
    copied = np.zeros(len(codes), dtype=bool)
    if len(suspects):
        table = pd.DataFrame({"code": codes, "game": game, "times": times}).iloc[suspects]
        multiple = table.groupby("game")["times"].transform(np.gcd.reduce)
        varied = table.groupby("game")["code"].transform("nunique") >= FEWEST_LINEUPS
        copied[suspects] = varied & (table.groupby("code").cumcount() % multiple > 0)
    return copied


def find_second_views(rows: Stints, side: np.ndarray) -> np.ndarray:
    """Where both teams list a game's stints, find the rows of the team that lists fewer."""
    lineups, game = _lineup_keys(rows), rows.game + 1
    period = pd.factorize(rows.extra["period"])[0] if "period" in rows.extra else 0
    when = (game + period * (len(rows.games) + 1)).astype(np.uint64)
    key = pd.Index((lineups[:, 0] * ODD + lineups[:, 1]) * ODD + when)
    home, away = (np.bincount(game, side == each) for each in (HOME, AWAY))
    shared = np.bincount(game, (side == AWAY) & key.isin(key[side == HOME]))
    mirrored = shared > np.minimum(home, away) / 2
    return mirrored[game] & (side == np.where(home >= away, AWAY, HOME)[game])


def refuse_mirrored_games(stints: Stints) -> None:
    """Refuse a game in which every stint is there again with its sides exchanged."""
    # In a mirrored game, whatever one side has cancels what the other has.
    lowest = stints.lineups[:, :, 0]
    balance = np.bincount(stints.game, lowest[:, 0] - lowest[:, 1])
    suspects = (balance == 0) & (np.bincount(stints.game) >= STRETCH)
    if not suspects.any():
        return
    stints = stints.take_games(suspects)
    home, away = (_lineup_keys(stints) ^ _count_keys(stints)).T
    mirrored = _game_keys(stints, home * ODD + away) == _game_keys(stints, away * ODD + home)
    if mirrored.any():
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
    suspects = pd.Index(key).duplicated(keep=False) & (np.bincount(stints.game) >= STRETCH)
    if not suspects.any():
        return
    stints = stints.take_games(suspects)
    home, away = (_lineup_keys(stints) ^ _count_keys(stints)).T
    games = pd.Series(key[suspects] * ODD + _game_keys(stints, home + away), stints.games.index)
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


def _game_keys(stints: Stints, row_keys: np.ndarray) -> np.ndarray:
    """Make a key for each game that does not depend on the order of its rows."""
    starts = np.searchsorted(stints.game, np.arange(len(stints.games)))
    return np.add.reduceat(hash_array(row_keys), starts)


# Ids that are not one person


def find_padded_rows(rows: Stints) -> np.ndarray:
    """Find the rows in which 0 or -1 stands for nobody. One who stays with a team is a player."""
    ids = rows.player_ids
    padded = np.zeros(len(rows), dtype=bool)
    for player in np.flatnonzero(ids.isin(pd.Index(PLACEHOLDERS).astype(ids.dtype))):
        times = (rows.lineups == player).sum(axis=2)
        row, side = np.nonzero(times)
        twice = np.sum(times.sum(axis=1) > 1) > 0.1 * len(row) and len(row) > 1
        when = rows.game[row] if rows.has_games else row
        if twice or _keeps_changing_teams(rows.lineups[row, side], when):
            padded[row] = True
    return padded


def _keeps_changing_teams(lineups: np.ndarray, game: np.ndarray) -> bool:
    """Say whether one player mostly starts a game with none of the last game's teammates."""
    if lineups.shape[1] == 1 or not len(lineups):
        return False
    order = game.argsort(kind="stable")
    games = np.split(lineups[order], np.flatnonzero(np.diff(game[order])) + 1)
    strangers = [np.isin(now[0], before).sum() == 1 for before, now in pairwise(games)]
    return sum(strangers) > len(strangers) / 2


def warn_of_namesakes(stints: Stints, scheduled: bool) -> None:
    """Warn of an id that plays for two teams in a day, or goes back and forth between them.

    If most do, and the teams are `scheduled` by another table, that table is probably out of step.
    """
    if not stints.has_games or not set(TEAMS) <= set(stints.games.columns):
        return
    if "date" not in stints.games and stints.lead is None:  # so the order may not be time's
        return
    team, names = pd.factorize(pd.concat([stints.games[name] for name in TEAMS]))
    order = np.arange(len(stints.games))
    seasons = pd.factorize(np.asarray(stints.games.get("year", 0 * order)))[0]
    player, game, team = _appearances_of_movers(stints, team.reshape(2, -1).T, seasons)
    season = seasons[game]
    day = np.asarray(stints.games.get("date", order))[game]
    moves = (np.diff(player) == 0) & (np.diff(season) == 0) & (np.diff(team) != 0)
    at_once = player[1:][moves & (day[1:] == day[:-1])]
    moved = np.column_stack([player, season, team])[1:][moves]
    arrivals, times = np.unique(moved, axis=0, return_counts=True)
    namesakes = np.union1d(at_once, arrivals[times > MOST_ARRIVALS, 0])
    if len(np.unique(player)) > MAX_MOVERS * len(stints.player_ids):
        if scheduled:
            warn(
                "The lineups contradict the schedule's teams: most players change teams, such as "
                f"{stints.player_ids[player[0]]}. Check that its game ids are those of the stints.",
                DataWarning,
            )
    elif len(namesakes):
        listed = [
            f"{stints.player_ids[one]} ({' and '.join(names[pd.unique(team[player == one])[:3]])})"
            for one in namesakes[:NAMESAKES_SHOWN]
        ]
        more = f" and {len(namesakes) - len(listed)} more" if len(namesakes) > len(listed) else ""
        warn(
            "These ids play for different teams at the same time, and are each rated as one "
            f"player: {', '.join(listed)}{more}. Give namesakes ids of their own.",
            DataWarning,
        )


def _appearances_of_movers(
    stints: Stints, team: np.ndarray, season: np.ndarray
) -> tuple[np.ndarray, ...]:
    """List player, game and team, by player and time, for those with several teams in a season."""
    step = max(len(stints) // (ROWS_OF_A_GAME * len(stints.games)), 1)
    lineups, game = stints.lineups[::step], stints.game[::step]
    count = len(stints.player_ids)
    who = (lineups.reshape(len(game), -1) + count * season[game, None]).ravel()
    teams = team.astype(np.int32)[game].repeat(lineups.shape[2])
    last_team = np.empty(count * (season.max() + 1), np.int32)
    last_team[who] = teams
    moves = np.zeros(len(last_team), dtype=bool)
    moves[who[last_team[who] != teams]] = True
    cell = np.flatnonzero(moves[who] & (teams >= 0))
    cell = cell[(who[cell] % count).astype(np.min_scalar_type(count)).argsort(kind="stable")]
    return who[cell] % count, game[cell // lineups[0].size], teams[cell]
