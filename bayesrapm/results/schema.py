"""The `structure` of format 2: a model as JSON. docs/results.md describes every key.

The keys are spelled out here, so that renaming a field in the code cannot change a file.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm import live
from bayesrapm.model.covariates import Covariate
from bayesrapm.model.forward import Forward
from bayesrapm.model.model import Model
from bayesrapm.model.observation import Observation
from bayesrapm.model.recent_play import RecentPlay
from bayesrapm.model.targets import Measure, Target
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.form import Form
from bayesrapm.model.terms.library import Effect, Group, Pairs
from bayesrapm.model.terms.standard import (
    Covariates,
    Home,
    PlayerEffects,
    Ratings,
    ScoringLevels,
    Stated,
    Variance,
)
from bayesrapm.model.traits import Trait, Traits
from bayesrapm.results.own_terms import SavedTerm
from bayesrapm.results.tables import as_frame

FORMAT_VERSION = 2
KINDS: dict[type, str] = {
    Ratings: "players",
    Home: "home",
    Covariates: "covariates",
    ScoringLevels: "scoring_levels",
    PlayerEffects: "player_effects",
    Form: "form",
    Effect: "effect",
    Pairs: "pairs",
    Group: "group",
}

type Json = dict[str, Any]


def encode(model: Model) -> Json:
    observation, forward = model.observation, model.forward
    measure, target = observation.measure, observation.measure.target
    return {
        "over_time": forward.over_time,
        "joint": model.joint,
        "causal": model.causal,
        "offense_defense": observation.offense_defense,
        "half_life": observation.half_life,
        "target": {
            "name": target.name,
            "count": target.count,
            "per": target.per,
            "higher_is_better": target.higher_is_better,
            "luck": target.luck,
            "rate": measure.rate,
            "pace": measure.pace,
            "unit": measure.unit,
        },
        "first_year": forward.first_year,
        "player_covariates": _encode_traits(forward.traits),
        "entry_sd_by": _encode_traits(forward.entry_spread),
        "drift_sd_by": _encode_traits(forward.drift_spread),
        "terms": [_encode_term(term) for term in model.terms],
    }


def decode(structure: Json, idata: xr.DataTree, play: Callable[[], RecentPlay]) -> Model:
    saved = structure["target"]
    target = Target(
        saved["count"],
        saved["per"],
        higher_is_better=saved["higher_is_better"],
        name=saved["name"],
        luck=saved["luck"],
    )
    measure = Measure(target, saved["rate"], saved["pace"], saved["unit"])
    observation = Observation(structure["offense_defense"], structure["half_life"], measure)
    traits, *spreads = (
        _decode_traits(structure[key])
        for key in ("player_covariates", "entry_sd_by", "drift_sd_by")
    )
    forward = Forward(
        traits, structure["first_year"], observation.sides, structure["over_time"], *spreads
    )
    terms = [
        _decode_term(term, structure, forward, idata, play).changed(
            name=term["name"], over_time=term["over_time"], side=term["side"], **_decode_prior(term)
        )
        for term in structure["terms"]
    ]
    return Model(terms, observation, forward, joint=structure["joint"], causal=structure["causal"])


def _encode_traits(traits: Traits) -> Json:
    each = [[t.name, t.kind, t.column, t.category, t.centre, t.scale] for t in traits.each]
    return {"phase": traits.phase, "traits": each}


def _decode_traits(saved: Json) -> Traits:
    return Traits(tuple(Trait(*trait) for trait in saved["traits"]), saved["phase"])


def _encode_term(term: Term) -> Json:
    kind = KINDS.get(type(term), "own")
    saved: Json = {"kind": kind, "name": term.name, "over_time": term.over_time, "side": term.side}
    if isinstance(term, Stated):
        variance = (
            term.variance
            if term.variance is not None and np.isfinite(term.variance).all()
            else None
        )
        saved |= {"mean": np.asarray(term.mean).tolist(), "variance": np.asarray(variance).tolist()}
    match term:
        case SavedTerm():
            return saved | {"class": term.class_name, "token": term.token}
        case _ if kind == "own":
            return saved | {"class": type(term).__name__, "token": live.keep(term)}
        case Ratings():
            variances = {
                "entry_variance": term.entry_variance,
                "drift_variance": term.drift_variance,
            }
            return saved | variances | {"otherwise": term.otherwise}
        case Covariates():
            return saved | {"covariates": [[each.name, each.outcome] for each in term.covariates]}
        case PlayerEffects():
            return saved | {"in_state": term.in_state}
        case Form():
            return saved | {"covariates": term.play.covariates}
        case Effect() | Group():
            return saved | {"column": term.column}
        case Pairs():
            return saved | {"since": term.since}
    return saved


def _decode_prior(saved: Json) -> dict[str, np.ndarray]:
    """What is null or absent is flat, or follows from the stints."""
    return {key: np.array(saved[key]) for key in ("mean", "variance") if saved.get(key) is not None}


def _decode_term(
    saved: Json,
    structure: Json,
    forward: Forward,
    idata: xr.DataTree,
    play: Callable[[], RecentPlay],
) -> Term:
    name = saved["name"]
    match saved["kind"]:
        case "players":
            entry, drift = saved["entry_variance"], saved["drift_variance"]
            given = pd.DataFrame()
            if f"given_{name}" in idata.children:
                given = as_frame(idata.children[f"given_{name}"]).set_index("player_id")
            return Ratings(
                name,
                forward,
                Variance(*entry),
                drift and Variance(*drift),
                given,
                saved["otherwise"],
            )
        case "home":
            return Home()
        case "covariates":
            return Covariates(
                [Covariate(*each) for each in saved["covariates"]], structure["causal"]
            )
        case "scoring_levels":
            return ScoringLevels()
        case "player_effects":
            return PlayerEffects(forward, saved["in_state"])
        case "form":
            return Form(name, saved["side"], play)
        case "effect":
            return Effect(saved["column"])
        case "group":
            return Group(saved["column"])
        case "pairs":
            return Pairs().changed(since=saved["since"])
    group = idata.children[f"columns_{name}"]
    return SavedTerm(
        name=name,
        over_time=saved["over_time"],
        class_name=saved["class"],
        token=saved["token"],
        group=group,
    )
