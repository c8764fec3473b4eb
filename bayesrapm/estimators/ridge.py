"""RidgeRAPM: one rating for each player, shrunk toward a prior mean."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.design.forward import Forward
from bayesrapm.design.given import given_means
from bayesrapm.design.prior import RidgePrior
from bayesrapm.design.regression import Regression
from bayesrapm.design.rows import Layout
from bayesrapm.design.seasons import last_season
from bayesrapm.design.traits import Traits
from bayesrapm.errors import InputError, require_positive
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.penalties import Penalty, as_sides, findings, validate
from bayesrapm.estimators.run import Run
from bayesrapm.exact.conjugate import Posterior, ridge_posterior
from bayesrapm.exact.penalty import draw_given, maximise_evidence, quadrature
from bayesrapm.results.fit import Dynamics, Fit, Season
from bayesrapm.sampling.priors import Prior, Priors, unconstrained_normal

if TYPE_CHECKING:
    import pymc as pm

_METHODS = ("validation", "evidence", "learn")


@dataclass(frozen=True)
class _Problem:
    """A regression with its prior. The penalty is None if it is to be learned."""

    regression: Regression
    roster: pd.DataFrame
    forward: Forward
    prior: RidgePrior
    penalty: np.ndarray | None
    groups: dict[str, xr.Dataset]


@dataclass(frozen=True)
class _Solution:
    """What an engine found. `variables` are any draws beyond the coefficients and σ."""

    posterior: Posterior | None
    draws: np.ndarray
    sigma: np.ndarray
    variables: xr.Dataset
    findings: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class RidgeRAPM(RAPM):
    """Bayesian ridge regression of stint margins on lineups.

        y ~ N(α + x'β, σ²/w̃)      β ~ N(prior mean, σ²/(nλ))      α flat      p(σ²) ∝ 1/σ²

    Parameters
    ----------
    penalty
        λ, or a pair for offense and defense. Or how to find it: "validation" (chronological, the
        default), "evidence" (the largest marginal likelihood) or "learn" (a prior on it).
    half_life
        When seasons are pooled, a season counts half as much for each `half_life` seasons back.
    window
        Fit only this many of the latest seasons.

    `RAPM` describes the other settings.
    """

    penalty: Penalty | str | None = None
    _: KW_ONLY
    half_life: float | None = None
    window: int | None = None

    default_priors: ClassVar[Priors] = RAPM.default_priors | {
        "penalty": Prior("LogNormal", mu=-3.5, sigma=1.5)
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.penalty, str):
            if self.penalty not in _METHODS:
                raise InputError(
                    f"penalty must be a positive number or one of {', '.join(_METHODS)}; "
                    f"got {self.penalty!r}."
                )
        elif self.penalty is not None:
            as_sides(self.penalty, self.offense_defense)
        if "penalty" in self.priors and self._method != "learn":
            raise InputError(f'A prior on the penalty needs penalty="learn"; got {self.penalty!r}.')
        if self.half_life is not None:
            require_positive("half_life", self.half_life)
        if self.window is not None and not (isinstance(self.window, int) and self.window > 0):
            raise InputError(f"window must be a whole number of seasons; got {self.window!r}.")

    @property
    def needs_draws(self) -> bool:
        return self._method == "learn"

    def for_refits(self, frozen: xr.DataTree, season: str) -> Self:
        """The season in progress is added to the window, and pushes no season out of it."""
        return replace(super().for_refits(frozen, season), window=self.window and self.window + 1)

    def _prepare(self, stints: Stints) -> Stints:
        stints = super()._prepare(stints)
        if (self.window or self.half_life) and not stints.seasons:
            raise InputError("window and half_life count seasons, so they need a season column.")
        return stints.select(season=stints.seasons[-self.window :]) if self.window else stints

    @property
    def _method(self) -> Penalty | str:
        if self.penalty is None:
            return "learn" if "penalty" in self.priors else "validation"
        return self.penalty

    def _players_by_season(self, stints: Stints) -> list[int]:
        return [len(stints.player_ids)]

    def _build(self, stints: Stints, by_stint: bool) -> "pm.Model":
        return self._model(self._problem(stints), by_stint)

    def _fit(self, stints: Stints, run: Run) -> Fit:
        problem = self._problem(stints)
        regression, groups = problem.regression, problem.groups
        if run.engine == "pymc":
            trace = run.sample(self._model(problem, by_stint=False), **self._nuts_defaults)
            solution = _Solution(None, trace.coefficients, trace.sigma, trace.variables, {})
            groups = groups | {"sample_stats": trace.sample_stats}
        else:
            solution = self._solve(problem, run)

        known = solution.posterior, solution.draws, solution.sigma
        label, year = last_season(stints)
        season = Season(label, year, problem.roster, regression.mean_weight, *known)
        penalty = problem.penalty
        if penalty is None:  # the mean prior variance is what an unseen player needs
            penalty = 1 / np.atleast_1d((1 / solution.variables["penalty"]).mean(("chain", "draw")))
        variance = season.noise_variance / (regression.statistics.exposure * penalty)
        if self._overrides_deviation or "rating" in self.priors:
            # That prior's variance is not known, but the players' own deviations follow it.
            variance = problem.prior.mean_square_deviation(solution.draws)
        return Fit(
            stints,
            regression.layout,
            problem.forward,
            Dynamics(variance.tolist()),
            [season],
            solution.variables,
            findings(penalty, regression.possessions, variance) | solution.findings,
            groups,
        )

    def _problem(self, stints: Stints) -> _Problem:
        layout = Layout.of(stints, self.offense_defense, self.covariates or (), self.half_life)
        regression = Regression.of(stints, layout, validate=self._method == "validation")
        roster, year = self._roster(stints), last_season(stints)[1]
        forward = Forward(Traits.learn(self.player_covariates or (), stints, roster), year)
        prior = RidgePrior(
            mean=given_means(stints.players, stints.player_ids, layout.sides),
            relative=np.ones(regression.shape),
            features=forward.entry(stints.players, stints.player_ids, year, {year: roster}),
            terms=regression.terms,
            effect_precision=forward.prior_possessions(len(layout.sides)) / regression.mean_weight,
        )
        penalty, groups = None, {}
        if self._method == "validation":
            penalty, groups["validation"] = validate(regression, prior)
        elif self._method == "evidence":
            penalty = maximise_evidence(prior.deviations(regression.statistics), prior)
        elif not isinstance(self._method, str):
            penalty = as_sides(self._method, self.offense_defense)
        return _Problem(regression, roster, forward, prior, penalty, groups)

    def _model(self, problem: _Problem, by_stint: bool) -> "pm.Model":
        from bayesrapm.sampling.ridge import ridge_model

        layout = problem.regression.layout
        effects, parts = problem.forward.labels(layout.sides), self._parts(layout, by_stint)
        return ridge_model(problem.regression, problem.prior, problem.penalty, effects, parts)

    def _solve(self, problem: _Problem, run: Run) -> _Solution:
        prior, evidence = problem.prior, "log_marginal_likelihood"
        deviations = prior.deviations(problem.regression.statistics)
        if problem.penalty is not None:
            posterior, found = ridge_posterior(deviations, prior, problem.penalty)
            return _Solution(posterior, *run.draw(posterior), xr.Dataset(), {evidence: found})

        if not run.size:
            raise InputError('penalty="learn" has no single closed form, so it needs draws.')
        hyperprior = (self.default_priors | self.priors)["penalty"]
        normal = unconstrained_normal("penalty", hyperprior, "LogNormal")
        nodes, probability, found = quadrature(deviations, prior, *normal)
        penalties = run.rng.choice(nodes, run.size, p=probability)
        penalty = xr.DataArray(
            penalties.reshape(run.chains, run.draws, -1),
            dims=("chain", "draw", "side"),
            coords={"side": list(problem.regression.layout.sides)},
        )
        variables = {
            "penalty": penalty if self.offense_defense else penalty.isel(side=0, drop=True)
        }
        draws = draw_given(deviations, prior, penalties, run.rng)
        return _Solution(None, *draws, xr.Dataset(variables), {evidence: found})
