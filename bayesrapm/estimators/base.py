"""What every model shares: `fit` and `build` on the two engines."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.draft import normal_prior
from bayesrapm.estimators.exact_engine import solved
from bayesrapm.estimators.options import FitOptions
from bayesrapm.estimators.penalties import warn_if_erasing
from bayesrapm.estimators.plan import Plan
from bayesrapm.estimators.pymc_engine import built, by_nuts
from bayesrapm.estimators.settings import Settings
from bayesrapm.estimators.updating import extended, require_same_tables
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.io.by_season import aligned
from bayesrapm.io.game_logs import GameLogs
from bayesrapm.limits import require_coefficients, require_values
from bayesrapm.model.luck import with_shooters_percentages
from bayesrapm.model.priors import CONJUGATE_PRIORS, Conjugate, is_prior
from bayesrapm.model.seasons import season_index
from bayesrapm.results.fit import Fit
from bayesrapm.results.read import Result
from bayesrapm.results.write import to_tree

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.variables import Choices, Tensor


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RAPM(Settings, ABC):
    """The settings that every model takes.

    Parameters
    ----------
    offense_defense
        Rate offense and defense apart. `rating` is then their sum.
    terms
        Further terms: `Effect`, `Pairs`, `Group`, or a `Term` of your own.
    target
        What players are rated on: "points", "luck_adjusted", "shooting", "turnovers", "rebounding",
        "free_throws", or a `Target` of your own.
    covariates
        Stint covariates, by name or as `Covariate`.
    player_covariates
        What informs a player's prior mean: "age", "draft", "playing_time", or columns of the
        players table, whether numbers or categories. "recent_minutes", "recent_starts" and
        "games_missed" change game by game. Their effects are learned from the stints.
    entry_sd_by
        Player covariates on which the prior sd of a first season depends.
    box_scores
        A file or frame of game logs, with a row for each player and game, whose rates inform later
        games; or of totals by season and player_id, which inform the next season.
    prior_mean
        Your own prior means by player_id, for each player's first season. For offense and defense,
        give a frame with those two columns, or each side gets half.
    priors
        Replacements for `default_priors`, by name.
    scales
        Values at which to fix scales, such as {"team_sd": 1, "drift_sd[offense]": 0.8}.
    likelihood
        "normal"; or on the PyMC engine "student_t", "poisson", "binomial" or a `Likelihood`.
    """

    def fit(
        self,
        stints: Stints,
        *,
        engine: str = "exact",
        draws: int = 1000,
        chains: int = 4,
        tune: int | None = None,
        cores: int | None = None,
        target_accept: float | None = None,
        random_seed: int | np.random.Generator | None = None,
        progressbar: bool = True,
    ) -> xr.DataTree:
        """Fit the model, and return ArviZ InferenceData.

        Parameters
        ----------
        engine
            "exact" for closed forms and independent draws, or "pymc" for NUTS.
        draws, chains
            Draws in each chain. The exact engine allows `draws=0`.
        tune, cores, target_accept
            As in `pm.sample`. The exact engine ignores them.
        """
        nuts = {"tune": tune, "cores": cores, "target_accept": target_accept}
        options = FitOptions.of(engine, draws, chains, random_seed, progressbar, **nuts)
        if engine == "exact" and (reason := self.why_not_exact):
            raise InputError(
                f'The exact engine cannot fit this model: {reason}. Use engine="pymc".'
            )
        with one_thread_pool():
            plan = self._planned(stints, options.size, progressbar)
            if engine == "exact":
                return self._result(solved(plan, options), options)
            fit = by_nuts(plan, self._choices(), options, conjugate=not self.why_not_exact)
            return self._result(fit, options)

    def update(
        self,
        idata: xr.DataTree,
        stints: Stints,
        *,
        draws: int | None = None,
        chains: int = 4,
        random_seed: int | None = None,
    ) -> xr.DataTree:
        """Add later games to an exact fit of this model, as if all had been fitted at once.

        The random walk keeps the scales that the fit found. The model's tables may have grown.

        Parameters
        ----------
        draws, chains, random_seed
            As for `fit`. By default there are 1,000 draws a chain if the result has any.
        """
        result = Result(idata)
        draws = 1000 * result.has_draws if draws is None else draws
        options = FitOptions.of("exact", draws, chains, random_seed, progressbar=False)
        if (idata.attrs["model"], idata.attrs["engine"]) != (type(self).__name__, "exact"):
            raise InputError(f"update needs a result of {type(self).__name__} on the exact engine.")
        self.require_same_settings(idata.attrs["settings"])
        with one_thread_pool():
            plan = self._planned(extended(result, stints), options.size, begun=result)
            require_same_tables(result, plan.space)
            return self._result(solved(plan, options), options)

    def build(self, stints: Stints, *, by_stint: bool = False) -> "pm.Model":
        """The PyMC model that `fit(engine="pymc")` samples, to inspect, extend or fit another way.

        `as_result` turns its trace into a result. The stints are one observed variable, whose
        density comes from their statistics. With `by_stint` it has an entry for every stint
        instead. The density is the same, and sampling is far slower.
        """
        from bayesrapm.sampling.custom import mark

        with one_thread_pool():
            model = built(self._planned(stints), self._choices(by_stint))
        mark(model, stints, self)
        return model

    def deviation(self, scale: "Tensor", players: pd.DataFrame) -> "Tensor":
        """Override this to give ratings a new prior about their prior mean.

        It is called inside the PyMC model, and returns one value for each row of `players`
        (player_id, side, season and the biography), whose dim is "deviation". By default that is
        `scale` times the "rating" prior. In the random walk these are the innovations. It is called
        again after sampling, with rows added for the players and the season to come.
        """
        raise NotImplementedError

    def prior(self, name: str) -> "Tensor":
        """Create the variable whose prior is named in `default_priors`. For use in `deviation`."""
        prior = self._all_priors[name]
        if isinstance(prior, Conjugate):
            raise InputError(f"The model creates {name} itself.")
        return prior.create_variable(name)

    @property
    def why_not_exact(self) -> str | None:
        """What makes the model need the PyMC engine, or None if nothing does."""
        if self._likelihood:
            return f"the {self._likelihood.name} likelihood is not conjugate"
        if self._overrides_deviation:
            return f"{type(self).__name__} has a prior of its own, which is not conjugate"
        of_terms = {
            f"{t.name}_{sd}": getattr(t, sd) for t in self.terms for sd in ("sd", "drift_sd")
        }
        for name, prior in (self.priors | of_terms).items():
            if name in CONJUGATE_PRIORS and is_prior(prior) and not normal_prior(self, name):
                return f"the prior on {name} is not conjugate"
            if any(map(is_prior, getattr(prior, "parameters", {}).values())):
                return f"the prior on {name} has priors of its own"
        return None

    @property
    def needs_draws(self) -> bool:
        """Whether even an exact fit is known only through its draws."""
        return False

    def for_stints(self, stints: Stints) -> Self:
        """The model with its box scores dated, or labelled by season, as these stints are."""
        if isinstance(self.box_scores, GameLogs):
            return replace(self, box_scores=self.box_scores.dated_as(stints))
        if self._totals is None:
            return self
        return replace(self, box_scores=aligned(self._totals, stints, "The box scores"))

    def for_refits(self, frozen: xr.DataTree, season: str) -> Self:
        """The model to refit as `season` goes on, given its fit to the games before."""
        return self

    def withholding(self, season: str) -> Self:
        """The model without a season's totals, which cover games that it is to forecast."""
        if self._totals is None:
            return self
        earlier = self._totals.drop(season, level="season", errors="ignore")
        return replace(self, box_scores=earlier if len(earlier) else None)

    @abstractmethod
    def _plan(self, stints: Stints, progressbar: bool) -> Plan: ...

    def _resumed(self, result: Result, stints: Stints) -> Plan:
        """The plan for stints that begin with those of the result."""
        return self._plan(stints, progressbar=False)

    def _planned(
        self, stints: Stints, draws: int = 0, progressbar: bool = False, begun: Result | None = None
    ) -> Plan:
        stints = self._checked(stints, draws)
        model = self.for_stints(stints)
        if self._target.luck and isinstance(model.box_scores, GameLogs):
            stints = with_shooters_percentages(stints, model.box_scores, self._target.luck)
        return model._resumed(begun, stints) if begun else model._plan(stints, progressbar)

    def _checked(self, stints: Stints, draws: int) -> Stints:
        """The stints to fit, if they can be fitted."""
        require_stints(stints)
        if stints.points is None:
            raise InputError("Fitting needs the columns home_points and away_points.")
        if not stints.margin.any():
            raise InputError(
                "Every margin is zero, so there is nothing to estimate. Check the points columns."
            )
        ratings = [(1 + self.offense_defense) * n for n in self._players_by_step(stints)]
        require_coefficients(ratings)
        require_values(sum(ratings), draws, "ratings. Ask for fewer draws")
        warn_if_erasing(getattr(self, "penalty", None), stints)
        return stints

    def _players_by_step(self, stints: Stints) -> list[int]:
        appears = np.zeros((max(len(stints.seasons), 1), len(stints.player_ids)), bool)
        appears[season_index(stints)[:, None, None], stints.lineups] = True
        return appears.sum(1).tolist()

    @property
    def _overrides_deviation(self) -> bool:
        return type(self).deviation is not RAPM.deviation

    def _choices(self, by_stint: bool = False) -> "Choices":
        from bayesrapm.sampling.variables import Choices

        priors = self._all_priors
        if normal_prior(self, "rating") and not self._overrides_deviation:
            priors["rating"] = CONJUGATE_PRIORS["rating"]  # the players' term has it
        deviation = self.deviation if self._overrides_deviation else None
        return Choices(priors, self._likelihood, by_stint, deviation)

    def _result(self, fit: Fit, options: FitOptions) -> xr.DataTree:
        attrs = {"model": type(self).__name__, "settings": self._recorded}
        return to_tree(
            fit, options.chains, attrs | {"engine": options.engine, "random_seed": options.seed}
        )
