"""The form that a result takes in a file, where it is smaller and has fewer parts to open."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.linalg import lapack

PACKED = "packed_exact"
SQUARE = "coefficient", "column"
# An array with fewer entries costs more to compress than it saves.
_FEW = 1000
# Text is compressed as rows of characters, each as long as the longest.
_LONG = 200
_COMPRESSED = {"zlib": True, "complevel": 1, "shuffle": False}


def closed_form_group(
    location: np.ndarray, factor: np.ndarray, scale: float, df: float, inverse: np.ndarray | None
) -> xr.Dataset:
    variables = {"location": ("coefficient", location), "precision_cholesky": (SQUARE, factor)}
    optional = {} if inverse is None else {"inverse": (SQUARE, inverse)}
    return xr.Dataset({**variables, "scale": scale, "df": df, **optional})


def pack(idata: xr.DataTree) -> xr.DataTree:
    """A copy with its closed forms end to end in one group, and its tables to be compressed."""
    idata = idata.copy()
    forms = idata["exact"].children if "exact" in idata.children else {}
    if forms and all(map(_is_as_written, forms.values())):
        joined = _join_forms(forms)
        del idata["exact"]
        idata[PACKED] = joined
    for group in idata.subtree:
        for variable in group.variables.values():
            variable.encoding = _encoding(variable.to_numpy())
    return idata


def unpack(idata: xr.DataTree) -> xr.DataTree:
    if PACKED not in idata.children:
        return idata
    groups = {group.path: group.to_dataset(inherit=False) for group in idata.subtree}
    saved = groups.pop(f"/{PACKED}")
    names, sizes = saved.attrs["names"].split(), np.atleast_1d(saved.attrs["sizes"])
    locations = np.split(saved["locations"].to_numpy(), np.cumsum(sizes))
    triangles = np.split(saved["triangles"].to_numpy(), np.cumsum(sizes * (sizes + 1) // 2))
    for number, (name, (scale, df)) in enumerate(zip(names, saved["noise"].values, strict=True)):
        factor = lapack.dtpttr(sizes[number], triangles[number], uplo="L")[0]
        inverse = saved[key].to_numpy() if (key := f"inverse_{name}") in saved else None
        groups[f"/exact/{name}"] = closed_form_group(locations[number], factor, scale, df, inverse)
    return xr.DataTree.from_dict(groups)


def _is_as_written(group: xr.DataTree) -> bool:
    """Whether a closed form is as a fit left it. Packing would lose a user's edits."""
    names = set(group.variables) - {"inverse"}
    whole = names == {"location", "precision_cholesky", "scale", "df"} and not group.attrs
    return whole and len(set(group.sizes.values())) == 1


def _join_forms(forms: Mapping[str, xr.DataTree]) -> xr.Dataset:
    each = [form.variables for form in forms.values()]
    triangles = [lapack.dtrttp(form["precision_cholesky"].values, uplo="L")[0] for form in each]
    noise = [[form["scale"].values, form["df"].values] for form in each]
    variables: dict[str, Any] = {
        "locations": ("coefficient", np.concatenate([form["location"].values for form in each])),
        "triangles": ("entry", np.concatenate(triangles)),
        "noise": (("form", "scale_and_df"), noise),
    }
    for name, form in zip(forms, each, strict=True):
        if "inverse" in form:
            variables[f"inverse_{name}"] = (f"row_{name}", f"column_{name}"), form["inverse"].values
    sizes = [len(form["location"]) for form in each]
    return xr.Dataset(variables, attrs={"names": " ".join(forms), "sizes": sizes})


def _encoding(values: np.ndarray) -> dict[str, Any]:
    """Text, counts and their ratios are compressed. Draws and estimates would barely shrink."""
    if values.size < _FEW:
        return {}
    if values.dtype.kind in "OU":
        texts = values.ravel().tolist()
        short = all(isinstance(text, str) and len(text) < _LONG for text in texts)
        return _COMPRESSED | {"dtype": "S1"} if short else {}
    sample = values.flat[:: values.size // _FEW]
    repetitive = values.dtype.kind != "f" or len(np.unique(sample)) < 0.9 * len(sample)
    return _COMPRESSED if repetitive else {}
