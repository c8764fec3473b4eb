"""The PyMC engine. PyMC is imported only when it is used."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from bayesrapm.estimators.options import FitOptions
from bayesrapm.estimators.plan import Plan, assembled, drawn, has_filtered_ratings, typical_scales
from bayesrapm.exact.kalman import run_filter
from bayesrapm.model.naming import derived
from bayesrapm.results.fit import NORMAL, OWN, Fit
from bayesrapm.sampling.likelihoods import LIKELIHOODS

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.variables import Choices

_SMALL_LEAGUE = 30_000  # stints


def built(plan: Plan, choices: "Choices") -> "pm.Model":
    from bayesrapm.sampling.builder import pymc_model

    return pymc_model(plan.space, lambda: plan.likely_scales(roughly=True), choices)


def by_nuts(plan: Plan, choices: "Choices", options: FitOptions, conjugate: bool) -> Fit:
    from bayesrapm.sampling.graphs import data_as_inputs
    from bayesrapm.sampling.nuts import sample

    run = {"chains": options.chains}
    nuts = (
        run | _target_accept(plan, choices) | options.nuts | {"progress_bar": options.progressbar}
    )
    with data_as_inputs():
        model = built(plan, choices)
    trace = sample(model, derived(plan.space.model), options.draws, options.seed, **nuts)
    return sampled(plan, trace.posterior, trace.groups, choices, options, conjugate)


def _target_accept(plan: Plan, choices: "Choices") -> dict[str, float]:
    """Loose scales have tails, and priors of other shapes have corners, that need shorter steps."""
    space = plan.space
    loose = len(space.steps) > 1 or any(scale.name != "penalty" for scale in space.model.learned)
    if loose and len(plan.stints) < _SMALL_LEAGUE:
        return {"target_accept": 0.98}
    if not choices.has_gaussian_ratings:
        return {"target_accept": 0.95}
    return {"target_accept": 0.9} if loose else {}


def sampled(
    plan: Plan,
    posterior: xr.Dataset,
    groups: Mapping[str, xr.Dataset],
    choices: "Choices",
    options: FitOptions,
    conjugate: bool,
) -> Fit:
    """The fit that draws from the plan's PyMC model make."""
    from bayesrapm.sampling.nuts import own_variables
    from bayesrapm.sampling.unseen import with_own_prior

    space, scales = plan.space, typical_scales(plan.space, posterior)
    draws = (
        posterior["coefficients"]
        .transpose("chain", "draw", ...)
        .to_numpy()
        .reshape(options.size, -1)
    )
    sigma = (
        posterior["sigma"].to_numpy().ravel()
        if "sigma" in posterior
        else np.full(len(draws), space.noise)
    )
    ends = np.cumsum([len(period.index) for period in space.periods])
    known = [(None, each) for each in np.split(draws, ends[:-1], axis=1)]
    filtered = run_filter(space, scales) if conjugate and has_filtered_ratings(space) else None
    likelihood = choices.likelihood
    name = (
        NORMAL if not likelihood else likelihood.name if likelihood in LIKELIHOODS.values() else OWN
    )
    fit = assembled(plan, scales, drawn(plan.earlier, options), known, sigma, filtered, name)
    if not choices.has_gaussian_ratings:
        players = with_own_prior(space, scales, choices, posterior)
        fit = replace(fit, model=fit.model.replacing(players))
    variables = own_variables(posterior, derived(space.model))
    code = likelihood if name == OWN else None
    return plan.finish(
        replace(fit, variables=variables, groups={**fit.groups, **groups}, code=code)
    )
