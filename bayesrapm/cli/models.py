"""Models by name, from a Python file, or from what a result records."""

import json
import re
import runpy
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

import bayesrapm as br
from bayesrapm.cli.arguments import MODELS
from bayesrapm.errors import InputError
from bayesrapm.evaluation.outside import outside_entrant

BUILT_IN = {"ridge": "RidgeRAPM", "nail": "NailRAPM", "random-walk": "RandomWalkRAPM"}


def load_model(name: str) -> br.RAPM:
    if name in BUILT_IN:
        return getattr(br, BUILT_IN[name])()
    if not name.endswith(".py"):
        raise InputError(f"--model must be {MODELS}; got {name!r}.")
    if not Path(name).is_file():
        raise InputError(f"{name}: no such file.")
    try:
        model = runpy.run_path(name).get("model")
    except Exception as error:
        raise InputError(f"{name} failed to run: {type(error).__name__}: {error}") from error
    if not isinstance(model, br.RAPM):
        raise InputError(f"{name} must define `model`, such as model = br.RidgeRAPM().")
    return model


def load_entrant(name: str, box_scores: str | None, teams: dict[str, str]) -> tuple[str, Any]:
    """A model, or ratings or forecasts given as FILE or FILE:COLUMN; with its name or path."""
    if name in BUILT_IN or Path(name).suffix in ("", ".py"):
        model = load_model(name)
        return name, replace(model, box_scores=box_scores) if box_scores else model
    path, _, column = name.rpartition(":")
    if path and not Path(name).exists():
        return path, outside_entrant(path, column, teams)
    return name, outside_entrant(name, teams=teams)


def load_result(path: str, model_file: str | None) -> tuple[xr.DataTree, br.RAPM | None]:
    """A saved result, with the code of its own terms; and the model in that file, if any."""
    if model_file is None or model_file in BUILT_IN:
        return br.load(path), None
    model = load_model(model_file)
    own = [term for term in model.terms if type(term) not in (br.Effect, br.Pairs, br.Group)]
    return br.load(path, code=own), model


def recorded_model(idata: xr.DataTree, given: br.RAPM | None, box_scores: str | None) -> br.RAPM:
    """The model that is `given`, or else the one that the result records."""
    if given:
        return replace(given, box_scores=box_scores) if box_scores else given
    name, settings = idata.attrs["model"], json.loads(idata.attrs.get("settings", "{}"))
    settings.pop("box_scores", None)
    # Tables and objects are recorded only as descriptions, such as <5 rows> or Effect('team').
    if name not in BUILT_IN.values() or re.search("[<(]", json.dumps(settings)):
        raise InputError(
            "The result's model has terms, priors or tables of its own. Give the Python file that "
            "defines it, with --model."
        )
    return getattr(br, name)(**settings, box_scores=box_scores)
