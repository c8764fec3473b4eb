"""Players by name."""

import difflib
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesrapm.errors import InputError
from bayesrapm.model.index import locate

type Player = int | str
type Players = Player | Iterable[Player]


def names(players: pd.DataFrame, ids: pd.Index) -> list[str]:
    """Each player's name, or the id as text where there is none."""
    known = [*players["name"].fillna(""), ""] if "name" in players else [""] * (len(players) + 1)
    rows = locate(players.index, ids).tolist()
    return [known[row] or str(player) for row, player in zip(rows, ids.tolist(), strict=True)]


def distinct_names(players: pd.DataFrame, ids: pd.Index) -> list[str]:
    """Names for labels: two players who share one are told apart by id."""
    plain = pd.Series(names(players, ids), ids)
    return plain.mask(plain.duplicated(keep=False), plain + " (" + ids.astype(str) + ")").tolist()


def find(
    players: pd.DataFrame, ids: pd.Index, wanted: Players, where: str = "this fit"
) -> np.ndarray:
    """Positions in `ids` of players given by id or by name. Case and accents do not matter."""
    listed = (
        list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    )
    positions = ids.astype(str).get_indexer([str(player) for player in listed])
    if (positions < 0).any():
        written = names(players, ids)
        folded = np.array([fold(name) for name in written])
        for number in np.flatnonzero(positions < 0):
            positions[number] = _by_name(str(listed[number]), ids, written, folded, where)
    repeated = pd.Index(positions).duplicated()
    if repeated.any():
        raise InputError(f"Player {listed[repeated.argmax()]!r} is given twice.")
    return positions


def _by_name(name: str, ids: pd.Index, written: list[str], folded: np.ndarray, where: str) -> int:
    matches = np.flatnonzero(folded == fold(name))
    if len(matches) == 1:
        return int(matches[0])
    if len(matches):
        both = " and ".join(f"{written[match]} (id {ids[match]})" for match in matches)
        raise InputError(f"{len(matches)} players are named {name!r}: {both}. Give the id.")
    near = resembling(name, written)
    hint = f" Did you mean {' or '.join(near)}?" if near else ""
    raise InputError(f"There is no player {name!r} in {where}.{hint}")


def fold(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def resembling(name: str, written: list[str]) -> list[str]:
    """Up to three of the names that hold this one, or else that are spelled nearly like it."""
    near = [each for each in written if fold(name) in fold(each)][:3]
    return near or difflib.get_close_matches(name, written, cutoff=0.7)
