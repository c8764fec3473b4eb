"""The largest jobs that are accepted. Past them, a refusal says what the job would have needed.

Each estimate of memory is that of the job's leanest form, so that none that would fit is refused.
"""

import math
from collections.abc import Sequence
from functools import cache

from bayesrapm.errors import InputError

MAX_COEFFICIENTS = 15_000
MAX_VALUES = 1_000_000_000
# The dense matrices of doubles that a fit holds for each season: a factor, and its inverse in
# single precision.
FIT_MATRICES = 1.5
# In bytes. A job that needs less is not worth the time that it takes to ask the machine.
_SURE_TO_FIT = 5e8

# How much input is too much. Thirty NBA seasons are about 7.5 million possessions.
MAX_ROWS = 25_000_000
MAX_TEXT_BYTES = 4 * 10**9

# Peak memory while reading, for the messages.
MEMORY_PER_ROW = 700
MEMORY_PER_TEXT_BYTE = 8
ADVICE = "Split it by season and give the files together."


def require_coefficients(seasons: Sequence[int]) -> None:
    """Refuse too large a fit. Memory goes as the sum of squares of the seasons' coefficients."""
    size = math.hypot(*seasons)
    needed = 8 * FIT_MATRICES * size**2
    job = f"This fit has {max(seasons):,} coefficients in its largest season and"
    advice = "Fit fewer players or seasons, and check that the lineup columns hold player ids."
    if size > MAX_COEFFICIENTS:
        raise InputError(
            f"{job} would need about {_gigabytes(needed)}. The limit is {MAX_COEFFICIENTS:,}, "
            f"taking the root sum of squares over seasons. {advice}"
        )
    require_memory(needed, job, advice)


def require_values(entries: int, draws: int, advice: str, bytes_each: float = 4) -> None:
    """Refuse too many draws. `advice` starts by naming the entries, such as "ratings. Ask..."."""
    values, asked = float(entries) * draws, f"{draws:,} draws of {entries:,} {advice}."
    if values > MAX_VALUES:
        raise InputError(
            f"This would need about {_gigabytes(bytes_each * values)}, and the limit is "
            f"{MAX_VALUES:,} drawn values: {asked}"
        )
    require_memory(bytes_each * values, "This", f"It has {asked}")


def require_memory(needed: float, job: str, advice: str) -> None:
    if needed > _SURE_TO_FIT and needed > machine_memory():
        raise InputError(
            f"{job} would need about {_gigabytes(needed)}, and this machine has "
            f"{_gigabytes(machine_memory())} of memory. {advice}"
        )


@cache
def machine_memory() -> float:
    """In bytes: the machine's memory, or a container's limit if that is less."""
    import duckdb

    # DuckDB works this out on every platform, and by default allows itself 80% of it.
    with duckdb.connect() as connection:
        query = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        return connection.execute(query).fetchall()[0][0] / 0.8


def _gigabytes(size: float) -> str:
    decimals = 1 if size < 1e10 else 0
    return f"{size / 1e9:,.{decimals}f} GB"


def require_rows_within_limit(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"a table may have up to {MAX_ROWS:,} rows; this has {rows:,}, and reading it would "
            f"take about {rows * MEMORY_PER_ROW / 1e9:.0f} GB of memory. {ADVICE}"
        )


def require_text_within_limit(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"a CSV file may hold up to {MAX_TEXT_BYTES / 1e9:g} GB of text; this has more, and "
            f"reading it would take {size * MEMORY_PER_TEXT_BYTE / 1e9:.0f} GB of memory or more. "
            f"{ADVICE}"
        )
