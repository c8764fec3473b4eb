"""What moves a margin besides the players: home advantage, stint covariates and the era."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import exprel

from bayesrapm.data.stints import Stints
from bayesrapm.datasets import Groups, Json
from bayesrapm.errors import InputError
from bayesrapm.model.forward import UNKNOWN, ForwardModel
from bayesrapm.model.index import Columns
from bayesrapm.model.observation import BOTH_TEAMS, Statistics
from bayesrapm.model.seasons import PlayerContext, season_index
from bayesrapm.model.targets import Target, column_numbers
from bayesrapm.model.terms.base import REFIT, Evidence, Term
from bayesrapm.model.transition import Transition

HOME, COVARIATES, SCORING_LEVELS = "home_advantage", "covariate_effect", "scoring_level"
# With these terms alone, the residual sd is already nearly σ.
CONTEXT = (HOME, COVARIATES, SCORING_LEVELS)

# Usual priors are a mean and an sd in points per 100, where a margin per 100 has this sd over one
# possession. They scale with a league's own noise, and so with the units of its target.
USUAL_NOISE = 170.0
USUAL_CONTEXT = {
    "home_advantage": (3.0, 2.0),
    "running_lead": (-0.5, 0.3),
    "back_to_back": (-2.0, 1.5),
}


def possession_imbalance(stints: Stints) -> np.ndarray:
    """The home side's spare possessions, per 100."""
    return 100 * (stints.possessions[:, 0] - stints.possessions[:, 1]) / stints.weight


def running_lead(stints: Stints) -> np.ndarray:
    """The home side's lead as the stint begins."""
    if stints.lead is None:
        raise InputError(
            "The running_lead covariate needs whole games whose rows are in play order, or a "
            "column named lead. These stints have neither."
        )
    return stints.lead


def share_of_edge(possessions: np.ndarray, lead_effect: float) -> np.ndarray:
    """How much of an edge in ratings reaches the final margin, given that leads shrink.

    The expected lead follows dL = (edge + lead_effect L) dw / 100. Over a game it grows to
    (eᵏ − 1)/k of what the edge alone would give, with k = lead_effect Σw / 100.
    """
    return exprel(lead_effect * possessions / 100)


def back_to_back(stints: Stints) -> np.ndarray:
    """+1 if only the home team played the day before, and -1 if only the away team did."""
    games = stints.games
    if "home_back_to_back" not in games:
        raise InputError("The back_to_back covariate needs columns date, home_team and away_team.")
    tired = games[["home_back_to_back", "away_back_to_back"]].to_numpy(float)
    return (tired[:, 0] - tired[:, 1])[stints.game]


READY_MADE: dict[str, Callable[[Stints], np.ndarray]] = {
    term.__name__: term for term in (possession_imbalance, running_lead, back_to_back)
}
_NEED_THE_OUTCOME = ("possession_imbalance", "running_lead")


def available_covariates(stints: Stints) -> list[str]:
    """The ready-made covariates that these stints allow, and in which they vary."""
    allowed = {
        "possession_imbalance": True,
        "running_lead": stints.lead is not None,
        "back_to_back": "home_back_to_back" in stints.games or "back_to_back" in stints.extra,
    }
    return [n for n in READY_MADE if allowed[n] and np.ptp(Covariate(n).raw(stints)) > 0]


@dataclass(frozen=True)
class Covariate:
    """Something other than the players that moves a stint's margin, for a model's `covariates`.

    The model learns how many points per 100 possessions each unit of it is worth. A plain name
    does as well in `covariates`, unless you need `outcome=True`.

    Parameters
    ----------
    name
        "possession_imbalance", "running_lead", "back_to_back", or a numeric column of the stints.
    outcome
        True if the column is known only once the game is played. It then adjusts the ratings,
        and forecasts never read it. "possession_imbalance" and "running_lead" are always outcomes.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> stints = stints.assign(blowout=abs(stints.lead) >= 15)
    >>> model = br.RidgeRAPM(covariates=["back_to_back", br.Covariate("blowout", outcome=True)])
    >>> sorted(br.effects(model.fit(stints), "covariate_effect").index)
    ['back_to_back', 'blowout']
    """

    name: str
    outcome: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "outcome", self.outcome or self.name in _NEED_THE_OUTCOME)

    def values(self, stints: Stints, sequential: bool = False) -> np.ndarray:
        """One value per stint. An outcome is centred by season, so that 0 is its forecast.

        A `sequential` model does not centre the ready-made ones, which are 0 at tip-off.
        """
        if not self.outcome:
            return self.raw(stints)
        if stints.points is None:
            return np.zeros(len(stints))
        if sequential and self.name in READY_MADE:
            return self.raw(stints)
        values, season = self.raw(stints), season_index(stints)
        # What is taken out goes to the home advantage, so a neutral site keeps its own values.
        centred = stints.at_home[stints.game] | (not stints.at_home.any())
        weight = stints.weight * centred * (1 if stints.importance is None else stints.importance)
        mean = np.bincount(season, weight * values) / np.bincount(season, weight).clip(1e-300)
        return values - mean[season] * centred

    def raw(self, stints: Stints) -> np.ndarray:
        """The table's own column of this name, or else the ready-made covariate."""
        if self.name in READY_MADE and self.name not in stints.extra:
            return READY_MADE[self.name](stints)
        if self.name in stints.games.select_dtypes(bool):  # such as neutral or playoffs
            return stints.games[self.name].to_numpy(float)[stints.game]
        if self.name not in stints.extra:
            known = ", ".join([*READY_MADE, *map(str, stints.extra)])
            raise InputError(f"No covariate named {self.name!r}. These stints offer: {known}.")
        return column_numbers(stints, self.name, f"Covariate {self.name!r}")


