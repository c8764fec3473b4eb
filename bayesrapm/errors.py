"""The errors and warnings that users are meant to read."""

import math
import warnings
from collections.abc import Collection
from numbers import Real
from pathlib import Path

LEAST_PERSISTENCE = 0.5


class InputError(ValueError):
    """A file, table or argument cannot be used. The message says which, and why."""


class DataWarning(UserWarning):
    """Part of the input was left out or mended, or is probably not what was meant."""


class SamplingWarning(UserWarning):
    """The draws, or the scales that a search found, may not represent the posterior."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the caller's own line, however deep in the package the cause was found."""
    warnings.warn(message, category, skip_file_prefixes=(str(Path(__file__).parent),))


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def require_type(name: str, value: object, kinds: type | tuple[type, ...], wanted: str) -> None:
    if not isinstance(value, kinds):
        raise InputError(f"{name} must be {wanted}; got {type(value).__name__}.")


def require_positive(name: str, value: object, why: str = "", or_zero: bool = False) -> None:
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 < number < math.inf or (or_zero and number == 0)):
        rule = "zero or positive" if or_zero else "positive"
        raise InputError(f"{name} must be a {rule} number{why}; got {value!r}.")


def require_persistence(value: float | None) -> None:
    if value is not None and not (isinstance(value, Real) and LEAST_PERSISTENCE <= value <= 1):
        raise InputError(f"persistence must lie between {LEAST_PERSISTENCE} and 1; got {value!r}.")
