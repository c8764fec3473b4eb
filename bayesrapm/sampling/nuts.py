"""Running NUTS through nutpie, and turning its draws into a model's variables."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from arviz_base import dict_to_dataset
from pytensor.graph import vectorize_graph
from threadpoolctl import threadpool_limits

from bayesrapm.sampling.density import by_variable, for_nutpie
from bayesrapm.sampling.diagnostics import diagnose
from bayesrapm.sampling.graphs import Graph, Tensor, in_numpy, reused


@dataclass(frozen=True)
class Trace:
    """Draws of a model's `coefficients` and its other variables, with any further groups."""

    posterior: xr.Dataset
    groups: dict[str, xr.Dataset]


def sample(model: pm.Model, derived: set[str], seed: int, **options: object) -> Trace:
    """Sample a model. Of its deterministics, those `derived` from `coefficients` are left out."""
    start = list(model.initial_point(seed).values())
    compiled = for_nutpie(model, start)
    kept = [*model.free_RVs, *(each for each in model.deterministics if each.name not in derived)]
    variables = _evaluator(model, {each.name: each for each in kept})
    log_prior = _evaluator(
        model, {rv.name: pm.logp(rv, rv, warn_rvs=False).sum() for rv in model.free_RVs}
    )

    started = time.perf_counter()
    with threadpool_limits(1):  # the chains already use every core
        trace = nutpie.sample(compiled, seed=seed, save_warmup=False, **options)
    draws = by_variable(trace, start)
    coords = {dim: pd.Index(labels) for dim, labels in model.coords.items() if labels is not None}
    posterior = dict_to_dataset(
        variables(draws), dims=model.named_vars_to_dims, coords=coords
    ).drop_attrs()
    seconds = time.perf_counter() - started

    stats = trace["sample_stats"].to_dataset().drop_attrs()
    stats.attrs = {"sampling_time": seconds} | diagnose(
        posterior["coefficients"].to_numpy(), own_variables(posterior, derived), stats
    )
    priors = dict_to_dataset(log_prior(draws)).drop_attrs()
    return Trace(posterior, {"sample_stats": stats, "log_prior": priors})


def own_variables(posterior: xr.Dataset, derived: set[str]) -> xr.Dataset:
    """σ, the scales and an author's variables: what a result keeps beside the coefficients."""
    hidden = {*derived, "coefficients"}
    return posterior[
        [n for n in map(str, posterior) if n not in hidden and not n.endswith(("_raw", "__"))]
    ]


def _evaluator(
    model: pm.Model, wanted: dict[str, Tensor]
) -> Callable[[list[np.ndarray]], dict[str, np.ndarray]]:
    """A function from draws of the value variables to draws of what is `wanted`.

    It works a chain at a time in NumPy. The sampler would do it a draw at a time, which for a
    change of basis takes longer than the sampling.
    """
    graph, values = Graph.of(model.value_vars, model.replace_rvs_by_values(list(wanted.values())))
    function = _vectorized(graph)

    def evaluate(draws: list[np.ndarray]) -> dict[str, np.ndarray]:
        found: dict[str, np.ndarray] = {}
        for number, chain in enumerate(zip(*draws, strict=True)):
            for (name, variable), each in zip(
                wanted.items(), function(*chain, *values), strict=True
            ):
                if name not in found:
                    shape = draws[0].shape[:2] + each.shape[each.ndim - variable.ndim :]
                    found[name] = np.empty(shape, each.dtype)
                found[name][number] = each
        return found

    return evaluate


@reused
def _vectorized(graph: Graph) -> Callable[..., list[np.ndarray]]:
    batches = {v: pt.tensor(shape=(None, *v.type.shape), dtype=v.dtype) for v in graph.variables}
    return in_numpy([*batches.values(), *graph.data], vectorize_graph(graph.outputs, batches))