@dataclass(eq=False, repr=False, kw_only=True)
class FixedPriorTerm(Term):
    """A term whose prior has no scale to learn: N(mean, variance), or flat if that is infinite.

    A variance of None is settled by `calibrate_prior`: from `usual`, the result of `usual_prior`,
    wherever that is known, and elsewhere by `_with_weak_prior`.
    """

    over_time: str = "constant"
    mean: np.ndarray | float = 0.0
    variance: np.ndarray | float | None = None
    usual: np.ndarray | None = None

    has_fixed_prior = True

    def calibrate_prior(self, evidence: Evidence, noise: float, mean_weight: float) -> Self:
        if self.variance is not None:
            return self
        own = [each.of_columns(index.of(self.name)) for index, each in evidence]
        term = self._with_weak_prior(own, noise, mean_weight)
        if self.usual is None:
            return term
        mean, variance, at_noise = self.usual
        unit = np.where(np.isnan(at_noise), 1, noise * np.sqrt(mean_weight) / at_noise)
        variance = np.where(np.isnan(variance), np.asarray(term.variance), unit**2 * variance)
        return term.copy_with(mean=unit * mean, variance=variance)

    def _with_weak_prior(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        """The term with its fallback prior, from each season's statistics of its `own` columns."""
        raise NotImplementedError

    def entry(self, labels: pd.Index, context: PlayerContext) -> Transition:
        assert self.variance is not None
        return Transition.of(len(labels), self.variance, offset=self.mean)

    def to_saved(self) -> Json:
        is_proper = self.variance is not None and np.isfinite(self.variance).all()
        variance = np.asarray(self.variance).tolist() if is_proper else None
        return super().to_saved() | {"mean": np.asarray(self.mean).tolist(), "variance": variance}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        return cls(**saved_prior(saved))


def saved_prior(saved: Json) -> dict[str, Any]:
    """A saved term's mean and variance. One that is flat or follows from stints is left out."""
    return {key: np.array(saved[key]) for key in ("mean", "variance") if saved.get(key) is not None}


def usual_prior(priors: Sequence[tuple[float, float]], target: Target, facets: int) -> np.ndarray:
    """Turn (mean, sd) pairs into three rows: means, variances, and the noise that they assume.

    On a count other than points, an effect may be as large, but in either direction.
    """
    mean, sd = np.reshape(priors, (-1, 2)).T
    noise = np.full(len(mean), USUAL_NOISE / np.sqrt(facets))
    if target.is_points:
        return np.array([mean, sd**2, noise])
    return np.array([np.zeros(len(mean)), mean**2 + sd**2, noise])


def usual_context(names: Sequence[str], target: Target, facets: int) -> np.ndarray:
    """The usual prior of home advantage, or of stint covariates."""
    usual = usual_prior([USUAL_CONTEXT.get(name, UNKNOWN) for name in names], target, facets)
    if target.is_points:  # the lead's effect is of points on points, the same at any noise
        usual[2, np.array(names) == "running_lead"] = np.nan
    return usual


class Home(FixedPriorTerm):
    name, dim = HOME, None
    saved_kind = "home"

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        return Columns.dense(pd.Index([HOME]), stints.at_home[None, stints.game].astype(float))

    def _with_weak_prior(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        """The prior is flat, unless the first season was all at neutral sites and so cannot say."""
        return self.copy_with(variance=np.inf if own[0].gram.any() else (noise / 20) ** 2)


@dataclass(eq=False, repr=False)
class Covariates(FixedPriorTerm):
    """The effects of stint covariates. In a `sequential` model ready-made ones are uncentred."""

    covariates: Sequence[Covariate]
    sequential: bool = False

    name, dim = COVARIATES, "covariate"
    saved_kind = "covariates"

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        values = np.array([each.values(stints, self.sequential) for each in self.covariates])
        return Columns.dense(pd.Index(self.reads(stints)), values)

    def _with_weak_prior(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        """The prior is as informative as one average row.

        That is too little to move an estimate, and enough to keep a covariate that never varies
        from breaking the fit.
        """
        total = sum(own[1:], own[0])
        mean_square = np.diag(total.gram) / total.count
        return self.copy_with(variance=noise**2 / np.where(mean_square > 0, mean_square, 1))

    def reads(self, stints: Stints) -> list[str]:
        return [covariate.name for covariate in self.covariates]

    def schedule_columns(self, stints: Stints) -> list[str]:
        return [each.name for each in self.covariates if not each.outcome]

    @property
    def reads_teams(self) -> bool:
        return any(each.name == "back_to_back" for each in self.covariates)

    def is_sequential(self, stints: Stints, context: PlayerContext) -> bool:
        """An outcome of the user's own is centred on its whole season."""
        return all(each.name in READY_MADE for each in self.covariates if each.outcome)

    def to_saved(self) -> Json:
        return super().to_saved() | {"covariates": [[c.name, c.outcome] for c in self.covariates]}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        covariates = [Covariate(*each) for each in saved["covariates"]]
        return cls(covariates, saved["sequential"], **saved_prior(saved))


@dataclass(eq=False, repr=False, kw_only=True)
class ScoringLevels(FixedPriorTerm):
    """Each season's score per 100, for a model of offense and defense."""

    over_time: str = REFIT

    name, dim, facet = SCORING_LEVELS, "season", BOTH_TEAMS
    saved_kind = "scoring_levels"

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        labels = pd.Index(stints.seasons or [""])
        return Columns(labels, season_index(stints)[None], np.ones((1, len(stints))))

    def _with_weak_prior(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        return self.copy_with(mean=own[-1].moment[-1] / own[-1].gram[-1, -1], variance=np.inf)
