"""Saving and loading results as netCDF."""

import os
from pathlib import Path

import xarray as xr

from bayesrapm.errors import InputError, require_type
from bayesrapm.files import PathLike, replacing
from bayesrapm.results.write import FORMAT_VERSION


def save(idata: xr.DataTree, path: PathLike) -> None:
    """Write a result. If that fails, a file already at `path` stays as it was."""
    require_type("idata", idata, xr.DataTree, "a result")
    # Rendered in memory first, because HDF5 can crash the process when a disk fills under it.
    contents = idata.to_netcdf(engine="h5netcdf")
    with replacing(path) as scratch:
        scratch.write_bytes(contents)


def load(path: PathLike) -> xr.DataTree:
    """Read a result that `save` wrote, whole, and close the file."""
    require_type("path", path, (str, os.PathLike), "a path")
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file.")
    try:
        idata = xr.load_datatree(path, engine="h5netcdf")
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a whole result file: it is truncated, damaged or of another "
            f"kind ({error})."
        ) from None
    version = idata.attrs.get("format_version")
    if version is None:
        raise InputError(f"{path} is a netCDF file, but not a bayesrapm result.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads. Upgrade bayesrapm."
        )
    return idata
