"""RandomWalkRAPM: one joint model of every player in every season."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np
import xarray as xr

from bayesrapm.data.games import TEAMS
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_persistence, require_positive
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.draft import Draft
from bayesrapm.estimators.penalties import penalty_sides
from bayesrapm.estimators.plan import Plan
from bayesrapm.estimators.shared_help import with_shared_parameters
from bayesrapm.model.covariates import Covariate, available
from bayesrapm.model.priors import Prior, PriorLike, Priors, parameters_of
from bayesrapm.model.recent_play import FORM_COVARIATES
from bayesrapm.model.scales import BySide, Scale, as_sides, side_scales
from bayesrapm.model.state_space import Period, StateSpace
from bayesrapm.model.terms.standard import HOME, Variance
from bayesrapm.model.transition import PERSISTENCE
from bayesrapm.results.result import Result

_SDS = ("entry_sd", "drift_sd")


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RandomWalkRAPM(RAPM):
    """One model of every player's career, in which a rating takes a random step each season.

        β_first ~ N(e'γ, τ²)        β_next = φ β + d'γ + N(0, q)

    e and d hold what is known of a player, such as draft position and age, and their effects γ are
    learned. By default the model learns its scales too, and uses every ready-made stint and player
    covariate that the data allow. For a plain random walk, pass `covariates=()`,
    `player_covariates=()` and `persistence=1`.

    Parameters
    ----------
    entry_sd, drift_sd
        τ, the sd of ratings in a first season, and √q, the sd of a season's step. Both are in
        points per 100 possessions, and are learned by default. For offense and defense, give a
        pair; otherwise each side gets half the variance.
    persistence
        φ, the share of a rating that carries over to the next season, from 0.5 to 1. It is learned
        by default.
    penalty
        Another way to give `entry_sd`, as the λ of `RidgeRAPM`: τ² = σ²/(nλ).
    home_drift_sd
        The sd of the change in home advantage from one season to the next.
    drift_sd_by
        Player covariates that change how fast a player's rating drifts, such as ["age"].
    ...
        The settings that every model shares.

    Examples
    --------
    >>> league = br.simulate(teams=8, games=40, seasons=3, random_seed=1)
    >>> idata = br.RandomWalkRAPM().fit(league.stints, draws=0)
    >>> print(br.ratings(idata)["mean"].corr(league.ratings) > 0.2)
    True
    """

    entry_sd: BySide | None = None
    drift_sd: BySide | None = None
    persistence: float | None = None
    penalty: BySide | None = None
    home_drift_sd: float = 0.25
    drift_sd_by: Sequence[str] = ()

    default_priors: ClassVar[Priors] = RAPM.default_priors | {
        "entry_sd": Prior("LogNormal", mu=0.9, sigma=0.7),
        "drift_sd": Prior("LogNormal", mu=0.0, sigma=0.7),
        "persistence": Prior("LogitNormal", mu=2.2, sigma=1.0),
        "drift_ratio": RAPM.default_priors["entry_ratio"],
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("home_drift_sd", self.home_drift_sd, or_zero=True)
        require_persistence(self.persistence)
        penalty_sides(self.penalty, self.offense_defense)
        if self.penalty is not None and self.entry_sd is not None:
            raise InputError("penalty and entry_sd set the same scale; give one of them.")
        for name in _SDS:
            self._fixed_sd(name)  # refuses a bad one now
        for name in (*_SDS, PERSISTENCE):
            if name in self.priors and getattr(self, name) is not None:
                raise InputError(f"{name} is both fixed and given a prior; choose one.")

    def for_refits(self, frozen: xr.DataTree, season: str) -> Self:
        """The scales stay as the earlier seasons left them."""
        scales = Result(frozen).structure["scales"]
        return replace(self, penalty=None, scales=scales)

    def _fixed_sd(self, name: str) -> np.ndarray | None:
        sides, given = 1 + self.offense_defense, getattr(self, name)
        if given is None:
            return None
        values = as_sides(name, given, sides, zero=name == "drift_sd")
        return np.broadcast_to(values, sides) * np.sqrt(len(values) / sides)

    def _scales(self, draft: Draft) -> list[Scale]:
        """Defaults are stated in points, so they move with the target's unit."""
        priors, unit = self._all_priors, draft.observation.measure.unit
        scales = []
        for name in _SDS:
            normal = parameters_of(priors[name], "LogNormal", mu=0, sigma=1)
            if normal and name not in self.priors:
                priors[name] = Prior("LogNormal", mu=normal[0] + math.log(unit), sigma=normal[1])
            scales += side_scales(name, draft.sides, self._fixed_sd(name), priors[name])
        scales.append(Scale(PERSISTENCE, self.persistence, cast(PriorLike, priors[PERSISTENCE])))
        return [*scales, Scale(f"{HOME}_drift_sd", unit * self.home_drift_sd)]

    def _plan(self, stints: Stints, progressbar: bool) -> Plan:
        dated = stints.has_games and {"date", *TEAMS} <= set(stints.games)
        draft = Draft.of(self, stints, over_time=True, form=FORM_COVARIATES if dated else ())
        # The score and spare possessions are of points, and say little of other counts.
        usual = [n for n in available(stints) if self._target.is_points or not Covariate(n).outcome]
        model = draft.model(
            self._scales(draft),
            entry=lambda side: Variance(draft.key("entry_sd", side), 2),
            drift=lambda side: Variance(draft.key("drift_sd", side), 2),
            covariates=usual,
            context=("drift", "constant"),
        )
        mean_weight = draft.observation.mean_weight(draft.seasons[0] if model.causal else stints)
        periods = [Period.of(model, season, draft.records, mean_weight) for season in draft.seasons]
        space = StateSpace.of(model, periods)
        if (penalty := penalty_sides(self.penalty, self.offense_defense)) is not None:
            sds = space.noise / np.sqrt(penalty * sum(p.statistics.exposure for p in periods))
            keys = [draft.key("entry_sd", side) for side in draft.sides]
            space = space.fixing(dict(zip(keys, sds.tolist(), strict=True)))
        return Plan(stints, space)
