"""The ways into and out of a PyMC model that an author writes or samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.engines import Plan, sampled
from bayesrapm.estimators.options import FitOptions
from bayesrapm.estimators.ridge import RidgeRAPM
from bayesrapm.model.covariates import Covariate
from bayesrapm.model.index import locate
from bayesrapm.model.priors import Priors, merge_priors
from bayesrapm.model.space import StateSpace
from bayesrapm.model.targets import Target
from bayesrapm.model.terms.standard import CONTEXT, LEVELS, Variance
from bayesrapm.results.fit import ADOPTED, Fit
from bayesrapm.results.write import to_tree

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.variables import Tensor


@dataclass(frozen=True, eq=False, repr=False)
class _OwnRatings(RidgeRAPM):
    """Stands for a model whose ratings are its author's."""

    penalty: float = 1.0


def add_likelihood(
    stints: Stints,
    *ratings: "Tensor",
    covariates: Sequence[str | Covariate] = (),
    priors: Priors | None = None,
    target: str | Target = "points",
) -> None:
    """Observe the stints in the current `pm.Model`, at a cost that ignores how many there are.

    This adds `sigma`, `home_advantage` and any other terms, and a Deterministic `coefficients`
    from which `as_result` makes a result.

    Parameters
    ----------
    ratings
        One vector, or two for offense and defense, in the order of `stints.player_ids`.
    covariates, priors, target
        As for `RidgeRAPM`.
    """
    from bayesrapm.sampling.custom import mark, observe_ratings

    merge_priors({name: RAPM.default_priors[name] for name in ("sigma", *CONTEXT)}, priors or {})
    own = _OwnRatings(
        offense_defense=len(ratings) > 1, covariates=covariates, priors=priors or {}, target=target
    )
    mark(observe_ratings(own._planned(stints).space, ratings, own._choices()), stints, own)


def as_result(
    trace: xr.DataTree,
    stints: Stints,
    *,
    model: "RAPM | pm.Model | None" = None,
    covariates: Sequence[str | Covariate] = (),
    target: str | Target = "points",
) -> xr.DataTree:
    """Turn draws from any PyMC model of these stints into a result. Its own variables are kept.

    Parameters
    ----------
    trace
        From `pm.sample`, or an approximation's `sample`. The model may come from `build`, or have
        called `add_likelihood`. Any other needs a variable `rating`, or `offense` and `defense`,
        with an entry for each player.
    model
        For a trace of `build` that was made in another process, the estimator that built it. For a
        likelihood of your own, the `pm.Model`, so that `loo` has each stint's density.
    covariates, target
        Those of a model of your own, unless it called `add_likelihood` in this process.

    Returns
    -------
    DataTree
        A result, as from `fit`. The prior of a model of your own is unknown here, so a player that
        it has not seen is given the mean and spread of the others' ratings.
    """
    from bayesrapm.sampling.custom import log_likelihoods, marked

    require_stints(stints)
    if not isinstance(trace, xr.DataTree) or "posterior" not in trace.children:
        raise InputError("as_result needs InferenceData with a posterior, such as pm.sample's.")
    (digest, estimator), posterior = marked(trace), trace["posterior"].to_dataset().drop_attrs()
    if digest not in (None, stints.digest):
        raise InputError("These are not the stints that the model was given: the digests differ.")
    estimator = model if isinstance(model, RAPM) else estimator
    if not isinstance(estimator, RAPM):
        if digest and "rating_raw" in posterior and "player" in posterior.dims:
            raise InputError(
                "This trace is of a model that another process built. Give its estimator as model=."
            )
        sides = bool({LEVELS, "offense"} & set(posterior))
        estimator = _OwnRatings(offense_defense=sides, covariates=covariates, target=target)

    plan, options = (
        estimator._planned(stints),
        FitOptions.of("exact", posterior.sizes["draw"], posterior.sizes["chain"], 0, False),
    )
    groups = {
        name: trace[name].to_dataset().drop_attrs()
        for name in ("sample_stats", "log_prior")
        if name in trace.children
    }
    if not isinstance(estimator, _OwnRatings):
        _require_coefficients(plan, posterior)
        fit = sampled(
            plan, posterior, groups, estimator._choices(), options, not estimator.why_not_exact
        )
        return estimator._result(fit, replace(options, engine="pymc"))

    theirs = (
        list(map(str, posterior["covariate"].to_numpy())) if "covariate_effect" in posterior else []
    )
    if theirs != list(plan.space.model.covariates) and (theirs or digest):
        raise InputError(f"Give as_result the covariates that the model has: {theirs}.")
    posterior = posterior if digest else _with_coefficients(plan.space, posterior)
    _require_coefficients(plan, posterior)
    fit = _with_fitted_spread(
        sampled(plan, posterior, groups, estimator._choices(), options, False)
    )
    if not digest:
        density = _by_stint(log_likelihoods(trace, model), trace, plan)
        fit = replace(
            fit,
            seasons=[replace(fit.seasons[0], likelihood=ADOPTED)],
            groups={**fit.groups, **density},
        )
    return to_tree(fit, options.chains, {"model": "custom", "engine": "pymc", "settings": "{}"})


