"""The two ways from a state space to a fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.options import FitOptions
from bayesrapm.exact.filter import Filtered, run_filter
from bayesrapm.exact.game_noise import game_noise, seasons_misses
from bayesrapm.exact.posterior import Posterior, expected_noise
from bayesrapm.exact.quadrature import draw_given, quadrature
from bayesrapm.exact.smoother import draw_seasons, season_posteriors
from bayesrapm.exact.tuning import most_probable
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.motion import Values
from bayesrapm.model.naming import derived
from bayesrapm.model.scales import by_name
from bayesrapm.model.space import StateSpace
from bayesrapm.model.terms.standard import HOME
from bayesrapm.progress import progress
from bayesrapm.results.fit import NORMAL, OWN, Fit, Season
from bayesrapm.sampling.likelihoods import LIKELIHOODS

if TYPE_CHECKING:
    from bayesrapm.sampling.variables import Choices

EVIDENCE = "log_marginal_likelihood"


@dataclass(frozen=True)
class Plan:
    """What a preset asks of an engine: to fit `space`, after any seasons that it fitted `earlier`.

    The exact engine integrates over the scales named `integrated`, and takes other learned ones at
    their mode. `mode` and `filtered` save it work that the preset has already done.
    """

    stints: Stints
    space: StateSpace
    integrated: str = ""
    mode: Values | None = None
    filtered: Filtered | None = None
    earlier: Sequence[Season] = ()
    groups: Mapping[str, xr.Dataset] = field(default_factory=dict)
    finish: Callable[[Fit], Fit] = lambda fit: fit

    def likely_scales(self, roughly: bool = False, progressbar: bool = False) -> Values:
        if self.mode is not None:
            return self.mode
        priors = {scale.key: Hyperprior.of(scale, roughly) for scale in self.space.model.learned}
        with progress(None, "Learning the scales", progressbar, unit=" passes") as bar:
            return most_probable(self.space, priors, bar.update)


def solved(plan: Plan, options: FitOptions) -> Fit:
    """The exact engine."""
    earlier = _drawn(plan.earlier, options)
    if any(scale.name == plan.integrated for scale in plan.space.model.learned):
        return _integrated(plan, options)
    scales = plan.likely_scales(progressbar=options.progressbar)
    filtered = plan.filtered or run_filter(plan.space, scales)
    sigma = filtered.latest.draw_sigma(options.size, options.rng)
    known = zip(
        season_posteriors(filtered), draw_seasons(filtered, sigma, options.rng), strict=True
    )
    fit = _fit(plan, scales, earlier, list(known), sigma, filtered)
    return plan.finish(replace(fit, findings={**fit.findings, EVIDENCE: filtered.log_evidence}))


def _integrated(plan: Plan, options: FitOptions) -> Fit:
    if not options.size:
        raise InputError(f'{plan.integrated}="learn" has no single closed form, so it needs draws.')
    space, name = plan.space, plan.integrated
    scales = [scale for scale in space.model.learned if scale.name == name]
    if others := [scale.key for scale in space.model.learned if scale.name != name]:
        mode = plan.likely_scales(progressbar=options.progressbar)
        space = space.fixing({key: mode[key] for key in others})
    nodes, probability, evidence = quadrature(space, scales)
    values = options.rng.choice(nodes, options.size, p=probability)
    draws, sigma = draw_given(space, scales, values, options.rng)
    labels = [scale.label for scale in scales]
    variable = xr.DataArray(
        values.reshape(options.chains, options.draws, -1),
        {"side": labels},
        ("chain", "draw", "side"),
    )
    variables = xr.Dataset({name: variable if labels[0] else variable.isel(side=0, drop=True)})
    fit = _fit(plan, _typical(space, variables), [], [(None, draws)], sigma, None)
    return plan.finish(
        replace(fit, variables=variables, findings={**fit.findings, EVIDENCE: evidence})
    )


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

    space, scales = plan.space, _typical(plan.space, posterior)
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
    filtered = run_filter(space, scales) if conjugate and _has_filtered_ratings(space) else None
    likelihood = choices.likelihood
    name = (
        NORMAL if not likelihood else likelihood.name if likelihood in LIKELIHOODS.values() else OWN
    )
    fit = _fit(plan, scales, _drawn(plan.earlier, options), known, sigma, filtered, name)
    if not choices.has_gaussian_ratings:
        players = with_own_prior(space, scales, choices, posterior)
        fit = replace(fit, model=fit.model.replacing(players))
    variables = own_variables(posterior, derived(space.model))
    code = likelihood if name == OWN else None
    return plan.finish(
        replace(fit, variables=variables, groups={**fit.groups, **groups}, code=code)
    )


def _drawn(seasons: Sequence[Season], options: FitOptions) -> list[Season]:
    """Given their priors such seasons are independent, and are drawn so."""
    drawn = [options.draw(season.posterior) for season in seasons if season.posterior]
    return [
        replace(s, draws=draws, sigma=sigma)
        for s, (draws, sigma) in zip(seasons, drawn, strict=True)
    ]


def _typical(space: StateSpace, posterior: xr.Dataset) -> dict[str, float]:
    """Every scale, with a learned one at its mean; a penalty, at that of its variance."""
    values = space.model.values
    for scale in space.model.learned:
        draws = (
            posterior[scale.name].sel({scale.dim: scale.label} if scale.label else {}).to_numpy()
        )
        values[scale.key] = float(
            1 / np.mean(1 / draws) if scale.name == "penalty" else draws.mean()
        )
    return values


def _fit(
    plan: Plan,
    scales: Values,
    earlier: Sequence[Season],
    known: Sequence[tuple[Posterior | None, np.ndarray]],
    sigma: np.ndarray,
    filtered: Filtered | None,
    likelihood: str = NORMAL,
) -> Fit:
    space = plan.space
    seasons = [
        Season(
            period.label, period.records, period.index, period.mean_weight, *each, sigma, likelihood
        )
        for period, each in zip(space.periods, known, strict=True)
    ]
    if filtered and _has_filtered_ratings(space):
        seasons = [
            replace(season, columns=_filtered_ratings(space, filtered, season))
            for season in seasons
        ]
    factor = seasons[-1].noise_variance / space.noise**2
    fit = Fit(
        plan.stints,
        space.model,
        scales,
        factor,
        [*earlier, *seasons],
        findings={name: v for name, v in by_name(scales).items() if not name.startswith(HOME)},
        groups=plan.groups,
    )
    if not (filtered and space.model.causal):
        return fit
    fit = replace(fit, game_noise=game_noise(space, seasons_misses(space, filtered)))
    if not seasons[-1].posterior:
        return fit
    return replace(
        fit, state=replace(seasons[-1], index=space.steps[-1].index, posterior=filtered.latest)
    )


def _has_filtered_ratings(space: StateSpace) -> bool:
    return space.model.over_time and space.model.joint


def _filtered_ratings(
    space: StateSpace, filtered: Filtered, season: Season
) -> dict[str, np.ndarray]:
    """Each rating as it stood before any later season was seen."""
    belief = filtered.beliefs[season.year - space.periods[0].year]

    def rating(values: np.ndarray) -> np.ndarray:
        return space.model.ratings(values, season.index, season.records)["rating"]

    variance = np.diag(rating(rating(belief.covariance).T))
    noise = expected_noise(filtered.scale, filtered.df)
    return {"filtered_mean": rating(belief.mean), "filtered_sd": np.sqrt(noise * variance)}
