"""The ways into and out of a PyMC model that an author writes or samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import xarray as xr

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.options import FitOptions
from bayesrapm.estimators.own_means import authors_margins, is_sum
from bayesrapm.estimators.own_models import by_stint, with_coefficients, with_fitted_spread
from bayesrapm.estimators.plan import Plan
from bayesrapm.estimators.pymc_engine import sampled
from bayesrapm.estimators.ridge import RidgeRAPM
from bayesrapm.model.covariates import Covariate
from bayesrapm.model.priors import Priors, merge_priors
from bayesrapm.model.targets import Target
from bayesrapm.model.terms.standard import CONTEXT, COVARIATES, HOME, SCORING_LEVELS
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
    """Make the current `pm.Model` observe stints, given ratings whose prior you have written.

    This adds the variables `sigma` and `home_advantage`, any covariates' effects, and a
    Deterministic `coefficients` from which `as_result` makes a result. Sampling takes no longer
    for more stints, because the likelihood works from sums over them.

    Parameters
    ----------
    stints
        The games to learn from.
    *ratings
        One PyMC vector, or two for offense and defense, in the order of `stints.player_ids`.
    covariates, target
        As for `RidgeRAPM`.
    priors
        Priors to use in place of the default ones for the variables that this adds, by name.

    Examples
    --------
    >>> import pymc as pm
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> with pm.Model(coords={"player": stints.player_ids}) as model:
    ...     br.add_likelihood(stints, 2.5 * pm.StudentT("z", nu=5, dims="player"))
    >>> sorted(variable.name for variable in model.free_RVs)
    ['home_advantage', 'sigma', 'z']

    `br.as_result(pm.sample(model=model), stints)` then gives a result.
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
    """Turn draws that you sampled yourself into a result, keeping their own variables.

    Parameters
    ----------
    trace
        InferenceData, such as `pm.sample` returns. The model may come from `build`, or have called
        `add_likelihood`. Any other needs a variable `rating`, or `offense` and `defense`, with an
        entry for each player.
    stints
        The stints that the model was given.
    model
        For a trace of `build` that was made in another process, the estimator that built it. For a
        likelihood of your own, the `pm.Model`, so that its mean can be checked and `loo` has each
        stint's density. By default, the model in context.
    covariates, target
        Those of a model of your own. They are not needed if it called `add_likelihood` in this
        process.

    Returns
    -------
    DataTree
        A result, as from `fit`. The prior of a model of your own is unknown here, so a player that
        it has not seen is given the mean and spread of the others' ratings. If your likelihood's
        mean is not the sum of ratings, home advantage and `covariates`, the result has ratings but
        refuses to forecast. If that is in doubt and cannot be checked, a `DataWarning` says so.

    Examples
    --------
    The draws can come from any sampler. These are scattered about a simulated league's truth.

    >>> import arviz as az
    >>> import numpy as np
    >>> league = br.simulate(teams=6, games=20, random_seed=1)
    >>> truth = league.ratings[league.stints.player_ids]
    >>> draws = np.random.default_rng(1).normal(truth, 0.5, size=(4, 250, len(truth)))
    >>> idata = br.as_result(az.from_dict({"posterior": {"rating": draws}}), league.stints)
    >>> print(br.ratings(idata)["mean"].corr(truth).round(2))
    1.0
    """
    from bayesrapm.sampling.custom import given_or_current, log_likelihoods, marked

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
        sides = bool({SCORING_LEVELS, "offense"} & set(posterior))
        estimator = _OwnRatings(offense_defense=sides, covariates=covariates, target=target)

    plan, shape = estimator._planned(stints), (posterior.sizes["draw"], posterior.sizes["chain"])
    options = replace(FitOptions.of("exact", *shape, 0, False), engine="pymc")
    graph, is_preset = given_or_current(model), not isinstance(estimator, _OwnRatings)
    theirs = posterior["covariate"].values.tolist() if COVARIATES in posterior else []
    if not is_preset and theirs != list(plan.space.model.covariates) and (theirs or digest):
        raise InputError(f"Give as_result the covariates that the model has: {theirs}.")
    is_ours = is_preset or bool(digest)
    whole = posterior if is_ours else with_coefficients(plan.space, posterior)
    _require_coefficients(plan, whole)

    margins = authors_margins(trace, graph, plan, is_ours)
    own_mean = not is_sum(margins, plan.space, whole, CONTEXT)
    named = [name for name in (HOME, COVARIATES) if name in posterior]
    if not (is_ours or own_mean or is_sum(margins, plan.space, whole, set(CONTEXT) - set(named))):
        # The names are ours but the meaning is not, as with a home advantage for each side.
        whole = with_coefficients(plan.space, posterior.rename({n: f"own_{n}" for n in named}))
    fit = replace(_fit(estimator, plan, trace, whole, options), own_mean=own_mean)
    if is_preset:
        return estimator._result(fit, options)

    fit = with_fitted_spread(fit)
    if not digest:
        fit = replace(fit, seasons=[replace(fit.seasons[0], likelihood=ADOPTED)])
        if densities := log_likelihoods(trace, graph):
            group = by_stint(densities, trace, stints, fit.model.observation.measure)
            fit = replace(fit, groups={**fit.groups, **group})
    return to_tree(fit, options.chains, {"model": "custom", "engine": "pymc", "settings": "{}"})


def _require_coefficients(plan: Plan, posterior: xr.Dataset) -> None:
    size = sum(len(period.index) for period in plan.space.periods)
    if "coefficients" not in posterior or size not in posterior["coefficients"].shape[2:]:
        raise InputError(
            f"as_result needs the trace's variable coefficients, with {size:,} entries."
        )


def _fit(
    estimator: RAPM, plan: Plan, trace: xr.DataTree, posterior: xr.Dataset, options: FitOptions
) -> Fit:
    kept = {"sample_stats", "log_prior"} & set(trace.children)
    groups = {name: trace[name].to_dataset().drop_attrs() for name in kept}
    conjugate = not estimator.why_not_exact
    return sampled(plan, posterior, groups, estimator._choices(), options, conjugate)
