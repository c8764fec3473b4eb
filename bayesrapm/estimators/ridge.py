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
from bayesrapm.exact.conjugate import ridge_posterior
from bayesrapm.exact.penalty import maximise_evidence, quadrature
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

    def season(self, *coefficients: object) -> Season:
        label, year = last_season(self.regression.stints)
        return Season(label, year, self.roster, self.regression.mean_weight, *coefficients)  # type: ignore[arg-type]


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
        regression, prior = problem.regression, problem.prior
        fit = Fit(
            stints, regression.layout, problem.forward, Dynamics([]), [], groups=problem.groups
        )
        if run.engine == "pymc":
            trace = run.sample(self._model(problem, by_stint=False))
            fit = replace(
                fit,
                seasons=[problem.season(None, trace.coefficients, trace.sigma)],
                variables=trace.variables,
                groups=problem.groups | {"sample_stats": trace.sample_stats},
            )
        elif problem.penalty is None:
            fit = self._integrate(fit, problem, run)
        else:
            deviations = prior.deviations(regression.statistics)
            posterior, evidence = ridge_posterior(deviations, prior, problem.penalty)
            season = problem.season(posterior, *run.draw(posterior))
            fit = replace(fit, seasons=[season], findings={"log_marginal_likelihood": evidence})
        return self._with_prior_spread(fit, problem)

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

    def _integrate(self, fit: Fit, problem: _Problem, run: Run) -> Fit:
        """A learned penalty: draw it from its quadrature, and then the rest given it."""
        if not run.size:
            raise InputError('penalty="learn" has no single closed form, so it needs draws.')
        hyperprior = (self.default_priors | self.priors)["penalty"]
        deviations = problem.prior.deviations(problem.regression.statistics)
        nodes, probability, evidence = quadrature(
            deviations, problem.prior, *unconstrained_normal("penalty", hyperprior, "LogNormal")
        )
        node = run.rng.choice(len(nodes), run.size, p=probability)
        draws, sigma = np.empty((run.size, len(deviations.moment))), np.empty(run.size)
        for number in np.unique(node):
            posterior, _ = ridge_posterior(deviations, problem.prior, nodes[number])
            sigma[node == number] = posterior.draw_sigma(np.sum(node == number), run.rng)
            draws[node == number] = posterior.draw(sigma[node == number], run.rng)
        penalty = xr.DataArray(
            nodes[node].reshape(run.chains, run.draws, -1),
            dims=("chain", "draw", "side"),
            coords={"side": list(fit.layout.sides)},
        )
        return replace(
            fit,
            seasons=[problem.season(None, draws, sigma)],
            variables=xr.Dataset(
                {"penalty": penalty if self.offense_defense else penalty.isel(side=0, drop=True)}
            ),
            findings={"log_marginal_likelihood": evidence},
        )

    def _with_prior_spread(self, fit: Fit, problem: _Problem) -> Fit:
        """Record the penalty, and the prior variance that an unseen player will be given."""
        (season,), regression, penalty = fit.seasons, problem.regression, problem.penalty
        if penalty is None:
            penalty = 1 / np.atleast_1d((1 / fit.variables["penalty"]).mean(("chain", "draw")))
        variance = season.noise_variance / (regression.statistics.exposure * penalty)
        if self._overrides_deviation or "rating" in self.priors:
            # That prior's variance is not known, but the players' own deviations follow it.
            prior, players = problem.prior, problem.prior.mean.size
            effects = season.draws[:, len(prior.loadings) :]
            deviation = (
                season.draws[:, :players]
                - prior.mean.ravel()
                - effects @ prior.loadings[:players].T
            )
            variance = np.mean(deviation**2, axis=0).reshape(regression.shape).mean(1)
        found = findings(penalty, regression.possessions, variance)
        return replace(
            fit, dynamics=Dynamics(variance.tolist()), findings={**fit.findings, **found}
        )
