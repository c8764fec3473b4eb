"""Turning a fit into ArviZ InferenceData. docs/results.md describes the groups."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.design.roster import player_season_labels
from bayesrapm.design.rows import HOME, variable_name
from bayesrapm.exact.conjugate import Posterior
from bayesrapm.results.fit import Fit, Season, column_name
from bayesrapm.results.tables import as_dataset, pack_stints

FORMAT_VERSION = 1
# The variables of a PyMC model that are parts of its coefficients, and so are named here instead.
DERIVED = {HOME, "covariate_effect", "scoring_level", "player_effect"} | {
    variable_name(prefix, side)
    for prefix in ("", "career")
    for side in ("rating", "offense", "defense")
}
_LIBRARIES = ("bayesrapm", "numpy", "scipy", "pandas", "xarray", "pymc", "pytensor", "nutpie")

type Named = dict[str, tuple[tuple[str, ...], np.ndarray]]


def to_tree(fit: Fit, chains: int, attrs: Mapping[str, Any]) -> xr.DataTree:
    structure = {
        "layout": asdict(fit.layout),
        "forward": asdict(fit.forward),
        "dynamics": asdict(fit.dynamics),
        "seasons": [[each.label, each.year, each.mean_weight] for each in fit.seasons],
    }
    versions = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    root = {
        "format_version": FORMAT_VERSION,
        "versions": json.dumps(versions),
        "stints_digest": fit.stints.digest,
        "structure": json.dumps(structure),
    }
    groups = {"/": xr.Dataset(attrs={**root, **attrs, **fit.findings})}
    if len(fit.seasons[-1].sigma):
        groups["posterior"] = _posterior(fit, chains)
    groups["constant_data"] = _player_seasons(fit)
    for number, season in enumerate(fit.seasons):
        if season.posterior:
            groups[f"exact/{number}"] = _closed_form(season.posterior)
    return xr.DataTree.from_dict(groups | pack_stints(fit.stints, fit.layout) | dict(fit.groups))


def _closed_form(posterior: Posterior) -> xr.Dataset:
    return xr.Dataset(
        {
            "location": ("coefficient", posterior.location),
            "precision_cholesky": (("coefficient", "column"), posterior.precision_cholesky),
            "scale": posterior.scale,
            "df": posterior.df,
        }
    )


def with_sum(values: np.ndarray, players: int, sides: Sequence[str]) -> dict[str, np.ndarray]:
    """Each side's share of the last axis, and for offense and defense their sum as "rating"."""
    named = {side: values[..., n * players : (n + 1) * players] for n, side in enumerate(sides)}
    return named if len(sides) == 1 else {"rating": named["offense"] + named["defense"]} | named


def _player_seasons(fit: Fit) -> xr.Dataset:
    tables = [_with_moments(season, fit.layout.sides) for season in fit.seasons]
    table = pd.concat(tables, keys=[season.label for season in fit.seasons], names=["season"])
    dataset = as_dataset(table.reset_index(), "player_season")
    return dataset.assign_coords(_labels(fit)) if fit.forward.over_time else dataset


def _with_moments(season: Season, sides: Sequence[str]) -> pd.DataFrame:
    players = len(season.roster)
    if season.posterior:
        roots = with_sum(season.posterior.root, players, sides).items()
        variances = {side: season.noise_variance * np.einsum("ij,ij->j", r, r) for side, r in roots}
    else:
        variances = {side: d.var(0) for side, d in with_sum(season.draws, players, sides).items()}
    moments: dict[str, np.ndarray] = {}
    for side, mean in with_sum(season.mean, players, sides).items():
        moments |= {column_name(side, "mean"): mean, column_name(side, "variance"): variances[side]}
    return season.roster.assign(**moments)


def _labels(fit: Fit) -> dict[str, Any]:
    return {"player_season": player_season_labels({s.label: s.roster.index for s in fit.seasons})}


def _posterior(fit: Fit, chains: int) -> xr.Dataset:
    layout, latest = fit.layout, fit.seasons[-1]
    named: Named = _ratings(fit) | {"sigma": ((), latest.sigma)} | _terms(fit)
    labels = {
        "chain": np.arange(chains),
        "draw": np.arange(len(latest.sigma) // chains),
        "player": latest.roster.index.to_numpy(),
        "covariate": [covariate.name for covariate in layout.covariates],
        "term": layout.margin_terms,
        "season": fit.stints.seasons or [""],
        "effect": fit.forward.labels(layout.sides),
    } | (_labels(fit) if fit.forward.over_time else {})
    variables = {
        name: (("chain", "draw", *dims), values.reshape(chains, -1, *values.shape[1:]))
        for name, (dims, values) in named.items()
    }
    coords = {dim: labels[dim] for dims, _ in variables.values() for dim in dims}
    return xr.Dataset(variables, coords).assign(fit.variables.drop_vars(named, errors="ignore"))


def _ratings(fit: Fit) -> Named:
    seasons = [with_sum(s.draws, len(s.roster), fit.layout.sides) for s in fit.seasons]
    named: Named = {side: (("player",), draws) for side, draws in seasons[-1].items()}
    if fit.forward.over_time:
        for side in seasons[-1]:
            career = np.hstack([season[side] for season in seasons])
            named[variable_name("career", side)] = ("player_season",), career
            named[side] = ("player",), career[:, -len(fit.seasons[-1].roster) :]
    return named


def _terms(fit: Fit) -> Named:
    layout, margin_terms = fit.layout, len(fit.layout.margin_terms)
    rest = [season.draws[:, len(layout.sides) * len(season.roster) :] for season in fit.seasons]
    effects = margin_terms + layout.levels(fit.stints) // len(rest)
    named: Named = {
        "covariate_effect": (("covariate",), rest[-1][:, layout.home : margin_terms]),
        "scoring_level": (("season",), np.hstack([r[:, margin_terms:effects] for r in rest])),
        "player_effect": (("effect",), rest[-1][:, effects:]),
    }
    if layout.home:
        named[HOME] = (), rest[-1][:, 0]
    if fit.forward.over_time:
        named["season_term"] = ("season", "term"), np.stack([r[:, :margin_terms] for r in rest], 1)
        named["season_sigma"] = ("season",), np.column_stack([s.sigma for s in fit.seasons])
    return {name: (dims, draws.copy()) for name, (dims, draws) in named.items() if draws.size}
