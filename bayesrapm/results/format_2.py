"""A result as ArviZ InferenceData, and back. docs/results.md describes every group and key.

The keys are spelled out here, so that renaming a field in the code cannot change a file.
"""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm import code_registry
from bayesrapm.data.cells import locate
from bayesrapm.datasets import Groups, Json, as_dataset, as_frame
from bayesrapm.errors import InputError
from bayesrapm.exact.gaussian import LARGE, DenseGaussian
from bayesrapm.model.forward import ForwardModel, facets_of
from bayesrapm.model.index import CoefficientIndex, as_slice
from bayesrapm.model.model import Model
from bayesrapm.model.seasons import Rosters, player_season_labels
from bayesrapm.model.targets import Target
from bayesrapm.model.terms.saved import read_term
from bayesrapm.model.traits import Trait
from bayesrapm.results.format_1 import migrate
from bayesrapm.results.packing import closed_form_group, unpack
from bayesrapm.results.result import Result, Season
from bayesrapm.results.training import (
    pack_play,
    pack_stints,
    row_choices,
    unpack_play,
    unpack_stints,
)
from bayesrapm.version import __version__

FORMAT_VERSION = 2
_LIBRARIES = ("bayesrapm", "numpy", "scipy", "pandas", "xarray", "pymc", "pytensor", "nutpie")
_ARVIZ_GROUPS = ("posterior", "constant_data", "sample_stats", "log_prior")
_TARGET_KEYS = ("name", "count", "per", "higher_is_better", "luck")
_SIZE_KEYS = ("rate", "pace", "unit")
_TRAIT_KEYS = ("player_covariates", "entry_sd_by", "drift_sd_by")


class _SavedGroups(dict[str, xr.Dataset]):
    def __missing__(self, name: str) -> xr.Dataset:
        raise InputError(f"This needs the group {name}, which this result no longer has.")


def write_result(result: Result) -> xr.DataTree:
    model, stints = result.model, result.load_stints()
    versions = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    root = {
        "format_version": FORMAT_VERSION,
        "versions": json.dumps(versions),
        "stints_digest": stints.digest,
        "structure": json.dumps(_write_model(model) | _write_fit(result)),
    }
    groups = {"/": xr.Dataset(attrs=root | dict(result.attrs)), **result.groups}
    groups["constant_data"] = _write_rosters(result)
    forms = {str(number): season.closed_form for number, season in enumerate(result.seasons)}
    for name, form in (forms | {"state": result.state}).items():
        if form:
            # A large season keeps A⁻¹ too, since finding it would be most of any question's time.
            inverse = form.inverse if len(form.mean) > LARGE else None
            group = closed_form_group(form.mean, form.factor, form.scale, form.df, inverse)
            groups[f"exact/{name}"] = group
    if revisions := [season.revision for season in result.seasons if season.revision is not None]:
        joined = np.concatenate(revisions)
        groups["revisions"] = xr.Dataset({"revision": ("season_coefficient", joined)})
    read = [name for term in model.terms for name in term.reads(stints)]
    groups |= pack_stints(stints, {*read, *model.target.columns})
    if result.load_play:
        groups |= pack_play(result.load_play())
    for term in model.terms:
        groups |= term.saved_groups()

    groups |= {name: stamp(groups[name]) for name in _ARVIZ_GROUPS if name in groups}
    idata = xr.DataTree.from_dict(groups)
    code_registry.hold(idata)
    return idata


def read_result(idata: xr.DataTree) -> Result:
    """Read a result from InferenceData of any format, finding rows and draws by their labels."""
    if not isinstance(idata, xr.DataTree) or "structure" not in idata.attrs:
        raise InputError(
            f"Expected a result from fit, load or as_result; got a {type(idata).__name__} "
            "that is none of those."
        )
    code, idata = code_registry.code_of(idata), upgrade_format(idata)
    structure = json.loads(idata.attrs["structure"])
    groups = _SavedGroups({node.path[1:]: node.to_dataset(False) for node in idata.descendants})
    model, seasons = _read_model(structure, groups, code), list(_read_seasons(structure, groups))
    players = as_frame(groups, "players", index="player_id")
    away = {term: pd.Index(labels) for term, labels in (structure["away"] or {}).items()}
    load_stints = cache(lambda: unpack_stints(groups, players, row_choices(idata) or ()))
    has_play = "form" in groups or "appearances" in groups
    return Result(
        model,
        structure["scales"],
        structure["variance_factor"],
        seasons,
        players,
        _read_rosters(groups, seasons, model.facets[0]),
        load_stints,
        cache(lambda: unpack_play(groups, load_stints())) if has_play else None,
        groups,
        cast(dict[str, Any], idata.attrs),
        _read_closed_form(groups, "state", CoefficientIndex(seasons[-1].index.labels, away)),
        structure["game_noise"] and tuple(structure["game_noise"]),
        code.get(structure["likelihood_token"]),
        structure.get("own_mean", False),
    )


def upgrade_format(idata: xr.DataTree, name: str = "This result") -> xr.DataTree:
    """Convert a result of an older format, or one packed for a file, to what `fit` returns."""
    version = idata.attrs["format_version"]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads. Upgrade bayesrapm."
        )
    return migrate(idata) if version == 1 else unpack(idata)


