"""Running NUTS through nutpie, and saying when its draws cannot be trusted."""

import time
from dataclasses import dataclass

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from arviz_stats.base import array_stats
from pytensor.compile import Mode
from pytensor.graph import RewriteDatabaseQuery, vectorize_graph
from threadpoolctl import threadpool_limits

from bayesrapm.errors import SamplingWarning, warn

# The full rank-normalised diagnostics cost more than the sampling, so only the scales and the
# coefficients that a cheap first look finds worst get them.
_SUSPECTS = 16


@dataclass(frozen=True)
class Trace:
    """Draws of a model's `coefficients` and its other variables, with any further groups."""

    posterior: xr.Dataset
    groups: dict[str, xr.Dataset]


def sample(model: pm.Model, derived: set[str], **options: object) -> Trace:
    """Sample a model. Of its deterministics, those `derived` from `coefficients` are left out."""
    compiled = nutpie.compile_pymc_model(model, var_names=[rv.name for rv in model.free_RVs])
    started = time.perf_counter()
    with threadpool_limits(1):  # the chains already use every core
        trace = nutpie.sample(compiled, save_warmup=False, **options)
    posterior = trace["posterior"].to_dataset().drop_attrs()
    wanted = {each.name: each for each in model.deterministics if each.name not in derived}
    posterior = posterior.assign(_evaluated(posterior, model, wanted))
    seconds = time.perf_counter() - started

    stats = trace["sample_stats"].to_dataset().drop_attrs()
    shown = own_variables(posterior, derived)
    stats.attrs = {"sampling_time": seconds} | _diagnose(
        posterior["coefficients"].to_numpy(), shown, stats
    )
    priors = {f"{rv.name} prior": pm.logp(rv, rv, warn_rvs=False).sum() for rv in model.free_RVs}
    log_prior = {
        name.removesuffix(" prior"): v for name, v in _evaluated(posterior, model, priors).items()
    }
    coords = {dim: posterior[dim] for dim in ("chain", "draw")}
    return Trace(posterior, {"sample_stats": stats, "log_prior": xr.Dataset(log_prior, coords)})


def own_variables(posterior: xr.Dataset, derived: set[str]) -> xr.Dataset:
    """σ, the scales and an author's variables: what a result keeps beside the coefficients."""
    hidden = {*derived, "coefficients"}
    return posterior[
        [n for n in map(str, posterior) if n not in hidden and not n.endswith(("_raw", "__"))]
    ]


def _evaluated(
    posterior: xr.Dataset, model: pm.Model, wanted: dict[str, pt.TensorVariable]
) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    """Evaluate `wanted` a chain at a time in NumPy.

    The sampler would do it a draw at a time, which for a change of basis takes longer than the
    sampling, and would compile it first.
    """
    batches = {rv: pt.tensor(shape=(None, *rv.type.shape), dtype=rv.dtype) for rv in model.free_RVs}
    evaluate = pytensor.function(
        list(batches.values()),
        vectorize_graph(list(wanted.values()), batches),
        mode=Mode(
            "py", RewriteDatabaseQuery(["fast_compile", "local_batched_matmul_to_core_matmul"])
        ),
        on_unused_input="ignore",
    )
    free = [posterior[rv.name].to_numpy() for rv in batches]
    chains = [evaluate(*chain) for chain in zip(*free, strict=True)]
    found = {}
    for (name, variable), values in zip(wanted.items(), zip(*chains, strict=True), strict=True):
        unnamed = [f"{name}_dim_{axis}" for axis in range(variable.ndim)]
        dims = "chain", "draw", *model.named_vars_to_dims.get(name, unnamed)
        shape = (posterior.sizes["draw"], *values[0].shape[values[0].ndim - variable.ndim :])
        found[name] = dims, np.stack([np.broadcast_to(v, shape) for v in values])
    return found


def _diagnose(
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
