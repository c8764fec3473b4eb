"""Tables as groups of a result, in types that netCDF can hold."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.errors import InputError

type Json = dict[str, Any]
type Groups = Mapping[str, xr.Dataset]


def as_dataset(table: pd.DataFrame, dim: str) -> xr.Dataset:
    """The columns along `dim`. Missing text becomes "", and a slash in a name is escaped."""
    return xr.Dataset(
        {quote(str(name), safe=" "): (dim, plain_values(column)) for name, column in table.items()},
        attrs={"rows": len(table)},
    )


def as_frame(groups: Groups, name: str, index: str = "", without: str = "") -> pd.DataFrame:
    """The table that `as_dataset` made into this group, with any one column as its `index`."""
    group = groups[name]
    columns = {unquote(str(key)): group.variables[key].to_numpy() for key in group.data_vars}
    if any(values.shape != (group.attrs["rows"],) for values in columns.values()):
        raise InputError(
            f"Some rows of this result's {name} have been selected away. Ask the whole "
            "result, and select from the answer."
        )
    if without:
        del columns[without]
    rows = pd.Index(columns.pop(index), name=index) if index else pd.RangeIndex(group.attrs["rows"])
    return pd.DataFrame(columns, rows)


def plain_values(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    # HDF5 ends a string at a NUL.
    return column.astype("str").str.replace("\0", "\ufffd").to_numpy(object, na_value="")