def stamp(group: xr.Dataset) -> xr.Dataset:
    """The group with the attributes that ArviZ gives its own."""
    return group.assign_attrs(
        created_at=datetime.now(UTC).isoformat(),
        inference_library="bayesrapm",
        inference_library_version=__version__,
        sample_dims=["chain", "draw"] if "chain" in group.dims else [],
    )


def _write_model(model: Model) -> Json:
    forward = model.forward
    traits = forward.traits, forward.entry_spread, forward.drift_spread
    return {
        "over_time": model.over_time,
        "joint": model.joint,
        "causal": model.sequential,
        "offense_defense": model.has_offense_defense,
        "half_life": model.half_life,
        "target": {key: getattr(model.target, key) for key in (*_TARGET_KEYS, *_SIZE_KEYS)},
        "first_year": forward.first_year,
        **dict(zip(_TRAIT_KEYS, map(_write_traits, traits), strict=True)),
        "terms": [term.to_saved() for term in model.terms],
    }


def _write_traits(traits: Sequence[Trait]) -> Json:
    each = [[t.name, t.kind, t.column, t.category, t.centre, t.scale] for t in traits]
    return {"phase": traits[0].midseason if traits else 1.0, "traits": each}


def _read_model(structure: Json, groups: Groups, code: Mapping[str, Any]) -> Model:
    saved, sequential = structure["target"], structure["causal"]
    target = Target(**{key: saved[key] for key in _TARGET_KEYS})
    target = target.with_size(*(saved[key] for key in _SIZE_KEYS))
    traits = (
        [Trait(*[*each, structure[key]["phase"]]) for each in structure[key]["traits"]]
        for key in _TRAIT_KEYS
    )
    facets = facets_of(structure["offense_defense"])
    forward = ForwardModel(structure["first_year"], facets, structure["over_time"], *traits)
    terms = []
    for term in structure["terms"]:
        further = {"sequential": sequential, "code": code.get(term.get("token"))}
        terms.append(read_term(term | further, forward, groups))
    return Model(terms, target, forward, (), structure["half_life"], structure["joint"], sequential)


def _write_fit(result: Result) -> Json:
    seasons = [
        {
            "label": season.label,
            "year": season.year,
            "mean_weight": season.mean_weight,
            "likelihood": season.likelihood,
            "coefficients": {term: labels.tolist() for term, labels in season.index.labels.items()},
        }
        for season in result.seasons
    ]
    code = result.own_likelihood
    return {
        "scales": dict(result.scales),
        "variance_factor": result.variance_factor,
        "likelihood_token": code and code_registry.register(code),
        "seasons": seasons,
        "game_noise": result.game_noise,
        "away": result.state and _away_labels(result.state.index, len(result.seasons[-1].index)),
        "own_mean": result.own_mean,
    }


def _away_labels(state: CoefficientIndex, own: int) -> dict[str, list[Any]]:
    """The labels that follow a season's `own` coefficients in its state, in their order there."""
    last_place = {term: state.of(term)[-1] for term in state.labels}
    away = sorted((t for t in last_place if last_place[t] >= own), key=lambda t: last_place[t])
    return {term: state.labels[term][state.of(term) >= own].tolist() for term in away}


def _read_seasons(structure: Json, groups: Groups) -> Iterator[Season]:
    start, revisions = 0, groups.get("revisions")
    as_index = cache(lambda *labels: pd.Index(np.array(labels)))  # most terms keep their labels
    for number, saved in enumerate(structure["seasons"]):
        labels = {term: as_index(*each) for term, each in saved["coefficients"].items()}
        index, revision = CoefficientIndex(labels), None
        if revisions:
            revision = revisions.variables["revision"].to_numpy()[start : start + len(index)]
        form = _read_closed_form(groups, number, index)
        about = {key: saved[key] for key in ("label", "year", "mean_weight", "likelihood")}
        yield Season(**about, index=index, closed_form=form, revision=revision)
        start += len(index)


def _read_closed_form(
    groups: Groups, name: int | str, index: CoefficientIndex
) -> DenseGaussian | None:
    if f"exact/{name}" not in groups:
        return None
    parts = {key: each.to_numpy() for key, each in groups[f"exact/{name}"].variables.items()}
    df, factor = float(parts["df"]), parts["precision_cholesky"]
    squares = float(parts["scale"]) ** 2 * df
    return DenseGaussian(index, parts["location"], squares, df, factor, parts.get("inverse"))


def _write_rosters(result: Result) -> xr.Dataset:
    tables = {season.label: result.rosters[season.year] for season in result.seasons}
    dataset = as_dataset(pd.concat(tables, names=["season"]).reset_index(), "player_season")
    labels = player_season_labels({label: table.index for label, table in tables.items()})
    return dataset.assign_coords(player_season=labels) if result.model.over_time else dataset


def _read_rosters(groups: Groups, seasons: Sequence[Season], facet: str) -> Rosters:
    """Each season's rows, in the order of its coefficients."""
    table = as_frame(groups, "constant_data", index="player_id", without="season")
    labels, rosters = groups["constant_data"].variables["season"].to_numpy(), {}
    for season in seasons:
        own = table.iloc[as_slice(np.flatnonzero(labels == season.label))]
        ids = season.index.labels[facet]
        rosters[season.year] = own if own.index.equals(ids) else own.iloc[locate(own.index, ids)]
    return rosters
