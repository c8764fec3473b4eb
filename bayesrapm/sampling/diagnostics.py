"""Saying when the draws of NUTS cannot be trusted."""

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayesrapm.errors import SamplingWarning, warn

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
