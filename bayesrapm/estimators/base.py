"""What every model shares: its settings, and `fit` and `build` on the two engines."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.design.box_scores import read_box_scores, with_rates
from bayesrapm.design.covariates import Covariate, season_index
from bayesrapm.design.given import GivenValues, with_given_means
from bayesrapm.design.roster import roster
from bayesrapm.design.rows import Layout
from bayesrapm.design.seasons import require_shared_labels
from bayesrapm.errors import InputError, require_choice
from bayesrapm.estimators.run import Run
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.io.tables import Source
from bayesrapm.limits import require_coefficients, require_values
from bayesrapm.results.fit import Fit
from bayesrapm.results.write import to_tree
from bayesrapm.sampling.priors import CONJUGATE_PRIORS, Conjugate, Prior, Priors, merge_priors

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.variables import Parts, Tensor

TABLES = {"box_scores", "prior_mean", "prior_variance"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RAPM(ABC):
    """The settings that every model takes.

    Parameters
    ----------
    offense_defense
        Rate offense and defense apart. `rating` is then their sum.
    covariates
        Stint covariates, by name or as `Covariate`.
    player_covariates
        What informs a player's prior mean: "age", "draft", "playing_time", or numeric columns of
        the players table. Their effects are learned from the stints.
    box_scores
        A file or frame of totals by season and player_id, whose rates join the player covariates.
    prior_mean
        Your own prior means by player_id, for each player's first season. For offense and defense,
        give a frame with those two columns, or each side gets half.
    priors
        Replacements for `default_priors`, by name.
    likelihood
        "normal", or "student_t" on the PyMC engine.
    """

    offense_defense: bool = False
    covariates: Sequence[str | Covariate] | None = None
    player_covariates: Sequence[str] | None = None
    box_scores: Source | None = None
    prior_mean: GivenValues | None = None
    priors: Priors = field(default_factory=dict)
    likelihood: str = "normal"

    default_priors: ClassVar[Priors] = CONJUGATE_PRIORS | {"nu": Prior("Gamma", alpha=2, beta=0.1)}

    def __post_init__(self) -> None:
        require_choice("likelihood", self.likelihood, ("normal", "student_t"))
        merge_priors(self.default_priors, self.priors)
        for name in ("covariates", "player_covariates"):
            if (terms := getattr(self, name)) is not None:
                terms = (terms,) if isinstance(terms, str | Covariate) else tuple(terms)
                if len({getattr(term, "name", term) for term in terms}) < len(terms):
                    raise InputError(f"{name} must not repeat; got {list(terms)}.")
                object.__setattr__(self, name, terms)
        if self.box_scores is not None:
            object.__setattr__(self, "box_scores", read_box_scores(self.box_scores))

    def __repr__(self) -> str:
        defaults: dict[str, Any] = {each.name: each.default for each in fields(self)} | {
            "priors": {}
        }
        changed = [f"{k}={v!r}" for k, v in self.settings.items() if v != defaults[k]]
        return f"{type(self).__name__}({', '.join(changed)})"

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, with any table reduced to its size."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        tables = TABLES & set(values)
        return values | {n: f"<{len(values[n])} rows>" for n in tables if values[n] is not None}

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
        random_seed: int | None = None,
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
        run = Run.of(engine, draws, chains, random_seed, progressbar, **nuts)
        if engine == "exact" and (reason := self.why_not_exact):
            raise InputError(
                f'The exact engine cannot fit this model: {reason}. Use engine="pymc".'
            )
        stints = self._prepare(stints)
        self._require_room(stints, run.size)
        with one_thread_pool():
            return self._result(self._fit(stints, run), run)

    def build(self, stints: Stints, *, by_stint: bool = False) -> "pm.Model":
        """The PyMC model that `fit(engine="pymc")` samples, to inspect or extend.

        With `by_stint` the likelihood is an observed variable with an entry for every stint. The
        density is the same, and sampling is far slower.
        """
        stints = self._prepare(stints)
        self._require_room(stints, 0)
        with one_thread_pool():
            return self._build(stints, by_stint)

    def deviation(self, scale: "Tensor", players: pd.DataFrame) -> "Tensor":
        """Override this to give ratings a new prior about their prior mean.

        It is called inside the PyMC model, and returns one value for each row of `players`
        (player_id, side, season and the biography), whose dim is "deviation". By default that is
        `scale` times the "rating" prior. In the random walk these are the innovations.
        """
        raise NotImplementedError

    def prior(self, name: str) -> "Tensor":
        """Create the variable whose prior is named in `default_priors`. For use in `deviation`."""
        prior = merge_priors(self.default_priors, self.priors)[name]
        if isinstance(prior, Conjugate):
            raise InputError(f"The model creates {name} itself.")
        return prior.create_variable(name)

    @property
    def why_not_exact(self) -> str | None:
        """What makes the model need the PyMC engine, or None if nothing does."""
        if self.likelihood != "normal":
            return f"the {self.likelihood} likelihood is not conjugate"
        if self._overrides_deviation:
            return f"{type(self).__name__} has a prior of its own, which is not conjugate"
        for name, prior in self.priors.items():
            if name in CONJUGATE_PRIORS and not isinstance(prior, Conjugate):
                return f"the prior on {name} is not conjugate"
        return None

    @property
    def needs_draws(self) -> bool:
        """Whether even an exact fit is known only through its draws."""
        return False

    def for_refits(self, frozen: xr.DataTree, season: str) -> Self:
        """The model to refit as `season` goes on, given its fit to the seasons before."""
        if not isinstance(self.box_scores, pd.DataFrame):
            return self
        earlier = self.box_scores.drop(season, level="season", errors="ignore")
        return replace(self, box_scores=earlier)

    @abstractmethod
    def _fit(self, stints: Stints, run: Run) -> Fit: ...

    @abstractmethod
    def _build(self, stints: Stints, by_stint: bool) -> "pm.Model": ...

    @property
    def _nuts_defaults(self) -> dict[str, float]:
        """A prior of another shape can have funnels and corners, which need shorter steps."""
        reshaped = self._overrides_deviation or "rating" in self.priors
        return {"target_accept": 0.95} if reshaped else {}

    @property
    def _recorded(self) -> str:
        return json.dumps(self.settings, default=repr)

    @property
    def _overrides_deviation(self) -> bool:
        return type(self).deviation is not RAPM.deviation

    def _prepare(self, stints: Stints) -> Stints:
        require_stints(stints)
        if stints.points is None:
            raise InputError("Fitting needs the columns home_points and away_points.")
        if not stints.margin.any():
            raise InputError(
                "Every margin is zero, so there is nothing to estimate. Check the points columns."
            )
        if isinstance(self.box_scores, pd.DataFrame):
            require_shared_labels("The box scores", self.box_scores.index.unique("season"), stints)
        if self.prior_mean is None:
            return stints
        return with_given_means(stints, self.prior_mean, Layout(self.offense_defense).sides)

    def _players_by_season(self, stints: Stints) -> list[int]:
        appears = np.zeros((max(len(stints.seasons), 1), len(stints.player_ids)), bool)
        appears[season_index(stints)[:, None, None], stints.lineups] = True
        return appears.sum(1).tolist()

    def _require_room(self, stints: Stints, draws: int) -> None:
        ratings = [(1 + self.offense_defense) * n for n in self._players_by_season(stints)]
        require_coefficients(ratings)
        require_values(sum(ratings), draws, "ratings. Ask for fewer draws")

    def _roster(self, stints: Stints) -> pd.DataFrame:
        if isinstance(self.box_scores, pd.DataFrame):
            return with_rates(roster(stints), self.box_scores, stints)
        return roster(stints)

    def _parts(self, layout: Layout, by_stint: bool) -> "Parts":
        from bayesrapm.sampling.variables import Parts

        priors = merge_priors(self.default_priors, self.priors)
        deviation = self.deviation if self._overrides_deviation else None
        return Parts(layout, priors, self.likelihood, by_stint, deviation)

    def _result(self, fit: Fit, run: Run) -> xr.DataTree:
        attrs: Mapping[str, Any] = {
            "model": type(self).__name__,
            "settings": self._recorded,
            "engine": run.engine,
            "random_seed": run.seed,
        }
        return to_tree(fit, run.chains, attrs)
