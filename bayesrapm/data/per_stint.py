"""A value for each stint, from an array or an expression, and the record of having chosen so."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesrapm.errors import InputError

NO_LEAD = (
    "These stints have no lead: that needs points, and whole games in play order, "
    "or else a lead column."
)
# An expression is run again from a saved result only if it is arithmetic on columns.
_PLAIN_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple, ast.Call),
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare),
    *(ast.boolop, ast.operator, ast.unaryop, ast.cmpop),
)
_PLAIN_FUNCTIONS = {"abs", "sqrt", "exp", "log", "log1p", "floor", "ceil", "tanh"}
_VARIABLE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|@(\w+)""")


class RowChoice(NamedTuple):
    """A "filter" or a "weight". Its `expression` is empty if it was given as values."""

    kind: str
    expression: str

    @property
    def can_repeat(self) -> bool:
        """Whether it is safe to run, and gives each stint a value that depends on it alone."""
        try:
            nodes = list(ast.walk(ast.parse(re.sub("`[^`]*`", "x", self.expression), mode="eval")))
        except (SyntaxError, ValueError):
            return False
        called = {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}
        return called <= _PLAIN_FUNCTIONS and all(isinstance(n, _PLAIN_SYNTAX) for n in nodes)


def row_choice(kind: str, given: ArrayLike | str, variables: Mapping[str, object]) -> RowChoice:
    """The choice, with the value of each of its variables written out."""

    def written_out(found: re.Match[str]) -> str:
        if found[1] not in variables:
            return found[0]
        value = variables[found[1]]
        plain = value.item() if isinstance(value, np.generic) else value
        return f"({plain!r})" if isinstance(plain, int | float | str | list | tuple) else found[0]

    return RowChoice(
        kind, _VARIABLE.sub(written_out, given).strip() if isinstance(given, str) else ""
    )


def per_stint(
    values: ArrayLike | str,
    count: int,
    table: Callable[[], pd.DataFrame],
    variables: Mapping[str, object],
) -> np.ndarray:
    """The values by position, or those of a pandas expression over the table's columns."""
    array = np.asarray(_evaluate(values, table(), variables) if isinstance(values, str) else values)
    if array.shape != (count,):
        raise InputError(
            f"Give one value for each of the {count:,} stints; got shape {array.shape}."
        )
    return array


def _evaluate(expression: str, table: pd.DataFrame, variables: Mapping[str, object]) -> ArrayLike:
    try:
        return table.eval(expression, engine="python", local_dict=dict(variables), global_dict={})
    except Exception as error:  # an expression can fail in any way that Python can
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
