"""A NAIL replay: candidates for its settings run side by side, and the leader fits each season."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.errors import progress
from bayesrapm.estimators.engines import EVIDENCE, fitted_season
from bayesrapm.estimators.nail.carry import NailSeason, effects_precision, make_carry
from bayesrapm.exact.gaussian import LinearGaussian
from bayesrapm.exact.kalman import log_evidence, run_filter
from bayesrapm.exact.penalty import choose_by_default, penalty_keys
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.model import Model, column_name
from bayesrapm.model.priors import Hyperprior, facet_key
from bayesrapm.model.seasons import PlayerContext
from bayesrapm.model.state_space import SeasonData, StateSpace
from bayesrapm.model.terms.base import REFIT
from bayesrapm.model.terms.players import EFFECTS
from bayesrapm.model.transition import PERSISTENCE
from bayesrapm.results.result import Result, Season

# The variables of the group `replay` that hold the carries, with their dimensions.
_CARRIED = {
    "mean": ("carried",),
    "variance": ("carried",),
    "slopes": ("carried", "forward"),
    "effects": ("forward",),
    "precision": ("forward", "forward_column"),
}
# The variables that say what each season was fitted with, and how well its prior did.
_CHOSEN = ("process_variance", "persistence", "penalty", "possessions", "log_evidence")
_OWN_COLUMNS = "prior_|relative_|posterior_"


@dataclass
class Replay:
    """`candidates` has a row of q, φ and λΣw for each.

    The first of `carries` is the reported one, which fits each season with the candidate that led
    before it began. If there are several candidates, each has a carry of its own after that, and
    `errors` adds up how its forecasts missed. `learned` is what is known of any further scales.
    """

    model: Model
    context: PlayerContext
    candidates: np.ndarray
    uniform: bool
    diagonal: bool

    def __post_init__(self) -> None:
        self.carries: list[LinearGaussian] = []
        self.errors = np.zeros(len(self.candidates))
        scales = [scale for scale in self.model.learned if scale.prior]
        self.learned = {scale.key: Hyperprior.of(scale, roughly=True) for scale in scales}
        self.seasons: list[Season] = []
        self.chosen: list[tuple[Any, ...]] = []
        self.rosters = dict(self.context.rosters)

    def resume(self, result: Result) -> None:
        """Start from just before the result's latest season, if its saved state suits this one."""
        saved, seasons = result.groups["replay"], result.seasons[:-1]
        id_types = {each[min(each)].index.dtype for each in (self.rosters, result.rosters)}
        has_state = seasons and "replica" in saved.dims and saved.sizes["season"] > len(seasons)
        if not has_state or len(id_types) > 1 or result.model.forward != self.model.forward:
            return
        saved = saved.sel(season=result.labels[:-1])
        everyone = reduce(CoefficientIndex.join, [season.index for season in seasons])
        parts = zip(*(saved[name].to_numpy() for name in _CARRIED), strict=True)
        self.carries = [make_carry(everyone, *each) for each in parts]
        self.errors = saved["forecast_error"].to_numpy().copy()
        for key, moments in zip(self.learned, saved["learned"].to_numpy(), strict=True):
            if not np.isnan(moments[0]):
                self.learned[key] = Hyperprior.normal(*moments)
        self.seasons = list(seasons)
        self.chosen = list(zip(*(saved[name].to_numpy() for name in _CHOSEN), strict=True))
        for year in result.years[:-1]:
            columns = result.rosters[year].filter(regex=_OWN_COLUMNS)
            self.rosters[year] = self.rosters[year].assign(**columns)

    def run(self, seasons: Sequence[Stints], progressbar: bool) -> StateSpace:
        """Play the seasons that are left, and give the latest under the prior that it then has."""
        remaining = seasons[len(self.seasons) :]
        for stints in progress(remaining, "Replaying", progressbar, unit=" seasons"):
            # A first season has no earlier ones on which to choose the penalty.
            validate = not self.seasons and bool(self.candidates[0, 2])
            weight = self.model.mean_weight(stints)
            data = SeasonData.of(self.model, stints, self.context, weight, validate)
            earlier = {season.year: season.index for season in self.seasons}
            season = NailSeason(data, earlier, self.uniform, self.diagonal)
            if not self.carries:
                rivals = len(self.candidates) if len(self.candidates) > 1 else 0
                self.carries = [season.first_carry()] * (1 + rivals)
            # The result keeps the state before the latest season, which may yet gain games.
            self._before = self.carries, self.errors.copy(), self.learned
            reported, *others = map(season.widen, self.carries)
            space, reported = self._play_leader(season, reported)
            self.carries = [reported, *self._play_rivals(season, others, stints is remaining[-1])]
        data = replace(data, context=replace(data.context, rosters=self.rosters))
        return replace(space, seasons=[data], mode=space.model.values)

    def _scales(self, possessions: float, candidate: int | None = None) -> dict[str, float]:
        """Every scale under a candidate, which is by default the leader."""
        settings = self.candidates[self.errors.argmin() if candidate is None else candidate]
        process_variance, persistence, raw_penalty = settings.tolist()
        scales = {facet_key("penalty", f): raw_penalty / possessions for f in self.model.facets}
        scales |= {"process_variance": process_variance, PERSISTENCE: persistence}
        scales |= {key: float(np.exp(prior.centre)) for key, prior in self.learned.items()}
        return scales | self.model.values

    def _play_leader(
        self, season: NailSeason, carried: LinearGaussian
    ) -> tuple[StateSpace, LinearGaussian]:
        """Fit the season as it is reported. This gives its state space, and the carry after it."""
        data = season.data
        scales = self._scales(data.possessions)
        if self.learned:
            self.learned = season.learn_scales(carried, scales, self.learned)
            scales = self._scales(data.possessions)
        prior = season.prior(carried, scales)
        space = season.state_space(prior)
        if data.folds:
            others = {key: value for key, value in scales.items() if key not in penalty_keys(space)}
            scales, _ = choose_by_default(space.fix_scales(others))
        (step,) = filtered = run_filter(space, scales)
        carried = season.carry_on(carried, prior, step)

        penalty = [scales[key] for key in penalty_keys(space)]
        chosen = scales["process_variance"], scales[PERSISTENCE], penalty, data.possessions
        self.chosen.append((*chosen, log_evidence(filtered)))
        self.seasons.append(fitted_season(data, step.posterior))
        quantities = {
            "prior_mean": prior.mean,
            "prior_variance": prior.noise,
            "relative_precision": season.relative_precision(prior),
            "posterior_variance": carried.noise[season.places],
        }
        columns = {
            column_name(facet, name): values[data.index.span(facet)]
            for facet in self.model.facets
            for name, values in quantities.items()
        }
        self.rosters[data.year] = self.rosters[data.year].assign(**columns)
        return space.fix_scales(scales), carried

    def _play_rivals(
        self, season: NailSeason, carries: Sequence[LinearGaussian], is_latest: bool
    ) -> Iterator[LinearGaussian]:
        """Score each candidate on the season. It learns from it only if another is to follow."""
        played: dict[float, LinearGaussian] = {}
        for number, carried in enumerate(carries):
            # Until a season has passed, only the penalty tells candidates apart.
            key = number if season.earlier else self.candidates[number, 2]
            if key not in played:
                scales = self._scales(season.data.possessions, number)
                prior = season.prior(carried, scales)
                if season.earlier:
                    self.errors[number] += season.forecast_error(carried, prior)
                if not is_latest:
                    (step,) = run_filter(season.state_space(prior), scales)
                    carried = season.carry_on(carried, prior, step)
                played[key] = carried
            yield played[key]

    def complete(self, result: Result) -> Result:
        """Add what forecasts need: the leader's scales, γ, and each rating's revision."""
        model, reported = self.model, self.carries[0]
        indexes, seasons = {season.year: season.index for season in self.seasons}, []
        for season, exact in zip(result.seasons, self.seasons, strict=True):
            assert exact.closed_form
            revision = reported.mean[reported.index.find_all(season.index)] - exact.closed_form.mean
            for name, labels in season.index.labels.items():
                is_last = model[name].last_years(labels, indexes, season.year) == season.year
                revision[season.index.span(name)] *= is_last & (model[name].over_time != REFIT)
            seasons.append(replace(season, revision=revision))
        # Level effects only revise the ratings carried out of the first season. Its prior has none.
        used = [stage != "level" for _, stage, _ in model.forward.effects]
        effects = model[EFFECTS].copy_with(mean=reported.base.mean * used, variance=0.0)
        group = self._saved_group()
        evidence = float(group["log_evidence"].sum())
        return replace(
            result.with_groups({"replay": group}).with_attrs({EVIDENCE: evidence}),
            model=result.model.replace_terms([effects]),
            scales=self._scales(float(group["possessions"][-1])),
            variance_factor=1.0,
            seasons=seasons,
        )

    def _saved_group(self) -> xr.Dataset:
        carries, errors, learned = self._before
        parts = [(c.mean, c.noise, c.loadings, c.base.mean, effects_precision(c)) for c in carries]
        variables: dict[str, Any] = {
            name: (("replica", *dims), np.array(each))
            for (name, dims), *each in zip(_CARRIED.items(), *parts, strict=True)
        }
        for name, *values in zip(_CHOSEN, *self.chosen, strict=True):
            variables[name] = ("season", "side")[: np.ndim(values)], np.array(values)
        variables["candidates"] = ("candidate", "setting"), self.candidates
        variables["forecast_error"] = "candidate", errors
        moments = [prior.moments or (np.nan, np.nan) for prior in learned.values()]
        variables["learned"] = ("learned_scale", "moment"), np.reshape(moments, (-1, 2))
        coords = {
            "season": [season.label for season in self.seasons],
            "side": list(self.model.facets),
            "setting": ["process_variance", "persistence", "raw_penalty"],
        }
        return xr.Dataset(variables, coords)
