"""The form that a result takes in a file, where it is smaller and has fewer parts to open."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.linalg import lapack

from bayesrapm.exact.gaussian import Posterior

PACKED = "packed_exact"
SQUARE = "coefficient", "column"
# An array with fewer entries costs more to compress than it saves.
_FEW = 1000
# Text is compressed as rows of characters, each as long as the longest.
_LONG = 200
_COMPRESSED = {"zlib": True, "complevel": 1, "shuffle": False}


def closed_form_group(posterior: Posterior) -> xr.Dataset:
    variables: dict[str, Any] = {
        "location": ("coefficient", posterior.location),
        "precision_cholesky": (SQUARE, posterior.precision_cholesky),
        "scale": posterior.scale,
        "df": posterior.df,
    }
    if posterior.known_inverse is not None:
        variables["inverse"] = SQUARE, posterior.known_inverse
    return xr.Dataset(variables)


def closed_form_of(group: xr.DataTree) -> Posterior:
    parts = {name: variable.to_numpy() for name, variable in group.variables.items()}
    noise = float(parts["scale"]), float(parts["df"])
    return Posterior(parts["location"], parts["precision_cholesky"], *noise, parts.get("inverse"))


def packed(idata: xr.DataTree) -> xr.DataTree:
    """A copy with its closed forms end to end in one group, and its tables to be compressed."""
    idata = idata.copy()
    if "exact" in idata.children and all(map(_is_as_written, idata["exact"].children.values())):
        forms = {name: closed_form_of(group) for name, group in idata["exact"].children.items()}
        del idata["exact"]
        idata[PACKED] = _joined(forms)
    for group in idata.subtree:
        for variable in group.variables.values():
            variable.encoding = _encoding(variable.to_numpy())
    return idata


def unpacked(idata: xr.DataTree) -> xr.DataTree:
    if PACKED not in idata.children:
        return idata
    groups = {group.path: group.to_dataset(inherit=False) for group in idata.subtree}
    saved = groups.pop(f"/{PACKED}")
    names, sizes = saved.attrs["names"].split(), np.atleast_1d(saved.attrs["sizes"])
    locations = np.split(saved["locations"].to_numpy(), np.cumsum(sizes))
    triangles = np.split(saved["triangles"].to_numpy(), np.cumsum(sizes * (sizes + 1) // 2))
    for number, (name, noise) in enumerate(zip(names, saved["noise"].to_numpy(), strict=True)):
        factor = lapack.dtpttr(sizes[number], triangles[number], uplo="L")[0]
        inverse = saved[key].to_numpy() if (key := f"inverse_{name}") in saved else None
        groups[f"/exact/{name}"] = closed_form_group(
            Posterior(locations[number], factor, noise[0], noise[1], inverse)
        )
    return xr.DataTree.from_dict(groups)


def _is_as_written(group: xr.DataTree) -> bool:
    """Packing would lose whatever a user has done to a closed form."""
    names = set(group.variables) - {"inverse"}
    whole = names == {"location", "precision_cholesky", "scale", "df"} and not group.attrs
    return whole and len(set(group.sizes.values())) == 1


def _joined(forms: dict[str, Posterior]) -> xr.Dataset:
    each = forms.values()
    triangles = [lapack.dtrttp(form.precision_cholesky, uplo="L")[0] for form in each]
    variables: dict[str, Any] = {
        "locations": ("coefficient", np.concatenate([form.location for form in each])),
        "triangles": ("entry", np.concatenate(triangles)),
        "noise": (("form", "scale_and_df"), [[form.scale, form.df] for form in each]),
    }
    for name, form in forms.items():
        if form.known_inverse is not None:
            variables[f"inverse_{name}"] = (f"row_{name}", f"column_{name}"), form.known_inverse
    sizes = [len(form.location) for form in each]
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