def _require_coefficients(plan: Plan, posterior: xr.Dataset) -> None:
    size = sum(len(period.index) for period in plan.space.periods)
    if "coefficients" not in posterior or size not in posterior["coefficients"].shape[2:]:
        raise InputError(
            f"as_result needs the trace's variable coefficients, with {size:,} entries."
        )


def _with_coefficients(space: StateSpace, posterior: xr.Dataset) -> xr.Dataset:
    """The terms that the author's model lacks, and σ, are fitted to each draw by least squares."""
    (period,), shape = space.periods, (posterior.sizes["chain"], posterior.sizes["draw"])
    draws, missing = np.zeros((np.prod(shape), len(period.index))), []
    for name, labels in period.index.labels.items():
        if name in posterior and posterior[name].size == len(draws) * len(labels):
            values, dim = (
                posterior[name].to_numpy().reshape(len(draws), -1),
                posterior[name].dims[-1],
            )
            places = (
                locate(posterior.indexes[dim], labels)
                if posterior[name].ndim == 3
                else np.array([-1])
            )
            draws[:, period.index.span(name)] = values[:, places] if (places >= 0).all() else values
        elif name in space.model.sides:
            raise InputError(
                "as_result needs a variable rating, or offense and defense, with an entry for "
                "each "
                f"of the {len(labels):,} players in stints.player_ids; or a model from build, or "
                "one "
                "that called add_likelihood."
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


def _with_fitted_spread(fit: Fit) -> Fit:
    (season,), players, scales = fit.seasons, [], {}
    for term in fit.model.players:
        draws, key = season.draws[:, season.index.span(term.name)], f"{term.name}_sd"
        players.append(
            term.changed(entry_variance=Variance(key, 2), otherwise={"entry_mean": draws.mean()})
        )
        scales[key] = float(draws.std())
    return replace(
        fit, model=fit.model.replacing(players), scales=scales, variance_factor=1, findings={}
    )


def _by_stint(
    densities: xr.Dataset | None, trace: xr.DataTree, plan: Plan
) -> dict[str, xr.Dataset]:
    """The group of each stint's log density, if every observed variable runs over the stints.

    Its attribute `of` is "density" if that is of the margin per 100, as in the package's models.
    """
    stints, measure, totals = plan.stints, plan.space.model.observation.measure, []
    for density in (densities or {}).values():
        along = [dim for dim in density.dims[2:] if density.sizes[dim] == len(stints)]
        if not along:
            return {}
        totals.append(np.asarray(density.sum([dim for dim in density.dims[2:] if dim != along[0]])))
    if not densities:
        return {}
    total, of = sum(totals[1:], totals[0]), "other"
    seen = np.concatenate([np.ravel(trace["observed_data"][str(name)]) for name in densities])
    if seen.shape == (len(stints),) and seen.dtype.kind == "f":
        for per_100 in (np.ones(len(stints)), 100 / measure.exposure(stints)):
            if np.allclose(seen * per_100, 100 * measure.margin(stints) / measure.exposure(stints)):
                total, of = total - np.log(per_100), "density"
                break
    coords = {dim: densities[dim] for dim in ("chain", "draw")}
    return {
        "stint_log_likelihood": xr.Dataset(
            {"stints": (("chain", "draw", "stint"), total)}, coords, {"of": of}
        )
    }
