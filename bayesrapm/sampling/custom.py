"""The PyMC side of models that authors write or sample themselves."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.distributions.distribution import support_point
from pymc.distributions.moments.means import mean
from pymc.exceptions import UndefinedMomentException
from pytensor.graph import ancestors, graph_replace

from bayesrapm import live
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.state_space import StateSpace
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


def given_or_current(model: Any) -> pm.Model | None:
    return model if isinstance(model, pm.Model) else pm.Model.get_context(error_if_none=False)


def observations(trace: xr.DataTree, model: pm.Model | None) -> dict[str, np.ndarray]:
    """The data of each observed variable."""
    if "observed_data" in trace.children:
        return {str(name): each.to_numpy() for name, each in trace["observed_data"].items()}
    return pm.backends.arviz.find_observations(model) if model else {}


def means_at(draws: xr.Dataset, model: pm.Model, names: Iterable[str]) -> dict[str, np.ndarray]:
    """The means of these observed variables, with a row for each of one chain's `draws`.

    A variable is left out if its mean cannot be worked out.
    """
    means = {}
    for name in names:
        # The graph is the author's, and a model that sampled must still give a result.
        with suppress(Exception):
            means[name] = _mean_at(draws, model, model[name])
    return means


def _mean_at(draws: xr.Dataset, model: pm.Model, variable: Tensor) -> np.ndarray:
    try:
        centre = mean(variable)
    except (NotImplementedError, UndefinedMomentException):
        if variable.dtype.startswith("int"):  # its support point is rounded
            raise
        centre = support_point(variable)
    # A Deterministic is read from the trace only if that lacks what it was made of.
    known = [each for each in model.free_RVs if each.name in draws]
    if len(known) < len(model.free_RVs):
        known += [each for each in model.deterministics if each.name in draws]
    reached = set(ancestors([centre], blockers=known))
    inputs = {each: each.type(name=each.name) for each in known if each in reached}
    if (reached - set(inputs)) & set(model.basic_RVs):
        raise ValueError("The trace lacks part of the mean.")
    function = pm.pytensorf.compile(
        list(inputs.values()), graph_replace(centre, inputs), mode="FAST_COMPILE",
        on_unused_input="ignore", allow_input_downcast=True,
    )  # fmt: skip
    values = zip(*(draws[each.name].to_numpy() for each in inputs), strict=True)
    centres = np.array([function(*each).ravel() for each in values])
    if (centres == centres[0]).all():
        raise ValueError("A support point that ignores the draws is no mean.")
    return centres


def log_likelihoods(trace: xr.DataTree, model: pm.Model | None) -> xr.Dataset | None:
    """The trace's pointwise log likelihood, computed from the model if need be."""
    if "log_likelihood" in trace.children:
        return trace["log_likelihood"].to_dataset()
    if model is None or not model.observed_RVs:
        return None
    return pm.compute_log_likelihood(
        trace, model=model, extend_inferencedata=False, progressbar=False
    )
