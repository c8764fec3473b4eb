"""Models by name, or from a Python file."""

import runpy
from pathlib import Path

import bayesrapm as br
from bayesrapm.cli.arguments import MODELS
from bayesrapm.errors import InputError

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


def load_entrant(name: str) -> tuple[str, br.RAPM | br.OutsideRatings]:
    """A model, or ratings given as FILE or FILE:COLUMN; with its name or path."""
    if name in BUILT_IN or Path(name).suffix in ("", ".py"):
        return name, load_model(name)
    path, _, column = name.rpartition(":")
    if path and not Path(name).exists():
        return path, br.OutsideRatings(path, column)
    return name, br.OutsideRatings(name)
