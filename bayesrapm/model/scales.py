"""Scales: the named hyperparameters of a model, each either fixed or given a prior."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import cast

import numpy as np

from bayesrapm.errors import InputError, require_positive
from bayesrapm.model.priors import PriorLike
from bayesrapm.model.transition import Values

type BySide = float | Iterable[float]


@dataclass(frozen=True)
class Scale:
    """A positive number, which is learned if it has no `value`.

    Scales that share a name, such as those of offense and defense, differ in their `label`. Their
    draws are one variable along `dim`.
    """

    name: str
    value: float | None = None
    prior: PriorLike | None = None
    label: str = ""
    dim: str = "side"

    @property
    def key(self) -> str:
        return scale_key(self.name, self.label)


def scale_key(name: str, label: str | None) -> str:
    return f"{name}[{label}]" if label else name


def side_scales(
    name: str, sides: tuple[str, ...], values: np.ndarray | None, prior: object = None
) -> list[Scale]:
    own = cast(PriorLike | None, prior)
    return [
        Scale(name, None if values is None else float(values[n]), own, side * (len(sides) > 1))
        for n, side in enumerate(sides)
    ]


def as_sides(name: str, given: BySide, sides: int, why: str = "", zero: bool = False) -> np.ndarray:
    """A setting that is one number or a number for each side, as the numbers given."""
    if not isinstance(given, Real | Iterable) or isinstance(given, str):
        raise InputError(f"{name} must be a positive number for this model; got {given!r}.")
    values = np.atleast_1d(np.asarray(given, object)).tolist()
    if len(values) not in (1, sides):
        raise InputError(
            f"{name} must be one number, or two with offense_defense=True; got {given}."
        )
    for value in values:
        require_positive(name, value, why, or_zero=zero)
    return np.array(values, float)


def by_name(scales: Values) -> dict[str, float | np.ndarray]:
    """Each name's value, or its values if it has labels."""
    named: dict[str, list[float]] = {}
    for key, value in scales.items():
        named.setdefault(key.partition("[")[0], []).append(value)
    return {name: one_or_all(values) for name, values in named.items()}


def one_or_all(values: Iterable[float]) -> float | np.ndarray:
    values = np.array(list(values), float)
    return float(values[0]) if len(values) == 1 else values
