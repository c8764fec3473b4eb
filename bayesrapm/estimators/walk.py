"""RandomWalkRAPM: one joint model of every player in every season."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.design.covariates import available
from bayesrapm.design.forward import Forward
from bayesrapm.design.rows import Layout
from bayesrapm.design.scales import Scales
from bayesrapm.design.seasons import last_season
from bayesrapm.design.state import STAGE_SCALES, StateSpace, state_space
from bayesrapm.errors import LEAST_PERSISTENCE, InputError, require_persistence, require_positive
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.history import History
from bayesrapm.estimators.penalties import Penalty, as_sides, by_side
from bayesrapm.estimators.run import Run
from bayesrapm.exact.conjugate import Posterior, expected_noise
from bayesrapm.exact.kalman import Pass, draw_careers, run_filter, season_posteriors
from bayesrapm.exact.scales import most_probable
from bayesrapm.progress import progress
from bayesrapm.results.fit import Dynamics, Fit, Season
from bayesrapm.sampling.priors import Prior, Priors, unconstrained_normal

if TYPE_CHECKING:
    import pymc as pm

_SMALL_LEAGUE = 30_000  # stints


@dataclass(frozen=True)
class _Problem:
    stints: Stints
    history: History
    layout: Layout
    forward: Forward
    space: StateSpace
    scales: Scales


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RandomWalkRAPM(RAPM):
    """A Gaussian state model of careers.

        β_first ~ N(e'γ, τ²)        β_next = φ β + d'δ + N(0, q)

    By default it uses every ready-made stint and player covariate that the data allow, and learns
    its scales. Pass `covariates=()`, `player_covariates=()` and `persistence=1` for the pure walk.

    Parameters
    ----------
    entry_sd, drift_sd
        τ and √q, in points per 100 possessions; None to learn them. For offense and defense, give
        a pair, or each side gets half the variance.
    persistence
        φ, or None to learn it.
    penalty
        τ stated as ridge's λ, in place of `entry_sd`: τ² = σ²/(nλ).
    home_drift_sd
        The sd of the change in home advantage from one season to the next.

    `RAPM` describes the other settings.
    """

    entry_sd: Penalty | None = None
    drift_sd: Penalty | None = None
    persistence: float | None = None
    penalty: Penalty | None = None
    home_drift_sd: float = 0.25

    default_priors: ClassVar[Priors] = RAPM.default_priors | {
        "entry_sd": Prior("LogNormal", mu=0.9, sigma=0.7),
        "drift_sd": Prior("LogNormal", mu=0.0, sigma=0.7),
        "persistence": Prior("LogitNormal", mu=2.2, sigma=1.0),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("home_drift_sd", self.home_drift_sd, or_zero=True)
        require_persistence(self.persistence)
        for name in STAGE_SCALES:
            self._fixed_sd(name)  # refuses a bad one now
        if self.penalty is not None:
            as_sides(self.penalty, self.offense_defense)
            if self.entry_sd is not None:
                raise InputError("penalty and entry_sd set the same scale; give one of them.")
        for name in (*STAGE_SCALES, "persistence"):
            if name in self.priors and getattr(self, name) is not None:
                raise InputError(f"{name} is both fixed and given a prior; choose one.")

    def for_refits(self, frozen: xr.DataTree, season: str) -> Self:
        """The scales stay as the earlier seasons left them."""
        names = [name for name in (*STAGE_SCALES, "persistence") if name in frozen.attrs]
        scales = {name: np.asarray(frozen.attrs[name]).tolist() for name in names}
        if "persistence" in scales:
            scales["persistence"] = max(scales["persistence"], LEAST_PERSISTENCE)
        priors = {name: prior for name, prior in self.priors.items() if name not in scales}
        return replace(super().for_refits(frozen, season), penalty=None, priors=priors, **scales)

    def _fixed_sd(self, name: str) -> np.ndarray:
        sides, given = 1 + self.offense_defense, getattr(self, name)
        if given is None:
            return np.full(sides, np.nan)
        values = np.atleast_1d(given).tolist()
        if len(values) not in (1, sides):
            raise InputError(
                f"{name} must be one number, or two with offense_defense=True; got {given}."
            )
        for value in values:
            require_positive(name, value, or_zero=name == "drift_sd")
        return np.broadcast_to(values, sides) * np.sqrt(len(values) / sides)

    def _problem(self, stints: Stints) -> _Problem:
        history = History.of(stints, self._roster)
        covariates = available(stints) if self.covariates is None else self.covariates
        layout = Layout.of(stints, self.offense_defense, covariates)
        forward = history.forward(self.player_covariates)
        space = state_space(
            stints, history.seasons, history.rosters, layout, forward, self.home_drift_sd
        )
        sd = np.array([self._fixed_sd(name) for name in STAGE_SCALES])
        if self.penalty is not None:
            sd[0] = space.noise / np.sqrt(
                len(stints) * as_sides(self.penalty, self.offense_defense)
            )
        scales = Scales(sd, np.nan if self.persistence is None else self.persistence)
        return _Problem(stints, history, layout, forward, space, scales)

    def _build(self, stints: Stints, by_stint: bool) -> "pm.Model":
        return self._model(self._problem(stints), by_stint)

    def _model(self, problem: _Problem, by_stint: bool) -> "pm.Model":
        from bayesrapm.sampling.walk import walk_model

        return walk_model(
            problem.stints,
            problem.history.seasons,
            problem.space,
            problem.scales,
            _most_probable(problem, RandomWalkRAPM.default_priors, progressbar=False),
            problem.forward.labels(problem.layout.sides),
            self._parts(problem.layout, by_stint),
        )

    def _fit(self, stints: Stints, run: Run) -> Fit:
        problem = self._problem(stints)
        return self._solve(problem, run) if run.engine == "exact" else self._sample(problem, run)

    def _solve(self, problem: _Problem, run: Run) -> Fit:
        scales = _most_probable(problem, self.default_priors | self.priors, run.progressbar)
        filtered = run_filter(problem.space, scales.variances(problem.space), scales.persistence)
        posteriors = season_posteriors(filtered)
        sigma = posteriors[-1].draw_sigma(run.size, run.rng)
        draws = draw_careers(filtered, sigma, run.rng)
        fit = _assemble(problem, scales, filtered, list(zip(posteriors, draws, strict=True)), sigma)
        return replace(
            fit, findings={**fit.findings, "log_marginal_likelihood": filtered.log_evidence}
        )

    def _sample(self, problem: _Problem, run: Run) -> Fit:
        # A small league leaves the scales loose, and their tails need shorter steps.
        target_accept = 0.98 if len(problem.stints) < _SMALL_LEAGUE else 0.9
        trace = run.sample(self._model(problem, by_stint=False), target_accept=target_accept)
        space = problem.space
        means = problem.scales.named | {
            name: np.atleast_1d(trace.variables[name].mean(("chain", "draw")))
            for name in problem.scales.named
            if name in trace.variables
        }
        scales, filtered = Scales.of(np.concatenate(list(means.values()))), None
        if not self.why_not_exact:
            filtered = run_filter(space, scales.variances(space), scales.persistence)
        widths = [step.observed for step in space.steps if step.statistics]
        draws = np.split(trace.coefficients, np.cumsum(widths)[:-1], axis=1)
        fit = _assemble(problem, scales, filtered, [(None, each) for each in draws], trace.sigma)
        return replace(fit, variables=trace.variables, groups={"sample_stats": trace.sample_stats})


def _most_probable(problem: _Problem, priors: Priors, progressbar: bool) -> Scales:
    families = dict.fromkeys(STAGE_SCALES, "LogNormal") | {"persistence": "LogitNormal"}
    normals = {name: unconstrained_normal(name, priors[name], f) for name, f in families.items()}
    with progress(None, "Learning the scales", progressbar, unit=" passes") as bar:
        return most_probable(problem.space, problem.scales, normals, bar.update)


def _assemble(
    problem: _Problem,
    scales: Scales,
    filtered: Pass | None,
    coefficients: list[tuple[Posterior | None, np.ndarray]],
    sigma: np.ndarray,
) -> Fit:
    history, space = problem.history, problem.space
    mean_weight = problem.layout.mean_weight(problem.stints)
    rosters = _with_filtered(problem, filtered) if filtered else history.rosters
    seasons = [
        Season(last_season(stints)[0], year, rosters[year], mean_weight, *known, sigma)
        for (year, stints), known in zip(history.seasons.items(), coefficients, strict=True)
    ]
    entry, drift = scales.variances(space).reshape(scales.sd.shape) * seasons[-1].noise_variance
    home_drift = space.home_drift * seasons[-1].noise_variance
    dynamics = Dynamics(entry.tolist(), drift.tolist(), scales.persistence, home_drift)
    found = {name: by_side(values) for name, values in scales.named.items()}
    return Fit(problem.stints, problem.layout, problem.forward, dynamics, seasons, findings=found)


def _with_filtered(problem: _Problem, filtered: Pass) -> dict[int, pd.DataFrame]:
    """The rosters, with each rating as it stood before any later season was seen."""
    rosters, sides = dict(problem.history.rosters), len(problem.layout.sides)
    noise = expected_noise(filtered.scale, filtered.df)
    for season in filtered.seasons:
        if (year := season.step.year) in rosters:
            places = np.arange(sides * len(rosters[year])).reshape(sides, -1)
            variance = season.covariance[places[:, None], places].sum((0, 1))
            rosters[year] = rosters[year].assign(
                filtered_mean=season.mean[places].sum(0), filtered_sd=np.sqrt(noise * variance)
            )
    return rosters
