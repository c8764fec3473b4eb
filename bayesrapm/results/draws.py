"""The `posterior` group: draws of coefficients, written and read by label."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.cells import locate
from bayesrapm.errors import InputError
from bayesrapm.exact.gaussian import SampledGaussian
from bayesrapm.model.index import Labels, as_slice
from bayesrapm.model.model import Model, career_variable
from bayesrapm.model.seasons import PlayerContext, player_season_labels
from bayesrapm.model.terms.context import COVARIATES, HOME, SCORING_LEVELS


def address(model: Model, term: str, season: str, labels: pd.Index) -> tuple[str, Labels]:
    """The posterior variable that holds a term's draws in a season, and their coordinates."""
    rated = term in ("rating", *model.facets)
    dim = "player" if rated else model[term].dim
    if model.over_time and term in (HOME, COVARIATES):
        return "season_term", {"season": pd.Index([season]), "term": labels}
    is_constant = not rated and model.joint and model[term].over_time == "constant"
    if is_constant or term == SCORING_LEVELS or not model.over_time:
        return term, {dim: labels} if dim else {}
    labels = pd.Index(player_season_labels({season: labels}))
    if rated:
        return career_variable(term), {"player_season": labels}
    return f"season_{term}", {f"{term}_season": labels}


def posterior_group(
    model: Model,
    context: PlayerContext,
    seasons: Mapping[tuple[str, int], SampledGaussian],
    chains: int,
) -> xr.Dataset:
    """Each term's latest draws under its own name, and every season's at its `address`.

    `seasons` has the draws by label and year.
    """
    pieces: dict[str, list[tuple[Labels, np.ndarray]]] = {}
    for (label, year), season in seasons.items():
        index = season.index
        labels = {"rating": index.labels[model.facets[0]]} | index.labels
        draws = {term: season.values[:, index.span(term)] for term in index.labels}
        for facet, values in model.rating_draws(season.values, index, context.at(year)).items():
            # Over time, ratings are most of a result's size.
            draws[facet] = np.asarray(values, np.float32) if model.over_time else values
        for term, values in draws.items():
            name, coords = address(model, term, label, labels[term])
            pieces.setdefault(name, []).append((coords, values))

    variables = {name: _join_seasons(each) for name, each in pieces.items()}
    for term, values in draws.items():
        dim = "player" if term == "rating" else model[term].dim
        variables.setdefault(term, ({dim: labels[term]}, values) if dim else ({}, values[:, 0]))
    variables["sigma"] = {}, season.sigma
    if model.over_time:
        sigmas = np.column_stack([each.sigma for each in seasons.values()])
        variables["season_sigma"] = {"season": pd.Index([label for label, _ in seasons])}, sigmas

    shape = chains, len(season.sigma) // chains
    coords = {"chain": pd.RangeIndex(chains), "draw": pd.RangeIndex(shape[1])}
    coords |= {dim: each for own, _ in variables.values() for dim, each in own.items()}
    arrays = {
        name: (("chain", "draw", *own), values.reshape(*shape, *map(len, own.values())))
        for name, (own, values) in variables.items()
    }
    return xr.Dataset(arrays, {dim: each.to_numpy() for dim, each in coords.items()})


def _join_seasons(pieces: list[tuple[Labels, np.ndarray]]) -> tuple[Labels, np.ndarray]:
    """Seasons' draws in one array. A label that seasons share has the same draws in each."""
    if len(pieces) == 1:
        return pieces[0]
    first, *later = (coords for coords, _ in pieces)
    coords = {dim: labels.append([each[dim] for each in later]) for dim, labels in first.items()}
    values = np.hstack([values for _, values in pieces])
    if len(coords) == 1 and (repeated := next(iter(coords.values())).duplicated()).any():
        values = values[:, ~repeated]
    return {dim: labels.unique() for dim, labels in coords.items()}, values


def flat_draws(group: xr.Dataset, name: str, coords: Labels) -> np.ndarray:
    """A variable at these labels, with a row for each draw, however the group has been selected."""
    if name not in group.data_vars:
        raise InputError(f"This needs the draws of {name}, which this result no longer has.")
    variable, dims = group.variables[name], ("chain", "draw", *coords)
    dropped = [dim for dim in dims if dim not in variable.dims]
    variable = variable.set_dims([*dropped, *variable.dims]).transpose(*dims, ...)
    places = {dim: as_slice(_places(group, dim, labels)) for dim, labels in coords.items()}
    values = variable.isel(places).to_numpy()
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def _places(group: xr.Dataset, dim: str, labels: pd.Index) -> np.ndarray:
    held = group.indexes[dim] if dim in group.indexes else pd.Index(np.atleast_1d(group[dim]))
    places = locate(held, labels) if held.is_unique else np.full(len(labels), -1)
    if (places < 0).any():
        raise InputError(
            f"This needs the draws of every {dim} once, and {labels[places.argmin()]} has been "
            "selected away or repeated. Ask the whole result, and select from the answer."
        )
    return places
