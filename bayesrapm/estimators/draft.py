"""From settings and stints to a model: the part that the three presets share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.settings import Settings
from bayesrapm.io.game_logs import GameLogs
from bayesrapm.model.box_scores import rate_names, with_earlier_rates, with_own_rates
from bayesrapm.model.covariates import Covariate
from bayesrapm.model.forward import Forward
from bayesrapm.model.given import given_priors
from bayesrapm.model.model import Model
from bayesrapm.model.observation import Observation
from bayesrapm.model.priors import Conjugate, parameters_of
from bayesrapm.model.recent_play import FORM_COVARIATES, RecentPlay
from bayesrapm.model.roster import Records, roster, with_debuts
from bayesrapm.model.scales import Scale, scale_key
from bayesrapm.model.seasons import each_season, last_season
from bayesrapm.model.targets import Measure
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.form import Form
from bayesrapm.model.terms.standard import (
    HOME,
    Covariates,
    Home,
    PlayerEffects,
    Ratings,
    ScoringLevels,
    Stated,
    Variance,
)
from bayesrapm.model.traits import Trait, Traits, available_traits
from bayesrapm.model.usual import Usual


@dataclass(frozen=True)
class Draft:
    """A model in the making. `seasons` are each step's stints, and the first sets its scaling."""

    settings: Settings
    stints: Stints
    seasons: list[Stints]
    records: Records
    observation: Observation
    forward: Forward
    play: RecentPlay | None

    @classmethod
    def of(
        cls,
        settings: Settings,
        stints: Stints,
        over_time: bool,
        half_life: float | None = None,
        form: Sequence[str] = (),
    ) -> Self:
        """Over time, the player covariates are by default all that the data allow, and `form`."""
        seasons, totals = list(each_season(stints)) if over_time else [stints], settings._totals
        rosters: dict[int, pd.DataFrame] = {}
        for season in seasons:
            own = roster(season)
            if totals is not None:
                own = (with_own_rates if over_time else with_earlier_rates)(own, totals, season)
            rosters[last_season(season)[1]] = with_debuts(own, rosters) if over_time else own
        first, year, names = seasons[0], min(rosters), settings.player_covariates
        if names is None:
            # Recent minutes say all that last season's playing time does.
            usual = [name for name in available_traits(first) if not form or name != "playing_time"]
            names = [*usual, *form] if over_time else []
        kind = "totals" if over_time else "roster"
        rates = [] if totals is None else [Trait(name, kind, name) for name in rate_names(totals)]
        logs = settings.box_scores if isinstance(settings.box_scores, GameLogs) else None
        recent = [name for name in names if name in FORM_COVARIATES]
        play = RecentPlay.of(recent, stints, logs) if recent or logs else None
        spreads = (
            Traits.learn(getattr(settings, by, ()), first, rosters[year])
            for by in ("entry_sd_by", "drift_sd_by")
        )
        observation = Observation(
            settings.offense_defense, half_life, Measure.of(settings._target, first)
        )
        traits = Traits.learn(
            [name for name in names if name not in recent], first, rosters[year], rates
        )
        forward = Forward(traits, year, observation.sides, over_time, *spreads)
        return cls(
            settings,
            stints,
            seasons,
            Records(stints.players, rosters, year),
            observation,
            forward,
            play,
        )

    @property
    def sides(self) -> tuple[str, ...]:
        return self.observation.sides

    def key(self, name: str, side: str) -> str:
        """The key of a scale that each side has one of."""
        return scale_key(name, side * (len(self.sides) > 1))

    def model(
        self,
        scales: Sequence[Scale],
        entry: Callable[[str], Variance],
        drift: Callable[[str], Variance | None] = lambda side: None,
        covariates: Sequence[str | Covariate] = (),
        context: tuple[str, str] = ("constant", "constant"),
        joint: bool = True,
    ) -> Model:
        """`entry` and `drift` give a side's variances in terms of the preset's `scales`.

        `covariates` are the default ones. `context` says how home advantage and the covariates'
        effects move over time.
        """
        settings, forward = self.settings, self.forward
        causal = bool(self.play) and forward.over_time and joint
        variances = getattr(settings, "prior_variance", None)
        given = given_priors(settings.prior_mean, variances, self.sides, self.stints)
        factors = {}
        if (normal := normal_prior(settings, "rating")) and normal[1] != 1:
            factors = dict.fromkeys(["entry_factor", "drift_factor"], normal[1] ** 2)
        terms: list[Term] = [
            Ratings(s, forward, entry(s), drift(s), given[s], factors) for s in self.sides
        ]

        covariates = covariates if settings.covariates is None else settings.covariates
        listed = [Covariate(each) if isinstance(each, str) else each for each in covariates]
        stated: list[Stated] = []
        if self.stints.at_home.any():
            # A causal model forecasts from a league's first day. The rest keep ridge's flat prior.
            usual = Usual.of_context([HOME], self.observation) if causal else None
            stated.append(Home(over_time=context[0], usual=usual))
        if listed:
            # A column of the user's may have a ready-made covariate's name, and not its meaning.
            names = ["" if each.name in self.stints.extra else each.name for each in listed]
            usual = Usual.of_context(names, self.observation)
            stated.append(Covariates(listed, causal, over_time=context[1], usual=usual))
        if settings.offense_defense:
            stated.append(ScoringLevels())
        stated.append(
            PlayerEffects(forward, joint, usual=Usual.of_effects(forward, self.observation))
        )
        if self.play:
            stated += Form.for_sides(self.play, self.sides, self.observation.measure.unit)
        for term in stated:
            normal = normal_prior(settings, term.name)
            terms.append(term.changed(mean=normal[0], variance=normal[1] ** 2) if normal else term)

        added = [
            each
            for term in settings.terms
            for each in term.bound(self.stints, self.sides, forward.over_time)
        ]
        model = Model(
            [*terms, *added],
            self.observation,
            forward,
            [*scales, *self._scales(added)],
            joint,
            causal,
        )
        if unknown := set(settings.scales) - set(keys := [scale.key for scale in model.scales]):
            raise InputError(f"No scale named {min(unknown)!r}. This model has {', '.join(keys)}.")
        return model.fixing(settings.scales)

    def _scales(self, added: Sequence[Term]) -> list[Scale]:
        """Those of the user's terms, and the ratios by which traits change players' sds."""
        scales, priors = [], self.settings._all_priors
        for term in added:
            unit = self.observation.measure.unit / term.typical_value(self.seasons[0], self.records)
            scales += term.scales(unit, self.forward.over_time)
        for stage, traits in (
            ("entry", self.forward.entry_spread),
            ("drift", self.forward.drift_spread),
        ):
            for name in traits.names:
                prior = priors[f"{stage}_ratio"]
                assert not isinstance(prior, Conjugate)
                scales.append(Scale(f"{stage}_ratio", None, prior, name, f"{stage}_trait"))
        return scales


def normal_prior(settings: Settings, name: str) -> list[float] | None:
    """The mean and sd of a normal prior that the exact engine can take in place of its own."""
    normal = parameters_of(settings.priors.get(name), "Normal", mu=0, sigma=1)
    usable = normal and normal[1] > 0 and name != "sigma" and (name != "rating" or normal[0] == 0)
    return normal if usable else None
