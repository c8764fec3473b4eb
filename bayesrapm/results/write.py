"""Turning a fit into ArviZ InferenceData. docs/results.md describes the groups."""

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm import live
from bayesrapm.exact.gaussian import LARGE, Posterior
from bayesrapm.model.model import Model
from bayesrapm.model.naming import column_name
from bayesrapm.model.roster import season_labels
from bayesrapm.model.targets import tally_columns
from bayesrapm.model.terms.form import Form
from bayesrapm.results.draws import posterior_group
from bayesrapm.results.fit import Fit, Season
from bayesrapm.results.own_terms import evaluated
from bayesrapm.results.packing import closed_form_group
from bayesrapm.results.saved_play import pack_play
from bayesrapm.results.schema import FORMAT_VERSION, KINDS, encode
from bayesrapm.results.tables import as_dataset, pack_stints
from bayesrapm.version import __version__

_LIBRARIES = ("bayesrapm", "numpy", "scipy", "pandas", "xarray", "pymc", "pytensor", "nutpie")
_ARVIZ_GROUPS = ("posterior", "constant_data", "sample_stats", "log_prior")


def to_tree(fit: Fit, chains: int, attrs: Mapping[str, Any]) -> xr.DataTree:
    versions = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    root = {
        "format_version": FORMAT_VERSION,
        "versions": json.dumps(versions),
        "stints_digest": fit.stints.digest,
        "structure": json.dumps(_structure(fit)),
    }
    groups = {"/": xr.Dataset(attrs={**root, **attrs, **fit.findings})}
    if len(fit.seasons[-1].sigma):
        groups["posterior"] = posterior_group(fit, chains)
    groups["constant_data"] = _player_seasons(fit)
    for number, season in enumerate(fit.seasons):
        if season.posterior:
            groups[f"exact/{number}"] = _closed_form(season.posterior)
    groups |= dict(_model_groups(fit)) | dict(fit.groups)
    return xr.DataTree.from_dict(
        {n: stamped(g) if n in _ARVIZ_GROUPS else g for n, g in groups.items()}
    )


def stamped(group: xr.Dataset) -> xr.Dataset:
    """With the attributes that ArviZ gives its own groups."""
    return group.assign_attrs(
        created_at=datetime.now(UTC).isoformat(),
        inference_library="bayesrapm",
        inference_library_version=__version__,
        sample_dims=["chain", "draw"] if "chain" in group.dims else [],
    )


def _structure(fit: Fit) -> dict[str, Any]:
    seasons = [
        {
            "label": season.label,
            "year": season.year,
            "mean_weight": season.mean_weight,
            "likelihood": season.likelihood,
            "coefficients": {term: labels.tolist() for term, labels in season.index.labels.items()},
        }
        for season in fit.seasons
    ]
    return encode(fit.model) | {
        "scales": dict(fit.scales),
        "variance_factor": fit.variance_factor,
        "likelihood_token": live.keep(fit.code) if fit.code else None,
        "seasons": seasons,
        "game_noise": fit.game_noise,
        "away": _away(fit.state, fit.seasons[-1]) if fit.state else None,
        "own_mean": fit.own_mean,
    }


def _away(state: Season, season: Season) -> dict[str, list[Any]]:
    """The labels that follow the season's own in its state, in their order there."""
    away = {
        t: p[p >= len(season.index)]
        for t, p in state.index.places.items()
        if p[-1] >= len(season.index)
    }
    return {
        t: state.index.labels[t][-len(away[t]) :].tolist()
        for t in sorted(away, key=lambda t: away[t][0])
    }


def _model_groups(fit: Fit) -> Iterator[tuple[str, xr.Dataset]]:
    """What the model needs in order to answer questions, beyond its coefficients."""
    model, stints = fit.model, fit.stints
    read = [name for term in model.terms for name in term.reads(stints)]
    yield from pack_stints(
        stints, {*read, *tally_columns(model.observation.measure.target)}
    ).items()
    for form in [term for term in model.terms if isinstance(term, Form)][:1]:
        yield from pack_play(form.play).items()
    if fit.state and fit.state.posterior:
        yield "exact/state", _closed_form(fit.state.posterior)
    for players in model.players:
        if players.given.size:
            yield (
                f"given_{players.name}",
                as_dataset(players.given.rename_axis("player_id").reset_index(), "given"),
            )
    for term in model.terms:
        if type(term) not in KINDS:
            parts = [
                stints.select(season=s.label) if len(fit.seasons) > 1 else stints
                for s in fit.seasons
            ]
            yield (
                f"columns_{term.name}",
                evaluated(term, [(p, s.records) for p, s in zip(parts, fit.seasons, strict=True)]),
            )
    if revisions := [season.revision for season in fit.seasons if season.revision is not None]:
        yield (
            "revisions",
            xr.Dataset({"revision": ("season_coefficient", np.concatenate(revisions))}),
        )


def _closed_form(posterior: Posterior) -> xr.Dataset:
    """A large season keeps A⁻¹ too, since working it out would be most of any question's time."""
    inverse = posterior.inverse if len(posterior.location) > LARGE else None
    return closed_form_group(replace(posterior, known_inverse=inverse))


def _player_seasons(fit: Fit) -> xr.Dataset:
    tables = {season.label: _with_moments(fit.model, season) for season in fit.seasons}
    dataset = as_dataset(pd.concat(tables, names=["season"]).reset_index(), "player_season")
    labels = season_labels({label: table.index for label, table in tables.items()})
    return dataset.assign_coords(player_season=labels) if fit.model.over_time else dataset


def _with_moments(model: Model, season: Season) -> pd.DataFrame:
    columns = dict(season.columns)
    for side, rows in model.rating_rows(season.index, season.records).items():
        columns[column_name(side, "mean")] = rows @ season.mean
        columns[column_name(side, "variance")] = season.variances(rows)
    roster = season.records.latest_roster
    return pd.concat([roster, pd.DataFrame(columns, roster.index)], axis=1)
