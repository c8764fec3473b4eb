import numpy as np
import pandas as pd
import pytest

from bayesrapm import InputError
from bayesrapm.data import cells


def test_minutes_are_read_from_numbers_and_clocks_in_one_column():
    column = pd.Series(["34:30", " 7,5", None, "31.000000:45", "23:60", ":30", "12"], name="min")
    np.testing.assert_array_equal(cells.minutes(column), [34.5, 7.5, np.nan, 31.75, 24, 0.5, 12])


@pytest.mark.parametrize("cell", ["34:75", "0:34:30", "DNP"])
def test_other_text_is_not_minutes(cell):
    with pytest.raises(InputError, match=f"row 1, column min: '{cell}' is not a number"):
        cells.minutes(pd.Series(["12:00", cell], name="min"))
