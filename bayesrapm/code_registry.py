"""Finding an author's code again. A file holds none, and has only a token for each object.

The registry keeps nothing alive. A result in memory holds the code that it needs, and lets it go
when the result itself goes.
"""

import uuid
import weakref
from collections.abc import Mapping
from typing import Any, Self

import xarray as xr

_LIVE: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_HELD = "authors_code"


class _Held(dict[str, Any]):
    """Code by token. A copy of a result shares it, and one sent to another process has none."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Held, ()


def register(code: object) -> str:
    """The token by which this process finds the object, for as long as something else holds it."""
    token = next((token for token, live in _LIVE.items() if live is code), uuid.uuid4().hex)
    _LIVE[token] = code
    return token


def recall(token: str) -> Any:
    """The object, or None if it is not alive in this process."""
    return _LIVE.get(token)


def code_of(idata: xr.DataTree) -> dict[str, Any]:
    """By token, the code that a result names and that this process has."""
    alive = {token: code for token, code in _LIVE.items() if token in idata.attrs["structure"]}
    return alive | idata.encoding.get(_HELD, {})


def hold(idata: xr.DataTree, given: Mapping[str, Any] | None = None) -> None:
    """Keep a result's code alive as long as the result. `given` supplies some of it by token."""
    given = {token: code for token, code in (given or {}).items() if token}
    _LIVE.update(given)
    if code := code_of(idata) | given:
        idata.encoding[_HELD] = _Held(code)
