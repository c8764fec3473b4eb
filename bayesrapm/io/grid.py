"""Finding the table in a grid of text cells, from a CSV file or a sheet."""

import numpy as np
import pandas as pd

from bayesrapm.errors import InputError

HEADER_WITHIN = 20  # rows from the top
UNREADABLE = (
    "it cannot be split into columns. Look for a stray quotation mark, or for line ends of "
    "mixed kinds."
)


def under_header(grid: pd.DataFrame) -> pd.DataFrame:
    """Skip any title, which fills half of the columns at most, and name the columns."""
    first_cell = grid.iloc[:, 0]
    grid.isetitem(0, first_cell.mask(first_cell.str.isspace()))  # a line of spaces is blank too
    grid = grid.dropna(how="all")
    if grid.empty:
        raise InputError("the file is empty.")
    if grid.shape[1] == 1:
        raise InputError(UNREADABLE)
    filled = grid.head(HEADER_WITHIN).count(axis=1).to_numpy()
    top = (filled > filled.max() / 2).argmax()
    header, body = grid.iloc[top], grid.iloc[top + 1 :]
    named = header.notna().to_numpy()
    overflow = body.iloc[:, np.flatnonzero(named)[-1] + 1 :].notna().any(axis=1)
    if overflow.any():
        raise InputError(f"row {overflow.idxmax()} has more cells than the header.")
    body = body.loc[:, named].set_axis(list(header[named]), axis=1)
    # Files that were pasted together repeat their header.
    suspects = body[body.iloc[:, 0] == body.columns[0]]
    return body.drop(suspects.index[(suspects == list(body.columns)).all(axis=1)])
