"""Finding our columns under the names that a table gives them."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from bayesrapm.errors import InputError

# Our name, and a pattern for the others that it goes by. A # stands for a place in the lineup.
type Vocabulary = Mapping[str, str]


def rename(
    table: pd.DataFrame, vocabulary: Vocabulary, chosen: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Give columns our names, whatever their case, spaces and underscores.

    Of several columns with a claim to one name, the user's choice wins, then our own spelling.
    """
    headers = [str(name).strip() for name in table.columns]
    sources = {
        ours: _find(ours, theirs, headers, vocabulary) for ours, theirs in (chosen or {}).items()
    }
    claims: dict[str, list[int]] = {}
    for position, header in enumerate(headers):
        if position not in sources.values():
            claims.setdefault(_our_name(header, vocabulary) or header, []).append(position)

    for ours, positions in claims.items():
        exact = [position for position in positions if _key(headers[position]) == _key(ours)]
        rivals = exact or positions
        if len(rivals) > 1 and ours not in sources:
            names = " and ".join(headers[position] for position in rivals)
            raise InputError(f"the columns {names} could each be {ours}; keep only one.")
        sources.setdefault(ours, rivals[0])
    return table.iloc[:, list(sources.values())].set_axis(list(sources), axis=1)


def require(table: pd.DataFrame, names: Iterable[str], advice: str = "") -> None:
    if missing := [name for name in names if name not in table]:
        raise InputError(
            f"missing column {', '.join(missing)}. It has {', '.join(table.columns)}. {advice}".strip()
        )


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _our_name(header: str, vocabulary: Vocabulary) -> str | None:
    key = _key(header)
    shape = re.sub(r"\d+", "#", key)
    for ours, others in vocabulary.items():
        if shape == re.sub("_", "", ours) or (others and re.fullmatch(others, shape)):
            return ours.replace("#", re.sub(r"\D", "", key).lstrip("0") or "0")
    return None


def _find(ours: str, theirs: str, headers: list[str], vocabulary: Vocabulary) -> int:
    if _our_name(ours, vocabulary) != ours:
        known = ", ".join(name.replace("#", "1..5") for name in vocabulary)
        raise InputError(f"columns maps our names to yours, and ours are {known}; got {ours!r}.")
    if theirs in headers:
        return headers.index(theirs)
    keys = [_key(header) for header in headers]
    if _key(str(theirs)) not in keys:
        raise InputError(f"no column {theirs!r} to use as {ours}. It has {', '.join(headers)}.")
    return keys.index(_key(str(theirs)))
