"""What users are meant to read as work goes on: errors, warnings and progress."""

import math
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from tqdm import tqdm

LEAST_PERSISTENCE = 0.5


class InputError(ValueError):
    """A file, table or argument cannot be used. The message says which, and why.

    Examples
    --------
    >>> try:
    ...     br.simulate(teams=4, games=10).stints.select(season="1999-00")
    ... except br.InputError as error:
    ...     print(error)
    There is no season 1999-00; the seasons are 2000-01.
    """


class DataWarning(UserWarning):
    """Part of the input was left out or mended, or is probably not what was meant.

    Examples
    --------
    >>> import warnings
    >>> table = br.simulate(teams=4, games=10, random_seed=1).stints.frame
    >>> table.loc[0, "home_points"] = -2
    >>> with warnings.catch_warnings(action="ignore", category=br.DataWarning):
    ...     stints = br.Stints.from_frame(table)
    >>> stints.left_out
    {'negative counts': 1}
    """


class SamplingWarning(UserWarning):
    """Draws, importance weights or learned scales may not represent the posterior.

    Examples
    --------
    In a job that nobody watches, you can make it an error. This fit raises none.

    >>> import warnings
    >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
    >>> with warnings.catch_warnings(action="error", category=br.SamplingWarning):
    ...     idata = br.RidgeRAPM().fit(stints)
    >>> idata.attrs["engine"]
    'exact'
    """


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


def require_count(name: str, value: object) -> None:
    if not (isinstance(value, Integral) and int(value) >= 1):
        raise InputError(f"{name} must be a whole number, 1 or more; got {value!r}.")


def require_persistence(value: float | None) -> None:
    if value is not None and not (isinstance(value, Real) and LEAST_PERSISTENCE <= value <= 1):
        raise InputError(f"persistence must lie between {LEAST_PERSISTENCE} and 1; got {value!r}.")


def progress(items: Iterable[Any] | None, doing: str, show: bool = True, **options: Any) -> tqdm:
    """A bar on stderr that appears only once the work has taken two seconds."""
    return tqdm(items, doing, delay=2, mininterval=0.5, leave=False, disable=not show, **options)
