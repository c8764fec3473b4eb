"""Reading format 1, by rewriting it as format 2. Only plain JSON and arrays are touched here."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.datasets import Json, as_dataset, as_frame

_NO_TRAITS = {"phase": 1.0, "traits": []}
_POINTS = {"name": "points per 100 possessions", "count": {"points": 1}, "per": {"possessions": 1}}
_POINTS_DETAILS = {"higher_is_better": True, "luck": {}, "rate": 0, "pace": 1, "unit": 1}
_READY_MADE = {
    "age": ["age", "birth_date"],
    "age squared": ["age squared", "birth_date"],
    "draft": ["draft", "draft_pick"],
    "playing_time": ["roster", "share"],
}


def migrate(idata: xr.DataTree) -> xr.DataTree:
    old = json.loads(idata.attrs["structure"])
    layout, forward, dynamics = old["layout"], old["forward"], old["dynamics"]
    facets = ["offense", "defense"] if layout["offense_defense"] else ["rating"]
    groups = {path: g.drop_attrs().assign_attrs(g.attrs) for path, g in idata.to_dict().items()}
    # The replay's state is of no use to format 2, whose `update` then replays every season.
    if "/replay" in groups:
        groups["/replay"] = groups["/replay"].drop_dims("replica")
    stints = _with_lead(groups["/stints"])
    groups["/stints"] = stints.assign_attrs(has_home=int(layout["home"]), has_games=1)
    groups |= _move_given_priors(as_frame(groups, "/players"), facets)
    terms, scales = _terms(old, facets)
    for name in {"entry_sd", "drift_sd"} & set(idata.attrs):
        keys = [f"{name}[{facet}]" for facet in facets] if len(facets) > 1 else [name]
        scales |= dict(zip(keys, np.atleast_1d(idata.attrs[name]).tolist(), strict=True))
    table = as_frame(groups, "/constant_data")
    last_team = "player_season", table["team"].str.split(", ").str[-1].to_numpy(object)
    groups["/constant_data"] = groups["/constant_data"].assign(last_team=last_team)
    likelihood = "student_t" if "posterior" in idata and "nu" in idata["posterior"] else "normal"

    games = groups["/games"]
    pooled = list(dict.fromkeys(games["season"].values)) if "season" in games else [""]
    seasons, revisions = [], []
    for number, (label, year, mean_weight) in enumerate(old["seasons"]):
        roster = table[table["season"] == label]
        levels = [label] if forward["over_time"] else pooled
        labels = dict.fromkeys(facets, roster["player_id"].tolist()) | {
            "home_advantage": ["home_advantage"] if layout["home"] else [],
            "covariate_effect": [covariate["name"] for covariate in layout["covariates"]],
            "scoring_level": levels if len(facets) > 1 else [],
            "player_effect": _effects(forward, facets) if dynamics["effects"] is None else [],
        }
        exact = f"/exact/{number}" in groups
        seasons.append(
            {"label": label, "year": year, "mean_weight": mean_weight, "coefficients": labels}
            | {"likelihood": "normal" if exact else likelihood}
        )
        if dynamics["replayed"]:
            prefixes = [f"{facet}_".removeprefix("rating_") for facet in facets]
            moved = np.hstack([roster[f"{p}carried_mean"] - roster[f"{p}mean"] for p in prefixes])
            size = sum(map(len, labels.values()))
            revisions.append(np.pad(np.nan_to_num(moved), (0, size - len(moved))))
    if revisions:
        joined = np.concatenate(revisions)
        groups["/revisions"] = xr.Dataset({"revision": ("season_coefficient", joined)})

    traits, each = forward["traits"], []
    for name, *scaling in zip(traits["names"], traits["centre"], traits["scale"], strict=True):
        kind = "roster" if name.startswith("box ") else "number"
        each.append([name, *_READY_MADE.get(name, [kind, name]), "", *scaling])
    structure = {
        "over_time": forward["over_time"],
        "joint": not dynamics["replayed"],
        "causal": False,
        "offense_defense": layout["offense_defense"],
        "half_life": layout["half_life"],
        "target": _POINTS | _POINTS_DETAILS,
        "first_year": forward["first_year"],
        "player_covariates": {"phase": traits["phase"], "traits": each},
        "entry_sd_by": _NO_TRAITS,
        "drift_sd_by": _NO_TRAITS,
        "terms": terms,
        "scales": scales,
        "variance_factor": 1.0,
        "likelihood_token": None,
        "seasons": seasons,
        "game_noise": None,
        "away": None,
    }
    groups["/"].attrs |= {"format_version": 2, "structure": json.dumps(structure)}
    return xr.DataTree.from_dict(groups)


def _terms(old: Json, facets: list[str]) -> tuple[list[Json], dict[str, float]]:
    layout, dynamics, over_time = old["layout"], old["dynamics"], old["forward"]["over_time"]
    scales = {"persistence": dynamics["persistence"]}
    scales["home_advantage_drift_sd"] = dynamics["home_drift_variance"] ** 0.5
    drifts = np.broadcast_to(dynamics["drift_variance"], len(facets)).tolist()
    refit = "refit" if dynamics["replayed"] else None

    def term(kind: str, name: str, moves: str, facet: str | None = None, **more: Any) -> Json:
        return {"kind": kind, "name": name, "over_time": moves, "side": facet} | more

    # A variance was a plain number, which is any scale to the power 0.
    terms = [
        term(
            "players", facet, "drift" if over_time else "constant",
            facet if len(facets) > 1 else None,
            entry_variance=["persistence", 0, entry],
            drift_variance=["persistence", 0, drift] if over_time else None,
            otherwise={},
        )
        for facet, entry, drift in zip(facets, dynamics["entry_variance"], drifts, strict=True)
    ]  # fmt: skip
    if layout["home"]:
        terms.append(term("home", "home_advantage", refit or "drift"))
    if covariates := [[each["name"], each["outcome"]] for each in layout["covariates"]]:
        moves = refit or "constant"
        terms.append(term("covariates", "covariate_effect", moves, covariates=covariates))
    if len(facets) > 1:
        terms.append(term("scoring_levels", "scoring_level", "refit", "both"))
    effects: Json = {"in_state": True}
    if dynamics["effects"] is not None:
        effects = {"in_state": False, "mean": dynamics["effects"], "variance": 0}
    terms.append(term("player_effects", "player_effect", "constant", **effects))
    return terms, scales


def _effects(forward: Json, facets: list[str]) -> list[str]:
    names = forward["traits"]["names"]
    if forward["over_time"] and names:
        not_at_entry = ("playing_time", "age squared")
        entry = ["constant", *(n for n in names if not (n in not_at_entry or n.startswith("box ")))]
        drift = ["constant", "second season", *(n for n in names if n != "draft")]
        stages = {"level": names, "entry": entry, "drift": drift}
        names = [f"{stage} {name}" for stage, features in stages.items() for name in features]
    return [f"{facet} {name}" if len(facets) > 1 else name for facet in facets for name in names]


def _move_given_priors(players: pd.DataFrame, facets: list[str]) -> dict[str, xr.Dataset]:
    """Format 1 kept the user's prior means and variances as columns of the players table."""
    players = players.set_index(players["player_id"].astype(str))
    groups = {}
    for facet in facets:
        names = {f"given {facet}": "entry_mean", "given variance": "entry_variance"}
        given = players.filter(names).rename(columns=names).dropna(how="all")
        if "entry_variance" in given:
            given["entry_variance"] /= len(facets)
        if given.size:
            groups[f"/given_{facet}"] = as_dataset(given.reset_index(), "given")
    return groups


def _with_lead(stints: xr.Dataset) -> xr.Dataset:
    """Format 1 took the lead from the rows that it held."""
    margin, game = stints["points"].to_numpy() @ [1, -1], stints["game"].to_numpy()
    before = np.cumsum(margin) - margin
    return stints.assign(lead=("stint", before - before[np.searchsorted(game, game)]))
