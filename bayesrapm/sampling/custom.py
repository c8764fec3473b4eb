"""The PyMC side of models that authors write or sample themselves."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from bayesrapm import live
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.space import StateSpace
from bayesrapm.sampling.builder import Builder
from bayesrapm.sampling.graphs import Tensor
from bayesrapm.sampling.variables import Choices

_MARK, _DIGEST_BYTES = "stints_digest", 32


def mark(model: pm.Model, stints: Stints, estimator: object) -> None:
    """Leave the stints' digest and a token for the estimator where a trace will carry them."""
    carried = np.frombuffer(bytes.fromhex(stints.digest + live.keep(estimator)), np.uint8)
    with model:
        pm.Data(_MARK, carried.astype(int))


def marked(trace: xr.DataTree) -> tuple[str | None, object]:
    """The digest that a trace carries, and its estimator if this process has it."""
    if "constant_data" not in trace.children or _MARK not in trace["constant_data"]:
        return None, None
    carried = trace["constant_data"][_MARK].to_numpy().astype(np.uint8).tobytes()
    return carried[:_DIGEST_BYTES].hex(), live.recall(carried[_DIGEST_BYTES:].hex())


def observe_ratings(space: StateSpace, ratings: tuple[Tensor, ...], choices: Choices) -> pm.Model:
    """Add all of a model but its players to the current one, whose `ratings` take their place."""
    players = len(space.periods[0].stints.player_ids)
    shapes = [tuple(pt.as_tensor(rating).shape.eval(mode="FAST_COMPILE")) for rating in ratings]
    if len(ratings) != len(space.model.sides) or set(shapes) != {(players,)}:
        raise InputError(
            f"Give one vector of {players} ratings, or two for offense and defense, "
            f"in the order of stints.player_ids; got shapes {[list(map(int, s)) for s in shapes]}."
        )
    builder = Builder(space, lambda: space.model.values, choices)
    builder.add_shared()
    builder.values.add(builder.rows(*space.model.sides), pt.concatenate(ratings))
    builder.finish(name_ratings=False)
    return pm.modelcontext(None)


def log_likelihoods(trace: xr.DataTree, model: Any) -> xr.Dataset | None:
    """The trace's pointwise log likelihood, computed from the model if need be."""
    if "log_likelihood" in trace.children:
        return trace["log_likelihood"].to_dataset()
    model = model if isinstance(model, pm.Model) else pm.Model.get_context(error_if_none=False)
    if model is None or not model.observed_RVs:
        return None
    return pm.compute_log_likelihood(
        trace, model=model, extend_inferencedata=False, progressbar=False
    )
