"""How much input is too much. Thirty NBA seasons are about 7.5 million possessions."""

from bayesrapm.errors import InputError

MAX_ROWS = 25_000_000
MAX_TEXT_BYTES = 4 * 10**9

# Peak memory while reading, for the messages.
MEMORY_PER_ROW = 700
MEMORY_PER_TEXT_BYTE = 8
ADVICE = "Split it by season and give the files together."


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
