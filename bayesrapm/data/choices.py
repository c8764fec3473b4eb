"""The expressions of filters and weights: running them, and recording them to run again."""

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesrapm.errors import InputError

_NO_LEAD = (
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
# Quoted text is matched too, so that an @ inside it is passed over.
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


def evaluate_expression(text: str, table: pd.DataFrame, variables: dict[str, object]) -> ArrayLike:
    try:
        return table.eval(text, engine="python", local_dict=variables, global_dict={})
    except Exception as error:  # an expression can fail in any way that Python can
        hint = f" {_NO_LEAD}" if "'lead'" in str(error) else ""
        raise InputError(f"Cannot work out {text!r}: {error}.{hint}") from None


def write_out_variables(expression: str, variables: Mapping[str, object]) -> str:
    """Replace each `@name` in the expression with its value, if that is a plain one."""

    def write_out(found: re.Match[str]) -> str:
        value = variables.get(found[1])
        plain = value.item() if isinstance(value, np.generic) else value
        return f"({plain!r})" if isinstance(plain, int | float | str | list | tuple) else found[0]

    return _VARIABLE.sub(write_out, expression).strip()
