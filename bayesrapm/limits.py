"""The largest jobs that are accepted. Past them, a refusal says what the job would have needed."""

import math
from collections.abc import Sequence

from bayesrapm.errors import InputError

MAX_COEFFICIENTS = 15_000
MAX_VALUES = 1_000_000_000
# About how many dense matrices a season needs at once, and how many copies of the draws.
_MATRICES, _COPIES = 10, 2


def require_coefficients(seasons: Sequence[int]) -> None:
    """Memory goes as the square of each season's coefficients, so their squares are what add."""
    size = math.hypot(*seasons)
    if size > MAX_COEFFICIENTS:
        raise InputError(
            f"This fit has {max(seasons):,} coefficients in its largest season and would need "
            f"about {_gigabytes(_MATRICES * size**2)}. The limit is {MAX_COEFFICIENTS:,}, taking "
            "the root sum of squares over seasons. Fit fewer players or seasons, and check that "
            "the lineup columns hold player ids."
        )


def require_values(entries: int, draws: int, advice: str) -> None:
    if entries * draws > MAX_VALUES:
        raise InputError(
            f"This would need about {_gigabytes(_COPIES * entries * draws)}, and the limit is "
            f"{MAX_VALUES:,} drawn values: {draws:,} draws of {entries:,} {advice}."
        )


def _gigabytes(floats: float) -> str:
    return f"{8 * floats / 1e9:,.0f} GB"
