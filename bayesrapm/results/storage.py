"""Saving and loading results as netCDF."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import xxhash

from bayesrapm import code_registry
from bayesrapm.datasets import Json
from bayesrapm.errors import InputError, require_type
from bayesrapm.files import PathLike, exclusively, replacing
from bayesrapm.model.terms.base import Term
from bayesrapm.results.format_2 import read_result, upgrade_format
from bayesrapm.results.heaps import GuardedFile
from bayesrapm.results.packing import pack
from bayesrapm.sampling.likelihoods import Likelihood

_DAMAGED = "is not a whole result file: it is truncated, damaged or of another kind"
_LINEAGE = "lineage"
# Attributes that can be long enough for damage to fall wholly inside them.
_LONG_ATTRIBUTES = {"settings", "versions", "sources", "left_out", "choices"}


def save(idata: xr.DataTree, path: PathLike) -> None:
    """Write a result to a netCDF file, which `load` reads in this and every later release.

    The file includes the stints and the players table that the model was fitted to.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    path
        Where to write it. If writing fails, a file that was already there stays as it was. An
        update of the result in that file is refused if another update has been saved there since.

    Examples
    --------
    >>> idata = br.RidgeRAPM().fit(br.simulate(teams=6, games=20, random_seed=1).stints, draws=0)
    >>> br.save(idata, "ridge.nc")
    >>> br.load("ridge.nc").attrs["model"]
    'RidgeRAPM'
    """
    require_type("idata", idata, xr.DataTree, "a result")
    sealed = pack(idata)
    sealed.attrs = idata.attrs | {"checksums": json.dumps(_checksums(sealed))}
    source, versions = idata.encoding.get(_LINEAGE, (None, []))
    in_place = len(versions) > 1 and source == Path(path).resolve() and source.exists()
    with exclusively(path) if in_place else nullcontext(), replacing(path) as scratch:
        if in_place and _version(_attributes(path)) not in versions:
            raise InputError(
                f"Cannot write {path}: it has been updated since this result was loaded from it, "
                "and that update would be lost. Load it and update again."
            )
        # Rendered in memory, because HDF5 can crash the process when a disk fills under it; and
        # released, because the view that xarray returns crashes it too if an error keeps it alive.
        try:
            contents = sealed.to_netcdf(engine="h5netcdf")
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Cannot write {path}: netCDF cannot hold part of it ({error})."
            ) from None
        with contents, scratch.open("wb") as file:
            file.write(contents)


def load(path: PathLike, *, code: Iterable[Term | Likelihood] = ()) -> xr.DataTree:
    """Read a result that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path
        The file. It is read whole and then closed, and a damaged one is refused. Format 1 has no
        checksums, so damage inside its arrays can go unnoticed.
    code
        Any `Term` or `Likelihood` objects of your own that the model had, since a file holds no
        code. Forecasts and `lineups` need the terms, and `loo` needs the likelihood. Every other
        question is answered without them.

    Returns
    -------
    DataTree
        The result, as `fit` returned it.

    Examples
    --------
    >>> idata = br.RidgeRAPM().fit(br.simulate(teams=6, games=20, random_seed=1).stints, draws=0)
    >>> br.save(idata, "ridge.nc")
    >>> br.ratings(br.load("ridge.nc")).index.equals(br.ratings(idata).index)
    True
    """
    require_type("path", path, (str, os.PathLike), "a path")
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file.")
    idata = _read(path)
    if not isinstance(idata.attrs.get("format_version"), np.integer):
        raise InputError(f"{path} is a netCDF file, but not a bayesrapm result.")
    try:
        saved, found = json.loads(idata.attrs.pop("checksums", "{}")), _checksums(idata)
        # A part whose shape has changed was edited by another program, and not damaged.
        for part, checksum in saved.items():
            if found.get(part, checksum) != checksum:
                raise InputError(f"{path} {_DAMAGED} ({part} does not match its checksum).")
        idata = upgrade_format(idata, str(path))
        structure = json.loads(idata.attrs["structure"])
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} {_DAMAGED} ({error!r}).") from None
    given = dict(pair for each in code for pair in _match_code(idata, structure, each))
    code_registry.hold(idata, given)
    idata.encoding[_LINEAGE] = Path(path).resolve(), [_version(idata.attrs)]
    return idata


def continue_lineage(earlier: xr.DataTree, updated: xr.DataTree) -> None:
    """Let `save` know which states of its file an updated result has taken in."""
    source, versions = earlier.encoding.get(_LINEAGE, (None, []))
    updated.encoding[_LINEAGE] = source, [*versions, _version(updated.attrs)]


def _version(attrs: Mapping[Any, Any]) -> tuple[str, str]:
    return str(attrs.get("stints_digest")), str(attrs.get("changes"))


def _attributes(path: PathLike) -> dict[str, Any]:
    import h5py

    with GuardedFile(path) as source, h5py.File(source) as file:
        return dict(file.attrs)


def _read(path: PathLike) -> xr.DataTree:
    """The file's groups, or none if it is not marked as a result."""
    try:
        with GuardedFile(path) as source:
            # Looked at first, as h5netcdf prints a traceback of its own if the root is damaged.
            if "structure" not in _attributes(path):
                return xr.DataTree()
            return xr.load_datatree(source, engine="h5netcdf", phony_dims="access")
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # HDF5 and its readers have no one way of saying so
        # Ctrl-C can land in a read that HDF5 asked for, and must not pass for damage.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise InputError(f"{path} {_DAMAGED} ({error}).") from None


