"""The terms that models have without being asked: players, their effects, and the context."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.model.covariates import Covariate
from bayesrapm.model.forward import Forward
from bayesrapm.model.index import NO_LABELS, Columns, locate, pick
from bayesrapm.model.observation import BOTH_SIDES
from bayesrapm.model.roster import Records
from bayesrapm.model.scales import scale_key
from bayesrapm.model.seasons import season_index
from bayesrapm.model.terms.base import REFIT, Calibration, Term
from bayesrapm.model.transition import Motion
from bayesrapm.model.usual import Usual

HOME, COVARIATES, SCORING_LEVELS = "home_advantage", "covariate_effect", "scoring_level"
EFFECTS = "player_effect"
# What is fitted beside the players. With these alone, the residual sd is already nearly σ.
CONTEXT = (HOME, COVARIATES, SCORING_LEVELS)

# An effect with no usual prior is N(0, σ²/possessions), with σ the noise of one possession. In the
# NBA these are sds of about 2 points per 100 on a level and 0.5 on a season's change.
PRIOR_POSSESSIONS = {"level": 7e3, "entry": 7e3, "drift": 1e5}
# What `Ratings.given` may say of a player, and what holds where it does not.
UNGIVEN = {"entry_mean": 0.0, "entry_variance": np.nan, "entry_factor": 1.0}
UNGIVEN |= {"drift_mean": 0.0, "drift_factor": 1.0}


class Variance(NamedTuple):
    """`base` times the scale named `key` to this `power`."""

    key: str
    power: float
    base: float = 1.0


@dataclass(eq=False, repr=False)
class Ratings(Term):
    """One side's ratings, which follow the forward model.

    `given` changes the prior of the players that it lists, and `otherwise` of all the rest.
    """

    name: str = field()
    forward: Forward
    entry_variance: Variance
    drift_variance: Variance | None = None
    given: pd.DataFrame = field(default_factory=pd.DataFrame)
    otherwise: Mapping[str, float] = field(default_factory=dict)
    dim = "player"

    def __post_init__(self) -> None:
        self.side = None if self.name == "rating" else self.name
        self.over_time = "drift" if self.drift_variance else "constant"

    def reads(self, stints: Stints) -> list[str]:
        return []

    def evaluate(self, stints: Stints, records: Records) -> Columns:
        return Columns.of_lineups(stints.player_ids, stints.lineups)

    def calibrated(self, calibration: Calibration) -> Self:
        """Under a penalty λ, the variance is σ² / (λ Σw̃)."""
        if self.entry_variance.power >= 0:
            return self
        base = calibration.noise**2 / sum(each.exposure for _, each in calibration.seasons)
        return self.changed(entry_variance=self.entry_variance._replace(base=base))

    def entry(self, labels: pd.Index, records: Records) -> Motion:
        features, spread = self.forward.entry(self.name, labels, records)
        key, power, base = self.entry_variance
        given = self.given_values("entry_variance", labels)
        usual = np.isnan(given)
        powers = {key: power * usual} | _ratios("entry", self.forward.entry_spread.names, spread)
        variance = np.where(usual, base, given) * self.given_values("entry_factor", labels)
        mean = self.given_values("entry_mean", labels)
        return Motion.of(len(labels), variance, powers, mean, features=features)

    def drift(self, labels: pd.Index, records: Records) -> Motion:
        assert self.drift_variance
        features, spread = self.forward.drift(self.name, labels, records)
        key, power, base = self.drift_variance
        powers = {key: power} | _ratios("drift", self.forward.drift_spread.names, spread)
        variance = base * self.given_values("drift_factor", labels)
        mean = self.given_values("drift_mean", labels)
        return Motion.of(len(labels), variance, powers, mean, persists=True, features=features)

    def given_values(self, column: str, ids: pd.Index) -> np.ndarray:
        otherwise = self.otherwise.get(column, UNGIVEN[column])
        if column not in self.given:
            return np.full(len(ids), otherwise)
        values = self.given[column].fillna(otherwise).to_numpy()
        return pick(values, locate(self.given.index, ids), otherwise)


def _ratios(stage: str, names: Sequence[str], traits: np.ndarray) -> dict[str, np.ndarray | float]:
    """An sd is multiplied by a trait's ratio for each standard deviation of the trait."""
    return {scale_key(f"{stage}_ratio", n): 2 * x for n, x in zip(names, traits.T, strict=True)}


