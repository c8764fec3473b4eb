"""What every model shares: `fit` and `build` on the two engines."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self, cast

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.league import TeamNames
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.draft import normal_prior
from bayesrapm.estimators.exact_engine import solved
from bayesrapm.estimators.options import FitOptions
from bayesrapm.estimators.penalties import warn_if_erasing
from bayesrapm.estimators.plan import Plan
from bayesrapm.estimators.pymc_engine import built, by_nuts
from bayesrapm.estimators.settings import Settings
from bayesrapm.estimators.shared_help import with_shared_parameters
from bayesrapm.estimators.updating import (
    NO_CHANGES,
    BoxScores,
    Update,
    box_score_groups,
    require_same_priors,
)
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.io.by_season import aligned
from bayesrapm.io.game_logs import GameLogs
from bayesrapm.limits import require_coefficients, require_values
from bayesrapm.model.luck import with_shooters_percentages
from bayesrapm.model.priors import CONJUGATE_PRIORS, Conjugate, is_prior
from bayesrapm.model.seasons import season_index
from bayesrapm.model.targets import TARGETS
from bayesrapm.results.fit import Fit
from bayesrapm.results.result import Result
from bayesrapm.results.storage import continue_lineage
from bayesrapm.results.write import to_tree

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.variables import Choices, Tensor


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RAPM(Settings, ABC):
    """The base class of `RidgeRAPM`, `NailRAPM` and `RandomWalkRAPM`.

    A model holds settings and never changes. `fit` gives it stints and returns a result. To write a
    model of your own, subclass one of those three and override `deviation`.

    Parameters
    ----------
    ...
        The settings that every model shares.

    Attributes
    ----------
    default_priors
        The priors that `priors` can replace, by name.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> for model in (br.RidgeRAPM(), br.NailRAPM()):
    ...     print(isinstance(model, br.RAPM), model.fit(stints, draws=0).attrs["model"])
    True RidgeRAPM
    True NailRAPM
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
        """Fit the model to stints.

        Parameters
        ----------
        stints
            The games to learn from, as `read_stints`, `download` or `simulate` gives them.
        engine
            "exact" uses closed forms and makes independent draws. "pymc" samples with NUTS, which
            is slower but accepts any prior or likelihood.
        draws, chains
            How many posterior draws to keep in each chain, and how many chains. With `draws=0` the
            exact engine keeps only the closed form, which answers most questions.
        tune, cores, target_accept
            As in `pm.sample`. The exact engine ignores them.
        random_seed
            The same seed gives the same draws. Without one, a seed is chosen and recorded.
        progressbar
            Whether long work shows its progress.

        Returns
        -------
        DataTree
            The result, as ArviZ InferenceData. Pass it to `ratings`, `predict`, `save` and so on.

        Examples
        --------
        >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
        >>> idata = br.RidgeRAPM().fit(stints, draws=100, random_seed=1)
        >>> idata["posterior"]["rating"].shape == (4, 100, len(stints.player_ids))
        True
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
        teams: TeamNames = None,
        draws: int | None = None,
        chains: int = 4,
        random_seed: int | None = None,
    ) -> xr.DataTree:
        """Bring a result up to date, as if all the games, as they now stand, were fitted at once.

        New games are added, and a game that the result has is replaced if it has changed. Games are
        known by their ids, dates, teams and stints together, so ids may differ or start again.

        Parameters
        ----------
        idata
            A result of the exact engine, from a model with the same settings as this one. This
            model's box scores are merged with the result's, so the new games' are enough.
        stints
            Last night's games, the whole season again, or anything between. Their players table and
            final scores correct the result's. They get the result's filters and weights.
        teams
            A dict from these stints' names for teams to the result's, for any not recognised.
        draws, chains, random_seed
            As for `fit`. By default there are 1,000 draws a chain if the result has any.

        Returns
        -------
        DataTree
            A new result, whose attribute `changes` says what was added and corrected.

        Examples
        --------
        >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
        >>> earlier, later = stints.split(test=0.2)
        >>> model = br.RidgeRAPM(penalty=0.3)
        >>> updated = model.update(model.fit(earlier), later)
        >>> difference = br.ratings(updated)["mean"] - br.ratings(model.fit(stints))["mean"]
        >>> print(difference.abs().max() < 1e-6)
        True
        """
        result = Result(idata)
        count = 1000 * result.has_draws if draws is None else draws
        options = FitOptions.of("exact", count, chains, random_seed, progressbar=False)
        if (idata.attrs["model"], idata.attrs["engine"]) != (type(self).__name__, "exact"):
            raise InputError(f"update needs a result of {type(self).__name__} on the exact engine.")
        self.require_same_settings(idata.attrs["settings"])
        update = Update.of(result, stints, cast(BoxScores, self.box_scores), teams)
        model, begun = (
            replace(self, box_scores=update.box_scores),
            result if update.can_resume else None,
        )
        has_priors = any(self.settings.get(name) for name in ("prior_mean", "prior_variance"))
        if update.changes == NO_CHANGES and draws is None and not has_priors:
            updated = result.idata.copy()
        else:
            with one_thread_pool():
                plan = model._planned(update.revision.stints, options.size, begun=begun)
                require_same_priors(result, plan.space.model)
                updated = model._result(solved(plan, options), options)
        updated.attrs = updated.attrs | {"changes": update.changes}
        continue_lineage(idata, updated)
        return updated

    def build(self, stints: Stints, *, by_stint: bool = False) -> "pm.Model":
        """Build the PyMC model that `fit(engine="pymc")` would sample.

        You can inspect it, extend it or fit it another way. `as_result` turns its trace into a
        result.

        Parameters
        ----------
        stints
            The games to learn from.
        by_stint
            Whether the observed variable has an entry for every stint. By default it works from
            sums over the stints, which gives the same density and samples far faster.

        Returns
        -------
        pm.Model
            It has `rating`, `sigma` and each other term as variables of those names.

        Examples
        --------
        >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
        >>> built = br.RidgeRAPM(penalty=0.3).build(stints)
        >>> {"rating", "sigma", "home_advantage"} <= set(built.named_vars)
        True
        """
        from bayesrapm.sampling.custom import mark

        with one_thread_pool():
            model = built(self._planned(stints), self._choices(by_stint))
        mark(model, stints, self)
        return model

    def deviation(self, scale: "Tensor", players: pd.DataFrame) -> "Tensor":
        """Override this in a subclass to choose how ratings spread about their prior mean.

        It is called inside the PyMC model, so the subclass needs `engine="pymc"`. After sampling it
        is called again, with rows added for next season and for players who have yet to play.

        Parameters
        ----------
        scale
            The sd that the usual normal prior would have.
        players
            A row for each value to return, with player_id, side, season and the columns of the
            players table. In the random walk, a row after a player's first is a season's change.

        Returns
        -------
        TensorVariable
            A rating less its prior mean, for each row of `players`. That dim is "deviation".

        Examples
        --------
        >>> import pymc as pm
        >>> class HeavyTails(br.RidgeRAPM):
        ...     def deviation(self, scale, players):
        ...         return scale * pm.StudentT("tails_raw", nu=4, dims="deviation")
        >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
        >>> "tails_raw" in HeavyTails(penalty=0.3).build(stints).named_vars
        True
        """
        raise NotImplementedError

    def prior(self, name: str) -> "Tensor":
        """Inside `deviation`, create a variable whose prior users can replace with `priors=`.

        Parameters
        ----------
        name
            A name that your subclass has added to `default_priors`.

        Returns
        -------
        TensorVariable
            A variable of the PyMC model, with that name and that prior.

        Examples
        --------
        >>> import pymc as pm
        >>> class DraftSpread(br.RidgeRAPM):
        ...     default_priors = br.RidgeRAPM.default_priors | {"ratio": br.Prior("LogNormal")}
        ...
        ...     def deviation(self, scale, players):
        ...         drafted = players["draft_pick"].notna().to_numpy(float)
        ...         spread = scale * self.prior("ratio") ** drafted
        ...         return spread * pm.Normal("z_raw", dims="deviation")
        >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
        >>> "ratio" in DraftSpread(penalty=0.3).build(stints).named_vars
        True
        """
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
        """The plan for stints whose seasons before the result's latest are as it has them."""
        return self._plan(stints, progressbar=False)

    def _planned(
        self, stints: Stints, draws: int = 0, progressbar: bool = False, begun: Result | None = None
    ) -> Plan:
        stints = self._checked(stints, draws)
        model = self.for_stints(stints)
        if self._target.luck and isinstance(model.box_scores, GameLogs):
            stints = with_shooters_percentages(stints, model.box_scores, self._target.luck)
        plan = model._resumed(begun, stints) if begun else model._plan(stints, progressbar)
        kept = box_score_groups(cast(BoxScores, model.box_scores), stints)
        return replace(plan, groups={**plan.groups, **kept})

    def _checked(self, stints: Stints, draws: int) -> Stints:
        """The stints to fit, if they can be fitted."""
        require_stints(stints)
        if stints.points is None:
            raise InputError("Fitting needs the columns home_points and away_points.")
        if stints.margin_only and (self.offense_defense or self._target != TARGETS["points"]):
            raise InputError(
                "These stints have only margins, which give net ratings of points. Offense and "
                "defense, or another target, needs the columns home_points and away_points."
            )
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
