"""What every model shares: its settings, and `fit`, `update` and `build`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.league import TeamNames
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError, require_choice, require_positive
from bayesrapm.estimators.engines import Engine, build_model, fit_by_nuts, fit_exact, fit_options
from bayesrapm.estimators.settings import (
    TABLES,
    GivenValues,
    check_list,
    check_terms,
    warn_if_erasing,
    with_shared_parameters,
)
from bayesrapm.estimators.updating import (
    NO_CHANGES,
    BoxScores,
    Update,
    box_score_groups,
    require_same_priors,
)
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.io.by_season import align_to_stints
from bayesrapm.io.game_logs import GameLogs, read_box_scores
from bayesrapm.io.tables import Source
from bayesrapm.limits import require_coefficients, require_values
from bayesrapm.model.forward import facets_of
from bayesrapm.model.priors import (
    CONJUGATE_PRIORS,
    Conjugate,
    Prior,
    Priors,
    Scale,
    is_prior,
    merge_priors,
    normal_prior,
)
from bayesrapm.model.seasons import season_index
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.targets import TARGETS, Target, with_shooters_percentages
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.context import Covariate
from bayesrapm.results.format_2 import read_result, upgrade_format, write_result
from bayesrapm.results.result import Result
from bayesrapm.results.storage import continue_lineage
from bayesrapm.results.training import row_choices
from bayesrapm.sampling.likelihoods import LIKELIHOODS, Likelihood

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.graphs import Tensor
    from bayesrapm.sampling.variables import SamplerSpec


@with_shared_parameters
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RAPM(ABC):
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

    offense_defense: bool = False
    terms: Sequence[Term] = ()
    target: str | Target = "points"
    covariates: Sequence[str | Covariate] | None = None
    player_covariates: Sequence[str] | None = None
    entry_sd_by: Sequence[str] = ()
    box_scores: Source | GameLogs | None = None
    prior_mean: GivenValues | None = None
    priors: Priors = field(default_factory=dict)
    scales: Mapping[str, float] = field(default_factory=dict)
    likelihood: str | Likelihood = "normal"

    default_priors: ClassVar[Priors] = CONJUGATE_PRIORS | {
        **LIKELIHOODS["student_t"].priors,
        "entry_ratio": Prior("LogNormal", mu=0, sigma=0.3),
    }

    def __post_init__(self) -> None:
        settings = vars(self)  # the class is frozen, and these only tidy what was given
        for name, value in settings.items():  # such as a result's own findings
            if isinstance(value, np.ndarray | np.generic):
                settings[name] = value.tolist()
        require_choice("offense_defense", self.offense_defense, (False, True))
        if not isinstance(self.likelihood, Likelihood):
            require_choice("likelihood", self.likelihood, ("normal", *LIKELIHOODS))
        if not isinstance(self.target, Target):
            require_choice("target", self.target, list(TARGETS))
        if self._likelihood and self._likelihood.counts and not self.offense_defense:
            raise InputError(
                f"The {self._likelihood.name} likelihood is of each side's count, so it needs "
                "offense_defense=True."
            )
        for key, value in self.scales.items():
            require_positive(f"The scale {key}", value, or_zero=True)
        settings["terms"] = check_terms(self.terms, self._all_priors)
        for name in ("covariates", "player_covariates", "entry_sd_by", "drift_sd_by"):
            if settings.get(name) is not None:
                settings[name] = check_list(name, settings[name])
        if self.box_scores is not None:
            settings["box_scores"] = read_box_scores(self.box_scores)

    def __repr__(self) -> str:
        defaults = self._defaults
        changed = [f"{k}={v!r}" for k, v in self.settings.items() if v != defaults[k]]
        return f"{type(self).__name__}({', '.join(changed)})"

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
        options = fit_options(engine, draws, chains, random_seed, progressbar, **nuts)
        if engine == "pymc":
            solve = partial(fit_by_nuts, options, self._sampler_spec())
        elif why := self.why_not_exact:
            raise InputError(f'The exact engine cannot fit this model: {why}. Use engine="pymc".')
        else:
            solve = partial(fit_exact, options)
        return write_result(self._run(stints, solve, options.size, progressbar))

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
        result = read_result(idata)
        count = (1000 if result.has_draws else 0) if draws is None else draws
        options = fit_options("exact", count, chains, random_seed, progressbar=False)
        if (idata.attrs["model"], idata.attrs["engine"]) != (type(self).__name__, "exact"):
            raise InputError(f"update needs a result of {type(self).__name__} on the exact engine.")
        self.require_same_settings(idata.attrs["settings"])
        box_scores = cast(BoxScores, self.box_scores)
        update = Update.of(result, row_choices(idata), stints, box_scores, teams)
        has_priors = any(self.settings.get(name) for name in ("prior_mean", "prior_variance"))
        if update.changes == NO_CHANGES and draws is None and not has_priors:
            updated = upgrade_format(idata).copy()
        else:
            model, solve = replace(self, box_scores=update.box_scores), partial(fit_exact, options)
            begun = result if update.can_resume else None
            refit = model._run(update.revision.stints, solve, options.size, begun=begun)
            require_same_priors(result, refit.model)
            updated = write_result(refit)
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
            model = build_model(self.state_space(stints), self._sampler_spec(by_stint))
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
        sds = {f"{t.name}_{sd}": getattr(t, sd) for t in self.terms for sd in ("sd", "drift_sd")}
        for name, prior in (self.priors | sds).items():
            if name in CONJUGATE_PRIORS and is_prior(prior) and not normal_prior(self.priors, name):
                return f"the prior on {name} is not conjugate"
            if any(map(is_prior, getattr(prior, "parameters", {}).values())):
                return f"the prior on {name} has priors of its own"
        return None

    @property
    def needs_draws(self) -> bool:
        """Whether even an exact fit is known only through its draws."""
        return False

    @property
    def can_replay_days(self) -> bool:
        """Whether refits during a season keep their scales, so that one pass can replace them."""
        return False

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, with any table reduced to its size."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        tables = TABLES & set(values)
        return values | {n: f"<{len(values[n])} rows>" for n in tables if values[n] is not None}

    def require_same_settings(self, recorded: str) -> None:
        """Refuse other settings. One that an earlier release did not record had its default."""
        theirs = json.loads(json.dumps(self._defaults, default=repr)) | json.loads(recorded)
        for name, value in json.loads(json.dumps(self.settings, default=repr)).items():
            if name not in TABLES and theirs[name] != value:
                raise InputError(
                    f"The result was fitted with {name}={theirs[name]!r}, unlike this model."
                )

    def for_stints(self, stints: Stints) -> Self:
        """The model with its box scores dated, or labelled by season, as these stints are."""
        if isinstance(self.box_scores, GameLogs):
            return replace(self, box_scores=self.box_scores.align_to_stints(stints))
        if self._totals is None:
            return self
        return replace(self, box_scores=align_to_stints(self._totals, stints, "The box scores"))

    def for_refits(self, frozen: xr.DataTree, season: str) -> Self:
        """The model to refit as `season` goes on, given its fit to the games before."""
        return self

    def withhold_totals(self, season: str) -> Self:
        """The model without a season's totals, which cover games that it is to forecast."""
        if self._totals is None:
            return self
        earlier = self._totals.drop(season, level="season", errors="ignore")
        return replace(self, box_scores=earlier if len(earlier) else None)

    def state_space(self, stints: Stints) -> StateSpace:
        """The model laid out over these stints, as an engine would be given it."""
        model, stints = self._prepare(stints, draws=0)
        return model._lay_out(stints)

    def _run(
        self,
        stints: Stints,
        solve: Engine,
        draws: int = 0,
        progressbar: bool = False,
        begun: Result | None = None,
    ) -> Result:
        """Run a whole fit. `begun` is a result whose earlier seasons had the same stints."""
        with one_thread_pool():
            model, stints = self._prepare(stints, draws)
            result = model._fit(stints, solve, progressbar, begun)
        attrs = {"model": type(self).__name__, "settings": json.dumps(self.settings, default=repr)}
        kept = box_score_groups(cast(BoxScores, model.box_scores), stints)
        return replace(result, attrs=attrs | dict(result.attrs)).with_groups(kept)

    # What each preset supplies.

    @abstractmethod
    def _scales(self, unit: float) -> list[Scale]:
        """The preset's own scales, where `unit` of the target is worth one point."""

    @abstractmethod
    def _lay_out(self, stints: Stints) -> StateSpace: ...

    def _fit(
        self, stints: Stints, solve: Engine, progressbar: bool, begun: Result | None
    ) -> Result:
        return solve(self._lay_out(stints), stints, ())

    def _prepare(self, stints: Stints, draws: int) -> tuple[Self, Stints]:
        """Check the stints, align the box scores to them, and add any shooters' percentages."""
        stints = self._check_stints(stints, draws)
        model = self.for_stints(stints)
        if self._target.luck and isinstance(model.box_scores, GameLogs):
            stints = with_shooters_percentages(stints, model.box_scores, self._target.luck)
        return model, stints

    def _check_stints(self, stints: Stints, draws: int) -> Stints:
        """Refuse stints that cannot be fitted, and return those to fit."""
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

    def _sampler_spec(self, by_stint: bool = False) -> "SamplerSpec":
        from bayesrapm.sampling.variables import SamplerSpec

        priors, deviation = self._all_priors, self.deviation if self._overrides_deviation else None
        if normal_prior(self.priors, "rating") and not deviation:
            priors["rating"] = CONJUGATE_PRIORS["rating"]  # the players' term has it
        return SamplerSpec(priors, self._likelihood, by_stint, deviation, not self.why_not_exact)

    @property
    def _defaults(self) -> dict[str, Any]:
        return {each.name: {} if each.default is MISSING else each.default for each in fields(self)}

    @property
    def _facets(self) -> tuple[str, ...]:
        return facets_of(self.offense_defense)

    @property
    def _totals(self) -> pd.DataFrame | None:
        """The box scores, if they are season totals."""
        return self.box_scores if isinstance(self.box_scores, pd.DataFrame) else None

    @property
    def _target(self) -> Target:
        return self.target if isinstance(self.target, Target) else TARGETS[self.target]

    @property
    def _likelihood(self) -> Likelihood | None:
        if isinstance(self.likelihood, Likelihood):
            return self.likelihood
        return LIKELIHOODS.get(self.likelihood)

    @property
    def _all_priors(self) -> Priors:
        own = self.likelihood.priors if isinstance(self.likelihood, Likelihood) else {}
        return merge_priors({**self.default_priors, **own}, self.priors)
