"""The players table, and finding players in it by id or by name."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import listed
from bayesrapm.data.names import fold, resembling
from bayesrapm.errors import InputError

type Player = int | str
type Players = Player | Iterable[Player]

_SUFFIX = re.compile(r" (jr|sr|ii|iii|iv|v)$")


def with_id_type(players: pd.DataFrame, player_ids: pd.Index) -> pd.DataFrame:
    """Index biographies as the stints do. Text ids cannot be in integer stints, so they go."""
    if player_ids.dtype == "int64" and players.index.dtype != "int64":
        players = players[players.index.str.fullmatch(cells.INTEGER)]
    players = players.set_axis(players.index.astype(player_ids.dtype))
    return players[~players.index.duplicated()]


def merge_players(tables: Iterable[pd.DataFrame], player_ids: pd.Index) -> pd.DataFrame:
    """Everyone in any table, with the last value that is given for each detail."""
    return pd.concat([with_id_type(table, player_ids) for table in tables]).groupby(level=0).last()


def names(players: pd.DataFrame, ids: pd.Index) -> list[str]:
    """Each player's name, or the id as text where there is none."""
    known = [*players["name"].fillna(""), ""] if "name" in players else [""] * (len(players) + 1)
    rows = cells.locate(players.index, ids).tolist()
    return [known[row] or str(player) for row, player in zip(rows, ids.tolist(), strict=True)]


def distinct_names(players: pd.DataFrame, ids: pd.Index) -> list[str]:
    """Names for labels: two players who share one are told apart by id."""
    plain = pd.Series(names(players, ids), ids)
    return plain.mask(plain.duplicated(keep=False), plain + " (" + ids.astype(str) + ")").tolist()


def find(
    players: pd.DataFrame, ids: pd.Index, wanted: Players, where: str = "this fit"
) -> np.ndarray:
    """Positions in `ids` of different players, given by id or by name, who must all be there."""
    labels = pd.Index(listed(wanted), dtype="str")
    positions = look_up(players, ids, labels)
    if (positions < 0).any():
        raise no_such_players(labels[positions < 0], names(players, ids), where)
    repeated = pd.Index(positions).duplicated()
    if repeated.any():
        raise InputError(f"Player {labels[repeated.argmax()]!r} is given twice.")
    return positions


def look_up(players: pd.DataFrame, ids: pd.Index, labels: pd.Index) -> np.ndarray:
    """Positions in `ids` of ids or names as text, with -1 for someone else.

    A suffix such as Jr. may be missing from either spelling, unless it tells two people apart.
    """
    positions = cells.locate(ids, labels)
    unknown = np.flatnonzero(positions < 0)
    wordy = [row for row in unknown if any(map(str.isalpha, labels[row]))]
    if not wordy:
        return positions
    written = names(players, ids)
    families = defaultdict(list)
    for position, name in enumerate(written):
        plain, suffix = _name_and_suffix(name)
        families[plain].append((position, suffix))
    asked = {row: _name_and_suffix(labels[row]) for row in wordy}
    # A player who is asked for exactly is not also the one meant by a looser spelling.
    claimed = {*asked.values(), *(_name_and_suffix(written[p]) for p in positions if p >= 0)}
    for row, (plain, suffix) in asked.items():
        family = families[plain]
        exact = [each for each, own in family if own == suffix]
        loose = [each for each, own in family if not ((own and suffix) or (plain, own) in claimed)]
        fits = exact or loose
        if len(fits) > 1:
            both = " and ".join(f"{written[each]} (id {ids[each]})" for each in fits)
            raise InputError(f"{len(fits)} players are named {labels[row]!r}: {both}. Give the id.")
        positions[row] = fits[0] if fits else -1
    return positions


def no_such_players(labels: Iterable[str], known: list[str], where: str) -> InputError:
    first, *others = map(str, labels)
    near = resembling(first, known)
    hint = f" Did you mean {' or '.join(near)}?" if near else ""
    rest = f" Nor is there {', '.join(map(repr, others[:20]))}." if others else ""
    return InputError(f"There is no player {first!r} in {where}.{hint}{rest}")


def _name_and_suffix(name: str) -> tuple[str, str]:
    """("gary trent", "jr") for "Gary Trent Jr.", "Gary Trent, Jr." or "Trent Jr., Gary"."""
    surname, _, given = name.partition(",")
    if given and not _SUFFIX.fullmatch(f" {fold(given)}"):
        name = f"{given} {surname}"
    plain, *suffix = _SUFFIX.split(fold(name))
    return plain, "".join(suffix)
