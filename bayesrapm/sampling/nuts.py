"""Running NUTS through nutpie, and turning its draws into a model's variables."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pandas as pd
import pyarrow as pa
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from arviz_base import dict_to_dataset
from arviz_stats.base import array_stats
from pytensor.graph import vectorize_graph
from threadpoolctl import threadpool_limits

from bayesrapm.errors import SamplingWarning, warn
from bayesrapm.sampling.density import for_nutpie
from bayesrapm.sampling.graphs import Graph, Tensor, in_numpy, reused


@dataclass(frozen=True)
class Trace:
    """Draws of a model's `coefficients` and its other variables, with any further groups."""

    posterior: xr.Dataset
    groups: dict[str, xr.Dataset]


def sample(model: pm.Model, derived: set[str], draws: int, seed: int, **options: object) -> Trace:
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
        raw = nutpie.sample(compiled, draws=draws, seed=seed, return_raw_trace=True, **options)
    points, stats = _after_tuning(raw, draws)
    parts = np.split(points, np.cumsum([each.size for each in start])[:-1], axis=-1)
    values = [
        part.reshape(points.shape[:2] + each.shape).astype(each.dtype, copy=False)
        for part, each in zip(parts, start, strict=True)
    ]
    coords = {dim: pd.Index(labels) for dim, labels in model.coords.items() if labels is not None}
    posterior = dict_to_dataset(
        variables(values), dims=model.named_vars_to_dims, coords=coords
    ).drop_attrs()
    seconds = time.perf_counter() - started

    stats = stats.assign_coords(chain=posterior["chain"], draw=posterior["draw"])
    stats.attrs = {"sampling_time": seconds} | diagnose(
        posterior["coefficients"].to_numpy(), own_variables(posterior, derived), stats
    )
    priors = dict_to_dataset(log_prior(values)).drop_attrs()
    return Trace(posterior, {"sample_stats": stats, "log_prior": priors})


def own_variables(posterior: xr.Dataset, derived: set[str]) -> xr.Dataset:
    """σ, the scales and an author's variables: what a result keeps beside the coefficients."""
    hidden = {*derived, "coefficients"}
    return posterior[
        [n for n in map(str, posterior) if n not in hidden and not n.endswith(("_raw", "__"))]
    ]


def _after_tuning(raw: Any, draws: int) -> tuple[np.ndarray, xr.Dataset]:
    """The points by chain and draw, and the statistics that are one number for each.

    nutpie's own conversion copies the tuning too, which shows beside one season's sampling.
    """
    points, stats = ([*map(pa.record_batch, chains)] for chains in raw.get_arrow_trace())
    if any(len(chain) - chain["tuning"].true_count < draws for chain in stats):
        raise KeyboardInterrupt  # nutpie caught it, and gave back what it had
    table = pa.Table.from_batches([chain[-draws:] for chain in stats])
    shape, found = (len(stats), draws), {}
    for field, column in zip(table.schema, table.columns, strict=True):
        if not pa.types.is_nested(field.type):
            whole = column.fill_null(0) if pa.types.is_integer(field.type) else column
            found[field.name] = ("chain", "draw"), whole.to_numpy().reshape(shape).copy()
    kept = [chain[-draws:].column(0).flatten().to_numpy().reshape(draws, -1) for chain in points]
    return np.stack(kept), xr.Dataset(found)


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


# MERGED: Saying when the draws of NUTS cannot be trusted.
# The full rank-normalised diagnostics cost more than the sampling, so only the scales and the
# coefficients that a cheap first look finds worst get them.
_SUSPECTS = 16


def diagnose(
    coefficients: np.ndarray, variables: xr.Dataset, stats: xr.Dataset
) -> dict[str, float]:
    chains, draws = coefficients.shape[:2]
    others = [values.to_numpy().reshape(chains, draws, -1) for values in variables.values()]
    watched = np.concatenate([_suspects(values) for values in (coefficients, *others)], axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        r_hat = (
            np.max(array_stats.rhat(watched, chain_axis=0, draw_axis=1)) if chains > 1 else np.nan
        )
        ess = np.min(array_stats.ess(watched, chain_axis=0, draw_axis=1))
    divergences = int(stats["diverging"].sum())
    problems = []
    if divergences:
        problems.append(
            f"{divergences} draws diverged: raise target_accept to 0.99, or tighten the priors."
        )
    if r_hat > 1.01:
        problems.append(f"R-hat reaches {r_hat:.3f}, so the chains disagree: raise tune and draws.")
    if not ess >= 100 * chains:
        problems.append(f"The bulk ESS falls to {ess:.0f}, under 100 a chain: raise draws.")
    if problems:
        warn(" ".join(problems), SamplingWarning)
    return {"divergences": divergences, "max_r_hat": float(r_hat), "min_ess_bulk": float(ess)}


def _suspects(draws: np.ndarray) -> np.ndarray:
    """The entries whose means differ most between stretches of the chains, relative to their sd."""
    spread = draws.std((0, 1))
    stretches = np.array_split(draws, min(draws.shape[1], 10), axis=1)
    wander = np.concatenate([stretch.mean(1) for stretch in stretches]).std(0)
    moving = np.flatnonzero(spread > 0)
    worst = moving[np.argsort(wander[moving] / spread[moving])[-_SUSPECTS:]]
    return draws[..., worst if len(worst) else [0]]
