"""Finding our columns under the names that a table gives them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

import pandas as pd

from bayesrapm.errors import InputError

# Each of our names, with the others that it goes by, best first. A # stands for a number.
type Vocabulary = Mapping[str, str]

NAMES_SHOWN, LONGEST_NAME = 14, 24
MAPPING_ADVICE = " If it has another name, map it with columns={ours: theirs} or --column."
# For tables whose readers take no mapping.
RENAMING_ADVICE = " Rename a column if it has another name."


def rename(
    table: pd.DataFrame, vocabulary: Vocabulary, chosen: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Give columns our names, whatever their case, spaces and underscores.

    Of several columns with a claim to one name, the user's choice wins, then the best spelling.
    """
    headers = [str(name).strip() for name in table.columns]
    positions = {}
    for ours, theirs in (chosen or {}).items():
        if shape(ours) not in vocabulary:
            known = ", ".join(name.replace("#", "1..5") for name in vocabulary)
            raise InputError(
                f"columns maps our names to yours, and ours are {known}; got {ours!r}."
            )
        positions[ours] = _position(str(theirs), headers)

    recognised = recognise(headers, vocabulary)
    for ours, theirs in recognised.items():
        if ours not in positions and headers.index(theirs) not in positions.values():
            positions[ours] = _position(theirs, headers)
    for position, header in enumerate(headers):
        if position not in positions.values():
            positions.setdefault(header, position)
    return table.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)


def recognise(headers: Iterable[str], vocabulary: Vocabulary) -> dict[str, str]:
    """Our names, each with the header that has the best claim to it."""
    by_shape: dict[str, list[str]] = {}
    for header in headers:
        by_shape.setdefault(shape(_key(header)), []).append(header)
    found: dict[str, str] = {}
    for ours, others in vocabulary.items():
        for spelling in [ours, *others.split()]:
            for header in by_shape.get(spelling.replace("_", ""), []):
                found.setdefault(
                    ours.replace("#", re.sub(r"\D", "", header).lstrip("0") or "0"), header
                )
    return found


class MissingColumnError(InputError):
    """Lets the reader add which layout it took the table for."""


def require(table: pd.DataFrame, names: Iterable[str], advice: str = MAPPING_ADVICE) -> None:
    if missing := [name for name in names if name not in table]:
        raise MissingColumnError(
            f"missing column {brief(missing)}. It has {brief(table.columns)}.{advice}"
        )


def brief(names: Iterable[object]) -> str:
    """Names for a message: home_1, home_2, home_3 as home_1..3, and a line or two at most."""
    families: dict[str, list[str]] = {}
    for name in map(str, names):
        families.setdefault(shape(name), []).append(name[:LONGEST_NAME])
    listed = [
        ", ".join(same) if len(same) < 3 else f"{same[0]}..{re.sub(r'^\D*', '', same[-1])}"
        for same in families.values()
    ]
    more = f" and {len(listed) - NAMES_SHOWN} more" if len(listed) > NAMES_SHOWN else ""
    return ", ".join(listed[:NAMES_SHOWN]) + more


def has_column(table: pd.DataFrame, name: str) -> bool:
    return _key(str(name)) in {_key(str(header)) for header in table.columns}


@lru_cache(maxsize=4096)
def shape(name: str) -> str:
    """A column's name as a vocabulary lists it: home_3 is home_#."""
    return re.sub(r"\d+", "#", name)


@lru_cache(maxsize=4096)
def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _position(name: str, headers: list[str]) -> int:
    matches = [position for position, header in enumerate(headers) if header == name]
    matches = matches or [i for i, header in enumerate(headers) if _key(header) == _key(name)]
    if not matches:
        raise InputError(f"there is no column {name!r}. It has {brief(headers)}.")
    if len(matches) > 1:
        raise InputError(f"{len(matches)} columns are called {name}; keep only one.")
    return matches[0]