def _checksums(idata: xr.DataTree) -> dict[str, str]:
    parts = {"structure": np.array([str(idata.attrs.get("structure"))], object)}
    for group in idata.subtree:
        for name in sorted(_LONG_ATTRIBUTES & set(group.attrs)):
            parts[f"{group.path} attribute {name}"] = np.array([str(group.attrs[name])], object)
        for key, variable in group.to_dataset(inherit=False).variables.items():
            parts[f"{group.path}/{key} {variable.shape}"] = variable.to_numpy()
    # Text that is missing throughout comes back from a file as numbers.
    return {
        name: _checksum(part)
        for name, part in parts.items()
        if not (part.dtype == object and all(map(pd.isna, part.flat)))
    }


def _checksum(values: np.ndarray) -> str:
    if values.dtype.kind in "OUT":
        # A file gives missing text back as "".
        texts = [each if isinstance(each, str) else "" for each in values.ravel().tolist()]
        return xxhash.xxh3_64_hexdigest("\0".join(texts).encode(errors="replace"))
    if values.dtype.kind == "M":
        values = values.astype("datetime64[s]").view(np.int64)
    checksum = xxhash.xxh3_64()
    for block in np.array_split(np.atleast_1d(values), 1 + values.nbytes // 2**20):
        checksum.update(np.ascontiguousarray(block).data)
    return checksum.hexdigest()


def _match_code(idata: xr.DataTree, structure: Json, code: Any) -> Iterator[tuple[str, object]]:
    """The code with the result's token for it. A term must give the columns that were fitted."""
    require_type("code", code, (Term, Likelihood), "a list of Term and Likelihood objects")
    if isinstance(code, Likelihood):
        if not structure["likelihood_token"]:
            raise InputError("This result has no likelihood of its own.")
        yield structure["likelihood_token"], code
        return
    result = read_result(idata)
    model, seasons = result.model, map(result.season_data, range(len(result.seasons)))
    training = [(season.stints, season.context) for season in seasons]
    for term in code.check_settings().bind_to_stints(result.stints, model.facets, model.over_time):
        if term.name not in model:
            raise InputError(f"This result has no term named {term.name}.")
        yield model[term.name].token_for(term, training), term
