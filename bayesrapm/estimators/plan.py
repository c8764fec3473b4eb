"""What a preset asks of an engine, and the fit that either engine makes of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.errors import progress
from bayesrapm.estimators.options import FitOptions
from bayesrapm.exact.game_noise import noise_of_misses, seasons_misses
from bayesrapm.exact.gaussian import Posterior
from bayesrapm.exact.kalman import Filtered
from bayesrapm.exact.tuning import most_probable
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.scales import by_name
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.standard import HOME
from bayesrapm.model.transition import Values
from bayesrapm.results.fit import NORMAL, Fit, Season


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


def drawn(seasons: Sequence[Season], options: FitOptions) -> list[Season]:
    """Given their priors such seasons are independent, and are drawn so."""
    pairs = [options.draw(season.posterior) for season in seasons if season.posterior]
    return [
        replace(s, draws=draws, sigma=sigma)
        for s, (draws, sigma) in zip(seasons, pairs, strict=True)
    ]


def typical_scales(space: StateSpace, posterior: xr.Dataset) -> dict[str, float]:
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


def assembled(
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
    if filtered and has_filtered_ratings(space):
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
    fit = replace(fit, game_noise=noise_of_misses(space, seasons_misses(space, filtered)))
    if not seasons[-1].posterior:
        return fit
    return replace(
        fit, state=replace(seasons[-1], index=space.steps[-1].index, posterior=filtered.latest)
    )


def has_filtered_ratings(space: StateSpace) -> bool:
    return space.model.over_time and space.model.joint


def _filtered_ratings(
    space: StateSpace, filtered: Filtered, season: Season
) -> dict[str, np.ndarray]:
    """Each rating as it stood before any later season was seen."""
    known = filtered.posterior(space.step_number(season.year))
    rows = space.model.rating_rows(season.index, season.records)["rating"]
    rows.resize(rows.shape[0], len(known.location))  # those who are away come last
    return {"filtered_mean": rows @ known.location, "filtered_sd": np.sqrt(known.variances(rows))}
