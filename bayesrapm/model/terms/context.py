"""The terms for what moves a margin besides the players: home advantage, covariates, the era."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.datasets import Groups, Json
from bayesrapm.model.covariates import READY_MADE, Covariate
from bayesrapm.model.forward import UNKNOWN, ForwardModel
from bayesrapm.model.index import Columns
from bayesrapm.model.observation import BOTH_TEAMS, Statistics
from bayesrapm.model.seasons import PlayerContext, season_index
from bayesrapm.model.targets import Target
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


@dataclass(eq=False, repr=False, kw_only=True)
class FixedPriorTerm(Term):
    """A term whose prior has no scale to learn: N(mean, variance), or flat if that is infinite.

    A variance of None is settled by `calibrated`. It then comes from `usual`, the result of
    `usual_prior`, wherever that is known.
    """

    over_time: str = "constant"
    mean: np.ndarray | float = 0.0
    variance: np.ndarray | float | None = None
    usual: np.ndarray | None = None

    has_fixed_prior = True

    def calibrated(self, seasons: Evidence, noise: float, mean_weight: float) -> Self:
        if self.variance is not None:
            return self
        own = [each.of_columns(index.of(self.name)) for index, each in seasons]
        term = self._weakest(own, noise, mean_weight)
        if self.usual is None:
            return term
        mean, variance, at_noise = self.usual
        unit = np.where(np.isnan(at_noise), 1, noise * np.sqrt(mean_weight) / at_noise)
        variance = np.where(np.isnan(variance), np.asarray(term.variance), unit**2 * variance)
        return term.changed(mean=unit * mean, variance=variance)

    def _weakest(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        """The term with the prior that it has where nothing is usual, from its own statistics."""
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
    """What is null or absent is flat, or follows from the stints."""
    return {key: np.array(saved[key]) for key in ("mean", "variance") if saved.get(key) is not None}


def usual_prior(priors: Sequence[tuple[float, float]], target: Target, facets: int) -> np.ndarray:
    """From means and sds: rows of means, variances, and the noise of a league that has them.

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

    def _weakest(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        """Flat, unless the first season was all at neutral sites and so cannot say."""
        return self.changed(variance=np.inf if own[0].gram.any() else (noise / 20) ** 2)


@dataclass(eq=False, repr=False)
class Covariates(FixedPriorTerm):
    """The effects of stint covariates. In a `sequential` model the ready-made are not centred."""

    covariates: Sequence[Covariate]
    sequential: bool = False

    name, dim = COVARIATES, "covariate"
    saved_kind = "covariates"

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        values = np.array([each.values(stints, self.sequential) for each in self.covariates])
        return Columns.dense(pd.Index(self.reads(stints)), values)

    def _weakest(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        """As informative as one average row.

        That is too little to move an estimate, and enough to keep a covariate that never varies
        from breaking the fit.
        """
        total = sum(own[1:], own[0])
        mean_square = np.diag(total.gram) / total.count
        return self.changed(variance=noise**2 / np.where(mean_square > 0, mean_square, 1))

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

    def _weakest(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        return self.changed(mean=own[-1].moment[-1] / own[-1].gram[-1, -1], variance=np.inf)
