"""The ways into and out of a PyMC model that an author writes or samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import xarray as xr

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.options import FitOptions
from bayesrapm.estimators.own_models import by_stint, with_coefficients, with_fitted_spread
from bayesrapm.estimators.plan import Plan
from bayesrapm.estimators.pymc_engine import sampled
from bayesrapm.estimators.ridge import RidgeRAPM
from bayesrapm.model.covariates import Covariate
from bayesrapm.model.priors import Priors, merge_priors
from bayesrapm.model.targets import Target
from bayesrapm.model.terms.standard import CONTEXT, LEVELS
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

    plan, shape = estimator._planned(stints), (posterior.sizes["draw"], posterior.sizes["chain"])
    options = replace(FitOptions.of("exact", *shape, 0, False), engine="pymc")
    if not isinstance(estimator, _OwnRatings):
        return estimator._result(_fit(estimator, plan, trace, posterior, options), options)

    theirs = posterior["covariate"].values.tolist() if "covariate_effect" in posterior else []
    if theirs != list(plan.space.model.covariates) and (theirs or digest):
        raise InputError(f"Give as_result the covariates that the model has: {theirs}.")
    posterior = posterior if digest else with_coefficients(plan.space, posterior)
    fit = with_fitted_spread(_fit(estimator, plan, trace, posterior, options))
    if not digest:
        fit = replace(fit, seasons=[replace(fit.seasons[0], likelihood=ADOPTED)])
        if densities := log_likelihoods(trace, model):
            group = by_stint(densities, trace, stints, fit.model.observation.measure)
            fit = replace(fit, groups={**fit.groups, **group})
    return to_tree(fit, options.chains, {"model": "custom", "engine": "pymc", "settings": "{}"})


def _fit(
    estimator: RAPM, plan: Plan, trace: xr.DataTree, posterior: xr.Dataset, options: FitOptions
) -> Fit:
    size = sum(len(period.index) for period in plan.space.periods)
    if "coefficients" not in posterior or size not in posterior["coefficients"].shape[2:]:
        raise InputError(
            f"as_result needs the trace's variable coefficients, with {size:,} entries."
        )
    kept = {"sample_stats", "log_prior"} & set(trace.children)
    groups = {name: trace[name].to_dataset().drop_attrs() for name in kept}
    conjugate = not estimator.why_not_exact
    return sampled(plan, posterior, groups, estimator._choices(), options, conjugate)