@dataclass(eq=False, repr=False, kw_only=True)
class Stated(Term):
    """A term whose prior has no scale to learn: N(mean, variance), or flat if that is infinite.

    A variance of None is settled by `calibrated`, from what is `usual` where that is known.
    """

    over_time: str = "constant"
    mean: np.ndarray | float = 0.0
    variance: np.ndarray | float | None = None
    usual: Usual | None = None

    def reads(self, stints: Stints) -> list[str]:
        return []

    def calibrated(self, calibration: Calibration) -> Self:
        if self.variance is not None:
            return self
        prior = self._default(calibration)
        if self.usual:
            noise = calibration.noise * np.sqrt(calibration.mean_weight)
            prior = self.usual.scaled(noise, otherwise=prior["variance"])
        return self.changed(**prior)

    def _default(self, calibration: Calibration) -> dict[str, np.ndarray | float]:
        raise NotImplementedError

    def entry(self, labels: pd.Index, records: Records) -> Motion:
        assert self.variance is not None
        return Motion.of(len(labels), self.variance, offset=self.mean)


class Home(Stated):
    name, dim = HOME, None

    def evaluate(self, stints: Stints, records: Records) -> Columns:
        return Columns.dense(pd.Index([HOME]), stints.at_home[None, stints.game].astype(float))

    def _default(self, calibration: Calibration) -> dict[str, np.ndarray | float]:
        """Flat, unless the first season was all at neutral sites and so cannot say."""
        seen = calibration.statistics(HOME)[0].gram.any()
        return {"variance": np.inf if seen else (calibration.noise / 20) ** 2}


@dataclass(eq=False, repr=False)
class Covariates(Stated):
    covariates: Sequence[Covariate]
    causal: bool = False
    name, dim = COVARIATES, "covariate"

    def reads(self, stints: Stints) -> list[str]:
        return [covariate.name for covariate in self.covariates]

    def evaluate(self, stints: Stints, records: Records) -> Columns:
        values = np.array([covariate.values(stints, self.causal) for covariate in self.covariates])
        return Columns.dense(pd.Index(self.reads(stints)), values)

    def _default(self, calibration: Calibration) -> dict[str, np.ndarray | float]:
        """As informative as one average row: too little to move an estimate, and enough to keep a
        covariate that never varies from breaking the fit."""
        first, *later = calibration.statistics(COVARIATES)
        total = sum(later, first)
        mean_square = np.diag(total.gram) / total.count
        return {"variance": calibration.noise**2 / np.where(mean_square > 0, mean_square, 1)}


@dataclass(eq=False, repr=False, kw_only=True)
class ScoringLevels(Stated):
    """Each season's score per 100, for a model of offense and defense."""

    over_time: str = REFIT
    name, dim, side = SCORING_LEVELS, "season", BOTH_SIDES

    def evaluate(self, stints: Stints, records: Records) -> Columns:
        labels = pd.Index(stints.seasons or [""])
        return Columns(labels, season_index(stints)[None], np.ones((1, len(stints))))

    def _default(self, calibration: Calibration) -> dict[str, np.ndarray | float]:
        latest = calibration.statistics(SCORING_LEVELS)[-1]
        return {"variance": np.inf, "mean": latest.moment[-1] / latest.gram[-1, -1]}


@dataclass(eq=False, repr=False)
class PlayerEffects(Stated):
    """The forward model's γ. It has no columns, and reaches the stints through the players.

    Where γ is learned apart from the seasons, it is not `in_state` and its prior stands for it.
    """

    forward: Forward
    in_state: bool = True
    name, dim = EFFECTS, "effect"

    def evaluate(self, stints: Stints, records: Records) -> Columns:
        none = np.empty((0, len(stints)), int)
        return Columns(self.forward.labels if self.in_state else NO_LABELS, none, none)

    def _default(self, calibration: Calibration) -> dict[str, np.ndarray | float]:
        possessions = np.array([PRIOR_POSSESSIONS[stage] for _, stage, _ in self.forward.effects])
        return {"variance": calibration.noise**2 * calibration.mean_weight / possessions}
