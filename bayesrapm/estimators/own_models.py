"""What a result needs of a PyMC model that owes nothing to the package."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.pointwise import BY_STINT
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.index import locate
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.targets import Measure
from bayesrapm.model.terms.standard import Variance
from bayesrapm.results.fit import Fit


def with_coefficients(space: StateSpace, posterior: xr.Dataset) -> xr.Dataset:
    """The terms that the author's model lacks, and σ, are fitted to each draw by least squares."""
    (period,), shape = space.periods, (posterior.sizes["chain"], posterior.sizes["draw"])
    draws, missing = np.zeros((np.prod(shape), len(period.index))), []
    for name, labels in period.index.labels.items():
        if name in posterior and posterior[name].size == len(draws) * len(labels):
            draws[:, period.index.span(name)] = _in_order(posterior[name], labels)
        elif name in space.model.sides:
            raise InputError(
                "as_result needs a variable rating, or offense and defense, with an entry for each "
                f"of the {len(labels):,} players in stints.player_ids; or a model from build, or "
                "one that called add_likelihood."
            )
        else:
            missing.append(name)
    free, statistics = period.index.of(*missing), period.statistics
    residual = statistics.moment[free] - draws @ statistics.gram[:, free]
    draws[:, free] = residual @ np.linalg.pinv(statistics.of_columns(free).gram)
    sigma = np.sqrt(statistics.residual_squares(draws) / statistics.count)
    return posterior.rename({"sigma": "own_sigma"} if "sigma" in posterior else {}).assign(
        coefficients=(("chain", "draw", "coefficient"), draws.reshape(*shape, -1)),
        sigma=(("chain", "draw"), sigma.reshape(shape)),
    )


def _in_order(variable: xr.DataArray, labels: pd.Index) -> np.ndarray:
    """A row for each draw: by label if its coordinate has these labels, and else as they are."""
    values = variable.to_numpy().reshape(-1, len(labels))
    if variable.ndim != 3:
        return values
    places = locate(variable.get_index(variable.dims[-1]), labels)
    return values[:, places] if (places >= 0).all() else values


def with_fitted_spread(fit: Fit) -> Fit:
    """The prior is unknown, so an unseen player gets the mean and spread of the others."""
    (season,), players, scales = fit.seasons, [], {}
    for term in fit.model.players:
        draws, key = season.draws[:, season.index.span(term.name)], f"{term.name}_sd"
        otherwise, scales[key] = {"entry_mean": draws.mean()}, float(draws.std())
        players.append(term.changed(entry_variance=Variance(key, 2), otherwise=otherwise))
    model = fit.model.replacing(players)
    return replace(fit, model=model, scales=scales, variance_factor=1, findings={})


def by_stint(
    densities: xr.Dataset, trace: xr.DataTree, stints: Stints, measure: Measure
) -> dict[str, xr.Dataset]:
    """The group of each stint's log density, if every observed variable runs over the stints.

    A density of the margin, in points or per 100, is given per 100 and marked as a "density", so
    that it can be compared with those of the package's models.
    """
    total, of = np.zeros(len(stints)), "other"
    for density in densities.values():
        along = [dim for dim in density.dims[2:] if density.sizes[dim] == len(stints)]
        if not along:
            return {}
        total = total + density.sum(set(density.dims[2:]) - {along[0]}).to_numpy()
    seen = np.concatenate([np.ravel(trace["observed_data"][str(name)]) for name in densities])
    margin, per_100 = measure.margin(stints), 100 / measure.exposure(stints)
    if seen.shape == margin.shape and seen.dtype.kind == "f":
        if np.allclose(seen, margin * per_100):
            of = "density"
        elif np.allclose(seen, margin):
            total, of = total - np.log(per_100), "density"
    coords = {dim: densities[dim] for dim in ("chain", "draw")}
    group = xr.Dataset({"stints": (("chain", "draw", "stint"), total)}, coords, {"of": of})
    return {BY_STINT: group}
