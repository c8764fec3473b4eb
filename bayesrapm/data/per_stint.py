"""A value for each stint, from an array or an expression."""

from collections.abc import Callable
from tokenize import TokenError

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesrapm.errors import InputError

NO_LEAD = (
    "These stints have no lead: that needs points, and whole games in play order, "
    "or else a lead column."
)


def per_stint(values: ArrayLike | str, count: int, table: Callable[[], pd.DataFrame]) -> np.ndarray:
    """The values by position, or those of a pandas expression over the table's columns."""
    array = np.asarray(_evaluate(values, table()) if isinstance(values, str) else values)
    if array.shape != (count,):
        raise InputError(
            f"Give one value for each of the {count:,} stints; got shape {array.shape}."
        )
    return array


def _evaluate(expression: str, table: pd.DataFrame) -> ArrayLike:
    try:
        return table.eval(expression, engine="python")
    except (NameError, SyntaxError, TokenError, TypeError, ValueError, AttributeError) as error:
        hint = f" {NO_LEAD}" if "'lead'" in str(error) else ""
        raise InputError(f"Cannot work out {expression!r}: {error}.{hint}") from None


def as_mask(values: np.ndarray) -> np.ndarray:
    if values.dtype != bool:
        raise InputError(f"A filter must be true or false for each stint; got {values[0]}.")
    return values


def as_importance(values: np.ndarray) -> np.ndarray:
    numbers = np.asarray(pd.to_numeric(values, errors="coerce"), dtype=float)
    if (bad := ~(np.isfinite(numbers) & (numbers >= 0))).any():
        raise InputError(
            f"Weights must be zero or positive; got {values[bad][0]} for stint {bad.argmax()}."
        )
    return numbers
