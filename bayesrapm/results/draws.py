"""The `posterior` group: draws of coefficients, written and read by label."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.errors import InputError
from bayesrapm.model.index import locate
from bayesrapm.model.naming import address
from bayesrapm.results.fit import Fit

type Coords = dict[str, pd.Index]


def posterior_group(fit: Fit, chains: int) -> xr.Dataset:
    """Each term's draws under its own name, and over time every season's at its `address`."""
    model, latest = fit.model, fit.seasons[-1]
    pieces: dict[str, list[tuple[Coords, np.ndarray]]] = {}
    for season in fit.seasons:
        labels = {"rating": season.index.labels[model.sides[0]]} | season.index.labels
        draws = {term: season.draws[:, season.index.span(term)] for term in season.index.labels}
        draws |= model.ratings(season.draws, season.index, season.records)
        for term, values in draws.items():
            name, coords = address(model, term, season.label, labels[term])
            if model.over_time and term in ("rating", *model.sides):  # most of a result's size
                values = draws[term] = np.asarray(values, np.float32)
            pieces.setdefault(name, []).append((coords, values))
    variables = {name: _joined(each) for name, each in pieces.items()}
    for term, values in draws.items():
        dim = "player" if term == "rating" else model[term].dim
        variables.setdefault(term, ({dim: labels[term]}, values) if dim else ({}, values[:, 0]))
    variables["sigma"] = {}, latest.sigma
    if model.over_time:
        seasons = {"season": pd.Index([season.label for season in fit.seasons])}
        variables["season_sigma"] = seasons, np.column_stack([s.sigma for s in fit.seasons])

    shape = chains, len(latest.sigma) // chains
    coords = {"chain": pd.RangeIndex(chains), "draw": pd.RangeIndex(shape[1])}
    coords |= {dim: each for own, _ in variables.values() for dim, each in own.items()}
    return xr.Dataset(
        {
            name: (("chain", "draw", *own), values.reshape(*shape, *map(len, own.values())))
            for name, (own, values) in variables.items()
        },
        {dim: labels.to_numpy() for dim, labels in coords.items()},
    ).assign(fit.variables.drop_vars(variables, errors="ignore"))


def _joined(
    pieces: list[tuple[Coords, np.ndarray]],
) -> tuple[Coords, np.ndarray]:
    """Pieces side by side. A label that several seasons share has the same draws in each."""
    if len(pieces) == 1:
        return pieces[0]
    values = np.hstack([values for _, values in pieces])
    coords = {
        dim: labels.append([c[dim] for c, _ in pieces[1:]]) for dim, labels in pieces[0][0].items()
    }
    if len(coords) == 1 and (repeated := next(iter(coords.values())).duplicated()).any():
        values = values[:, ~repeated]
    return {dim: labels.unique() for dim, labels in coords.items()}, values


def flat_draws(group: xr.DataTree, name: str, coords: Coords) -> np.ndarray:
    """A variable at these labels, with a row for each draw, however the group has been selected."""
    if name not in group.data_vars:
        raise InputError(f"This needs the draws of {name}, which this result no longer has.")
    variable, dims = group.variables[name], ("chain", "draw", *coords)
    variable = variable.set_dims(
        [*(dim for dim in dims if dim not in variable.dims), *variable.dims]
    )
    variable = variable.transpose(*dims, ...)
    values = variable.isel(
        {dim: _places(group, dim, labels) for dim, labels in coords.items()}
    ).to_numpy()
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def _places(group: xr.DataTree, dim: str, labels: pd.Index) -> np.ndarray | slice:
    held = group.indexes[dim] if dim in group.indexes else pd.Index(np.atleast_1d(group[dim]))
    places = locate(held, labels) if held.is_unique else np.full(len(labels), -1)
    if (places < 0).any():
        raise InputError(
            f"This needs the draws of every {dim} once, and {labels[places.argmin()]} has been "
            "selected away or repeated. Ask the whole result, and select from the answer."
        )
    # A slice copies nothing.
    return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
