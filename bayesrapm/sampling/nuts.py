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
    """`coefficients` has a row for each draw. `variables` holds σ and any hyperparameters."""

    coefficients: np.ndarray
    variables: xr.Dataset
    sample_stats: xr.Dataset

    @property
    def sigma(self) -> np.ndarray:
        return self.variables["sigma"].to_numpy().ravel()


def sample(model: pm.Model, derived: set[str], **options: object) -> Trace:
    """Sample a model's `coefficients` and its other variables, less those `derived` from them."""
    compiled = nutpie.compile_pymc_model(model, var_names=[rv.name for rv in model.free_RVs])
    started = time.perf_counter()
    with threadpool_limits(1):  # the chains already use every core
        trace = nutpie.sample(compiled, save_warmup=False, **options)
    wanted = [variable for variable in model.deterministics if variable.name not in derived]
    posterior = _with_deterministics(trace["posterior"].to_dataset().drop_attrs(), model, wanted)
    seconds = time.perf_counter() - started

    coefficients = posterior["coefficients"].to_numpy()
    kept = [name for name in map(str, posterior) if not name.endswith("_raw")]
    variables = posterior[[name for name in kept if name not in {*derived, "coefficients"}]]
    stats = trace["sample_stats"].to_dataset().drop_attrs()
    stats.attrs = {"sampling_time": seconds} | _diagnose(coefficients, variables, stats)
    return Trace(coefficients.reshape(-1, coefficients.shape[-1]), variables, stats)


def _with_deterministics(
    posterior: xr.Dataset, model: pm.Model, wanted: list[pt.TensorVariable]
) -> xr.Dataset:
    """Evaluate `wanted` a chain at a time in NumPy.

    The sampler would do it a draw at a time, which for a change of basis takes longer than the
    sampling, and would compile it first.
    """
    batches = {rv: pt.tensor(shape=(None, *rv.type.shape), dtype=rv.dtype) for rv in model.free_RVs}
    evaluate = pytensor.function(
        list(batches.values()),
        vectorize_graph(wanted, batches),
        mode=Mode(
            "py", RewriteDatabaseQuery(["fast_compile", "local_batched_matmul_to_core_matmul"])
        ),
        on_unused_input="ignore",
    )
    free = [posterior[rv.name].to_numpy() for rv in batches]
    chains = [evaluate(*chain) for chain in zip(*free, strict=True)]
    for variable, values in zip(wanted, zip(*chains, strict=True), strict=True):
        unnamed = [f"{variable.name}_dim_{axis}" for axis in range(variable.ndim)]
        dims = model.named_vars_to_dims.get(variable.name, unnamed)
        shape = (posterior.sizes["draw"], *values[0].shape[values[0].ndim - variable.ndim :])
        posterior[variable.name] = (
            ("chain", "draw", *dims),
            np.stack([np.broadcast_to(v, shape) for v in values]),
        )
    return posterior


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
