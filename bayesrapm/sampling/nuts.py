"""Running NUTS through nutpie, turning its draws into a model's variables, and checking them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from arviz_base import dict_to_dataset
from arviz_stats.base import array_stats
from pytensor.graph import vectorize_graph
from threadpoolctl import threadpool_limits

from bayesrapm.errors import SamplingWarning, warn
from bayesrapm.sampling.graphs import (
    HAS_TESTED_VERSIONS,
    Graph,
    Tensor,
    cache_by_graph,
    compile_in_numpy,
)

# The full rank-normalised diagnostics cost more than the sampling, so of each variable only this
# many entries get them: those that a cheap first look finds worst.
_SUSPECTS = 16


@dataclass(frozen=True)
class Trace:
    """Draws of a model's `coefficients` and its other variables, with any further groups."""

    posterior: xr.Dataset
    groups: dict[str, xr.Dataset]


def sample(model: pm.Model, derived: set[str], draws: int, seed: int, **options: object) -> Trace:
    """Sample a model. Of its deterministics, those `derived` from `coefficients` are left out."""
    run_chains = _compile_sampler(model, draws, seed, options)
    kept = [*model.free_RVs, *(each for each in model.deterministics if each.name not in derived)]
    variables = _compile_evaluator(model, {each.name: each for each in kept})
    log_prior = _compile_evaluator(
        model, {rv.name: pm.logp(rv, rv, warn_rvs=False).sum() for rv in model.free_RVs}
    )

    started = time.perf_counter()
    with threadpool_limits(1):  # the chains already use every core
        values, stats = run_chains()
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


def _compile_sampler(
    model: pm.Model, draws: int, seed: int, options: dict[str, object]
) -> Callable[[], tuple[list[np.ndarray], xr.Dataset]]:
    """A function that runs the chains, and gives each value variable's draws and the statistics."""
    options = options | {"draws": draws, "seed": seed}
    if not HAS_TESTED_VERSIONS:
        compiled = nutpie.compile_pymc_model(model, var_names=[])
        return lambda: _read_trace(_run(compiled, store_unconstrained=True, **options), model)

    from bayesrapm.sampling.compile import compile_model, read_raw_trace

    start = model.initial_point(seed)
    compiled = compile_model(model, start)
    return lambda: read_raw_trace(_run(compiled, return_raw_trace=True, **options), start, draws)


def _run(compiled: Any, **options: object) -> Any:
    """Sample to the end. A blocking call would swallow Ctrl-C, and return the draws so far."""
    sampler = nutpie.sample(compiled, blocking=False, save_warmup=False, **options)
    try:
        return sampler.wait()
    except BaseException:
        sampler.cancel()
        raise


def _read_trace(trace: xr.DataTree, model: pm.Model) -> tuple[list[np.ndarray], xr.Dataset]:
    """Each value variable by chain and draw, and the statistics that are one number for each."""
    # nutpie puts the variables that have a transform in a group of their own.
    found = {**trace["posterior"], **trace.children.get("unconstrained_posterior", {})}
    values = [found[each.name].to_numpy().astype(each.dtype) for each in model.value_vars]
    stats = trace["sample_stats"].to_dataset()
    return values, stats.drop_dims(set(stats.dims) - {"chain", "draw"})


def _compile_evaluator(
    model: pm.Model, wanted: dict[str, Tensor]
) -> Callable[[list[np.ndarray]], dict[str, np.ndarray]]:
    """A function from draws of the value variables to draws of what is `wanted`.

    It works a chain at a time in NumPy. The sampler would do it a draw at a time, which for a
    change of basis takes longer than the sampling.
    """
    graph, values = Graph.of(model.value_vars, model.replace_rvs_by_values(list(wanted.values())))
    function = _compile_vectorized(graph)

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


@cache_by_graph
def _compile_vectorized(graph: Graph) -> Callable[..., list[np.ndarray]]:
    batches = {v: pt.tensor(shape=(None, *v.type.shape), dtype=v.dtype) for v in graph.variables}
    return compile_in_numpy(
        [*batches.values(), *graph.data], vectorize_graph(graph.outputs, batches)
    )


def diagnose(
    coefficients: np.ndarray, variables: xr.Dataset, stats: xr.Dataset
) -> dict[str, float]:
    """Count divergences and find the worst R-hat and ESS. Warn if the draws cannot be trusted."""
    chains, draws = coefficients.shape[:2]
    others = [values.to_numpy().reshape(chains, draws, -1) for values in variables.values()]
    watched = np.concatenate(
        [_find_suspects(values) for values in (coefficients, *others)], axis=-1
    )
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


def _find_suspects(draws: np.ndarray) -> np.ndarray:
    """The entries whose means differ most between stretches of the chains, relative to their sd."""
    spread = draws.std((0, 1))
    stretches = np.array_split(draws, min(draws.shape[1], 10), axis=1)
    wander = np.concatenate([stretch.mean(1) for stretch in stretches]).std(0)
    moving = np.flatnonzero(spread > 0)
    worst = moving[np.argsort(wander[moving] / spread[moving])[-_SUSPECTS:]]
    return draws[..., worst if len(worst) else [0]]
