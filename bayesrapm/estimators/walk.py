"""RandomWalkRAPM: one joint model of every player in every season."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np
import xarray as xr

from bayesrapm.data.games import has_teams
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_persistence, require_positive
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.settings import fixed_penalties, with_shared_parameters
from bayesrapm.estimators.specify import specify_model
from bayesrapm.model.priors import (
    ByFacet,
    Prior,
    PriorLike,
    Priors,
    Scale,
    by_facet,
    facet_key,
    facet_scales,
    parameters_of,
)
from bayesrapm.model.recent_play import FORM_COVARIATES
from bayesrapm.model.state_space import SeasonData, StateSpace
from bayesrapm.model.terms.context import HOME, Covariate, available_covariates
from bayesrapm.model.transition import PERSISTENCE
from bayesrapm.results.format_2 import read_result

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

    entry_sd: ByFacet | None = None
    drift_sd: ByFacet | None = None
    persistence: float | None = None
    penalty: ByFacet | None = None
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
        fixed_penalties(self.penalty, self._facets)
        if self.penalty is not None and self.entry_sd is not None:
            raise InputError("penalty and entry_sd set the same scale; give one of them.")
        for name in _SDS:
            self._fixed_sd(name)  # refuses a bad one now
        for name in (*_SDS, PERSISTENCE):
            if name in self.priors and getattr(self, name) is not None:
                raise InputError(f"{name} is both fixed and given a prior; choose one.")

    def for_refits(self, frozen: xr.DataTree, season: str) -> Self:
        """The scales stay as the earlier seasons left them."""
        return replace(self, penalty=None, scales=read_result(frozen).scales)

    @property
    def can_replay_days(self) -> bool:
        return self.penalty is None and not self.why_not_exact

    def _fixed_sd(self, name: str) -> np.ndarray | None:
        facets, given = len(self._facets), getattr(self, name)
        if given is None:
            return None
        values = by_facet(name, given, facets, zero=name == "drift_sd")
        return np.broadcast_to(values, facets) * np.sqrt(len(values) / facets)

    def _scales(self, unit: float) -> list[Scale]:
        """Defaults are stated in points, so they move with the target's unit."""
        priors = self._all_priors
        scales = []
        for name in _SDS:
            normal = parameters_of(priors[name], "LogNormal", mu=0, sigma=1)
            if normal and name not in self.priors:
                priors[name] = Prior("LogNormal", mu=normal[0] + math.log(unit), sigma=normal[1])
            scales += facet_scales(name, self._facets, self._fixed_sd(name), priors[name])
        scales.append(Scale(PERSISTENCE, self.persistence, cast(PriorLike, priors[PERSISTENCE])))
        return [*scales, Scale(f"{HOME}_drift_sd", unit * self.home_drift_sd)]

    def _lay_out(self, stints: Stints) -> StateSpace:
        dated = stints.has_games and "date" in stints.games and has_teams(stints.games)
        usual = available_covariates(stints)
        if not self._target.is_points:  # the lead and spare possessions say little of other counts
            usual = [name for name in usual if not Covariate(name).outcome]
        model, parts, context = specify_model(
            self,
            stints,
            entry=lambda facet: (facet_key("entry_sd", facet), 2, 1.0),
            drift=lambda facet: (facet_key("drift_sd", facet), 2, 1.0),
            usual_covariates=usual,
            usual_form=FORM_COVARIATES if dated else (),
        )
        mean_weight = model.mean_weight(parts[0] if model.sequential else stints)
        seasons = [SeasonData.of(model, part, context, mean_weight) for part in parts]
        space = StateSpace.of(model, seasons)
        if (penalty := fixed_penalties(self.penalty, self._facets)) is None:
            return space
        sds = space.noise / np.sqrt(penalty * sum(each.statistics.exposure for each in seasons))
        keys = [facet_key("entry_sd", facet) for facet in model.facets]
        return space.fix_scales(dict(zip(keys, sds.tolist(), strict=True)))
