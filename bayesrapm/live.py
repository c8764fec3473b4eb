"""A result cannot hold an author's code. It holds a token that finds the code in this process."""

import uuid
from typing import Any

_KEPT: dict[str, Any] = {}


def keep(code: object) -> str:
    token = next((token for token, kept in _KEPT.items() if kept is code), uuid.uuid4().hex)
    restore(token, code)
    return token


def restore(token: str, code: object) -> None:
    _KEPT[token] = code


def recall(token: str) -> Any:
    """The code, or None in a process that has not been given it."""
    return _KEPT.get(token)
