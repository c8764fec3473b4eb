"""Leave-one-out cross-validation, and comparing fits by it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import ELPDData, ELPDDataLOO
from arviz_stats import compare as compare_by_position
from arviz_stats.base import array_stats

from bayesrapm.analysis.pointwise import TrainingUnits
from bayesrapm.errors import InputError, SamplingWarning, progress, require_type, warn
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.exact.refits import log_predictive
from bayesrapm.results.format_2 import read_result


def loo(idata: xr.DataTree, *, by: str = "game", progressbar: bool = True) -> ELPDData:
    """Score a fit by leave-one-out cross-validation: how well the other games predict each game.

    Nothing is refitted. An exact fit has the answer in closed form, with its prior held fixed. Any
    other fit gets Pareto-smoothed importance sampling.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    by
        Whether to leave out each "game" or each "stint". Prefer games, because the stints of one
        game are not independent.
    progressbar
        Whether importance sampling shows its progress.

    Returns
    -------
    ELPDData
        As from `az.loo`. `elpd` is the total log predictive density, and higher is better. `se` is
        its standard error, and `elpd_i` has each game's or stint's part.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> sensible, loose = (br.loo(br.RidgeRAPM(penalty).fit(stints)) for penalty in (0.3, 0.0001))
    >>> sensible.n_data_points, sensible.elpd > loose.elpd
    (60, True)
    """
    result = read_result(idata)
    observations = TrainingUnits(result, by)
    seasons = observations.seasons
    if any(len(season.units) == 1 for season in seasons):
        raise InputError(f"Leaving a {by} out needs at least two {by}s in each season.")
    posteriors = [season.closed_form for season in result.seasons if season.closed_form]
    ids, pareto_k, draws = observations.ids, None, 0
    with one_thread_pool():
        if len(posteriors) == len(seasons):
            pairs = zip(seasons, posteriors, strict=True)
            left_out, kept = np.hstack([log_predictive(s.rows, s.group, each) for s, each in pairs])
            penalty = kept - left_out
        else:
            left_out, pareto_k, penalty = _importance_sample(observations, len(ids), progressbar)
            draws = len(result.variable("sigma"))
    coords = {
        by: ids,
        "margin": (by, observations.margins),
        "rows": (by, np.concatenate([np.bincount(season.group) for season in seasons])),
    }
    elpd_i = xr.DataArray(left_out, coords, by, name="elpd_i", attrs={"of": observations.scored})
    good_k = min(1 - 1 / np.log10(draws), 0.7) if draws else None
    doubtful = 0 if pareto_k is None else int(np.sum(pareto_k > good_k))
    if doubtful:
        advice = 'use by="stint"' if by == "game" else "ask for more draws"
        warn(
            f"{doubtful} {by}s have Pareto k over {good_k:.2f}, so LOO is doubtful: {advice}.",
            SamplingWarning,
        )
    return ELPDDataLOO(
        elpd=float(left_out.sum()),
        se=float(np.sqrt(len(left_out) * left_out.var(ddof=1))),
        p=float(penalty.sum()),
        n_samples=draws,
        n_data_points=len(left_out),
        scale="log",
        warning=bool(doubtful),
        good_k=good_k,
        elpd_i=elpd_i,
        pareto_k=None if pareto_k is None else elpd_i.copy(data=pareto_k).rename("pareto_k"),
    )


def _importance_sample(observations: TrainingUnits, total: int, progressbar: bool) -> np.ndarray:
    """Rows of pointwise elpd, Pareto k and effective parameters."""
    batches, by = [], observations.by
    with progress(None, "Importance sampling", progressbar, total=total, unit=f" {by}s") as bar:
        for batch in observations.log_likelihoods():
            batches.append(array_stats.loo(batch[:, None, :]))
            bar.update(len(batch))
    return np.hstack(batches)


def compare(fits: Mapping[str, xr.DataTree | ELPDData], *, by: str = "game") -> pd.DataFrame:
    """Rank fits of the same games by leave-one-out cross-validation.

    Parameters
    ----------
    fits
        A dict by name of two or more results, or of what `loo` returned for them. Their games are
        matched by id.
    by
        As for `loo`.

    Returns
    -------
    DataFrame
        The table of `az.compare`, unrounded and best first. `elpd_diff` is each fit's score less
        the best one's, and `dse` is the standard error of that difference.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> fits = {"loose": br.RidgeRAPM(0.0001).fit(stints), "firm": br.RidgeRAPM(0.3).fit(stints)}
    >>> br.compare(fits).index.tolist()
    ['firm', 'loose']
    """
    require_type("fits", fits, Mapping, "a dict of results by name")
    if len(fits) < 2:
        raise InputError(f"compare needs at least two fits; got {len(fits)}.")
    scores = {n: fit if isinstance(fit, ELPDData) else loo(fit, by=by) for n, fit in fits.items()}
    first = next(iter(scores))
    scores = {
        name: _align_score(name, score, first, scores[first]) for name, score in scores.items()
    }

    # A whole game's density can underflow in the stacking weights, which a common shift avoids.
    best = np.max([score.elpd_i for score in scores.values()], axis=0)
    shifted = {name: replace(score, elpd_i=score.elpd_i - best) for name, score in scores.items()}
    return compare_by_position(shifted, round_to="none")


def _align_score(name: str, score: ELPDData, first: str, reference: ELPDData) -> ELPDData:
    ours, theirs = score.elpd_i, reference.elpd_i
    if ours is None or "margin" not in ours.coords:
        raise InputError(f"{name} must be a result, or come from bayesrapm's loo.")
    (unit,), refusal = theirs.dims, f"{name} and {first} are fits of different observations"
    if ours.dims != theirs.dims:
        raise InputError(f"{refusal}: one is by game and one by stint.")
    if ours.attrs.get("of") != theirs.attrs.get("of"):
        raise InputError(
            f"{refusal}: the probability of a count cannot be compared with the density of a rate, "
            "or of anything else. Compare their forecasts, with backtest."
        )
    ids = theirs.indexes[unit]
    if len(odd := ours.indexes[unit].symmetric_difference(ids)):
        raise InputError(f"{refusal}: {len(odd)} {unit}s are in only one, such as {odd[0]}.")
    order = {unit: ours.indexes[unit].get_indexer(ids)}
    ours = ours.isel(order)
    causes = {
        "margin": "a different margin",
        "rows": "different rows (offense and defense predict each side's points, not the margin)",
    }
    for coordinate, cause in causes.items():
        differs = ~np.isclose(ours[coordinate], theirs[coordinate])
        if differs.any():
            raise InputError(f"{refusal}: {unit} {ids[differs.argmax()]} has {cause}.")
    pareto_k = None if score.pareto_k is None else score.pareto_k.isel(order)
    return replace(score, elpd_i=ours, pareto_k=pareto_k)
