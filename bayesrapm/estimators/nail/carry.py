"""NAIL's carry: each season is one step of the filter, whose prior is made from what was kept.

What is carried is every coefficient so far, as a `LinearGaussian` on the forward model's effects γ.
Its `noise` is each one's own variance. A rating rests partly on the priors that it was fitted
under, and its `loadings` are its derivatives in γ. The precision of γ is in possessions.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import cast

import numpy as np

from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import DenseGaussian, LinearGaussian
from bayesrapm.exact.kalman import FilterStep, run_filter
from bayesrapm.exact.tuning import evidence_slopes, most_probable
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.model import Margins
from bayesrapm.model.priors import Hyperprior, facet_key
from bayesrapm.model.state_space import AVERAGE_POSSESSIONS, SeasonData, StateSpace, Step, calibrate
from bayesrapm.model.terms.base import REFIT
from bayesrapm.model.terms.context import HOME
from bayesrapm.model.terms.players import EFFECTS
from bayesrapm.model.transition import Transition, Values

# The step of a finite difference, and the least curvature allowed, both in a scale's log.
_STEP = 0.01
_LEAST_CURVATURE = 0.5


def make_carry(
    index: CoefficientIndex,
    mean: np.ndarray,
    variance: np.ndarray,
    slopes: np.ndarray,
    effects: np.ndarray,
    precision: np.ndarray,
) -> LinearGaussian:
    base = DenseGaussian(CoefficientIndex(), effects, 1, 3, np.linalg.cholesky(precision))
    return LinearGaussian(index, base, slopes, mean - slopes @ effects, variance)


def effects_precision(carried: LinearGaussian) -> np.ndarray:
    factor = cast(DenseGaussian, carried.base).factor
    return factor @ factor.T


@dataclass
class NailSeason:
    """One season, as every candidate sees it. `everyone` indexes all coefficients up to it.

    With `uniform`, all players are pulled equally hard. With `diagonal`, P⁺ is σ² / diag(A).
    """

    data: SeasonData
    earlier: Mapping[int, CoefficientIndex]
    uniform: bool
    diagonal: bool

    def __post_init__(self) -> None:
        index, year = self.data.index, self.data.year
        self.model, self.noise = calibrate(self.data.model, [self.data])
        self.everyone = reduce(CoefficientIndex.join, [*self.earlier.values(), index])
        self.places = self.everyone.find_all(index)
        self.players = slice(len(index.of(*self.model.facets)))
        self._is_refit, self._continues = np.zeros((2, len(index)), bool)
        self._legs: list[tuple[np.ndarray, Transition]] = []
        self._transitions: dict[tuple[float, ...], Transition] = {}
        for name, labels in index.labels.items():
            term, own = self.model[name], index.places[name]
            last = term.last_years(labels, {} if term.over_time == REFIT else self.earlier, year)
            self._is_refit[own], self._continues[own] = term.over_time == REFIT, ~np.isnan(last)
            for rows, leg in term.transitions_since(labels, last, self.data.context):
                self._legs.append((own[rows], leg))

    def first_carry(self) -> LinearGaussian:
        """Before the first season there are no coefficients, and γ has its prior."""
        prior = self.model[EFFECTS].entry(self.model.forward.labels, self.data.context)
        precision = np.diag(self.noise**2 * self.data.mean_weight / prior.base)
        nothing, slopes = np.zeros(0), np.zeros((0, len(precision)))
        return make_carry(CoefficientIndex(), nothing, nothing, slopes, prior.offset, precision)

    def widen(self, carried: LinearGaussian) -> LinearGaussian:
        """The carry with room for this season's new coefficients."""
        more = 0, len(self.everyone) - len(carried.mean)
        offset, noise = np.pad([carried.offset, carried.noise], ((0, 0), more))
        loadings = np.pad(carried.loadings, (more, (0, 0)))
        return LinearGaussian(self.everyone, carried.base, loadings, offset, noise)

    def prior(self, carried: LinearGaussian, scales: Values) -> LinearGaussian:
        """The season's coefficients, with m⁻ from the forward model and P⁻ = P⁺ + q Δt."""
        key = tuple(value for name, value in scales.items() if not name.startswith("penalty"))
        if key not in self._transitions:  # candidates that differ only in the penalty share one
            self._transitions[key] = Transition.chain(len(self.places), self._legs, scales, False)
        offset, noise = self._continues * np.array([carried.offset, carried.noise])[:, self.places]
        loadings = self._continues[:, None] * carried.loadings[self.places]
        last = LinearGaussian(self.data.index, carried.base, loadings, offset, noise)
        zeros = np.zeros(len(carried.base.mean))
        effects = LinearGaussian(carried.base.index, carried.base, np.eye(len(zeros)), zeros, zeros)
        return last.advance(self._transitions[key], scales, effects, undecayed=noise)

    def relative_precision(self, prior: LinearGaussian) -> np.ndarray:
        """r = median(P⁻) / P⁻, for each facet's players."""
        variance = prior.noise[self.players].reshape(len(self.model.facets), -1)
        if self.uniform:
            return np.ones(variance.size)
        return (np.median(variance, 1, keepdims=True) / variance).ravel()

    def state_space(self, prior: LinearGaussian) -> StateSpace:
        """The season as a single step, with its players' variances replaced by σ² / (λ r Σw̃)."""
        index, statistics, base = self.data.index, self.data.statistics, prior.noise.copy()
        factor = self.model.players[0].otherwise.get("entry_factor", 1)
        median_variance = self.noise**2 / statistics.exposure * factor  # at a penalty of 1
        base[self.players] = median_variance / self.relative_precision(prior)
        powers = {
            facet_key("penalty", facet): -np.bincount(index.of(facet), minlength=len(index))
            for facet in self.model.facets
        }
        transition = Transition.of(len(index), base, powers, prior.mean)
        step = Step(index, transition, np.full(len(index), -1), 0, statistics)
        return StateSpace(self.model, [self.data], self.noise, [step])

    def carry_on(
        self, carried: LinearGaussian, prior: LinearGaussian, step: FilterStep
    ) -> LinearGaussian:
        """The carry after this season, whose stints also update γ with the ratings integrated out.

        For slopes J and prior precision Λ, the log marginal likelihood has gradient J'Λ(m − m⁻) and
        curvature J'Λ(J − S), where S = A⁻¹ΛJ are the slopes of the posterior mean. Averaging fitted
        ratings instead would inherit their shrinkage.

        The carried ratings then move along their slopes. Otherwise what earlier priors got wrong
        would be learned as a drift, and be corrected again every season.
        """
        posterior, precision = step.posterior, step.prior_precision.diagonal()
        if self.diagonal:
            unit_variance = 1 / (self.data.statistics.products.diagonal() + precision)
        else:
            unit_variance = linalg.column_squares(posterior.root)
        mean, variance, slopes = carried.mean.copy(), carried.noise.copy(), carried.loadings.copy()
        mean[self.places] = posterior.mean
        variance[self.places] = posterior.noise_variance * unit_variance

        pulled = precision[:, None] * prior.loadings
        inherited = linalg.solve(posterior.factor, pulled) if pulled.size else pulled
        slopes[self.places] = inherited * ~self._is_refit[:, None]
        pulled = pulled * self.data.mean_weight
        average = self._averages @ prior.loadings
        known = effects_precision(carried) + pulled.T @ (prior.loadings - inherited)
        known += AVERAGE_POSSESSIONS * average.T @ average
        gradient = pulled.T @ (posterior.mean - prior.mean)
        gradient -= AVERAGE_POSSESSIONS * average.T @ (self._averages @ prior.mean)
        change = np.linalg.solve(known, gradient)
        effects = carried.base.mean + change
        return make_carry(self.everyone, mean + slopes @ change, variance, slopes, effects, known)

    @cached_property
    def _averages(self) -> np.ndarray:
        return self.data.averages()

    def forecast_error(self, carried: LinearGaussian, prior: LinearGaussian) -> float:
        """Squared errors of the game margins that `predict` would have given before the season.

        They are taken about their mean, since every candidate has the same home advantage.
        """
        mean = np.where(self._is_refit, carried.mean[self.places], prior.mean)
        mean[self.data.index.of(HOME)] = 0
        margins, outcomes, sites = self._games
        error = outcomes - margins.matrix(mean) @ mean
        return sum(site.sum() * float(np.var(error[site])) for site in sites if site.any())

    @cached_property
    def _games(self) -> tuple[Margins, np.ndarray, list[np.ndarray]]:
        """The season's margins, their outcomes, and which games had a host and which had none."""
        stints = self.data.stints
        margins = self.model.margins(stints, self.data.context).within(self.data.index)
        return margins, self.model.target.outcomes(stints), [stints.at_home, ~stints.at_home]

    def learn_scales(
        self, carried: LinearGaussian, scales: Values, priors: dict[str, Hyperprior]
    ) -> dict[str, Hyperprior]:
        """Update the `priors` of some scales by this season, to log-normals about their mode."""
        space = self._space_for_learning(list(priors), carried, scales)
        mode, after = most_probable(space, priors), dict(priors)
        for key in (scale.key for scale in space.model.learned):
            logs = np.log(mode[key]) + np.array([-_STEP, _STEP])
            nearby = [mode | {key: value} for value in np.exp(logs)]
            below, above = (evidence_slopes(run_filter(space, at), at)[0][key] for at in nearby)
            known = priors[key].loss(logs[1])[1] - priors[key].loss(logs[0])[1]
            curvature = (known + max(below - above, 0)) / (2 * _STEP)
            after[key] = Hyperprior.normal(logs.mean(), max(curvature, _LEAST_CURVATURE) ** -0.5)
        return after

    def _space_for_learning(
        self, keys: list[str], carried: LinearGaussian, scales: Values
    ) -> StateSpace:
        """The season as a state space that learns the scales `keys`, where they affect its prior.

        A prior's variance is a sum, so it is taken as a power of each scale, near `scales`.
        """
        space, powers = self.state_space(self.prior(carried, scales)), {}
        (step,) = space.steps
        base = variance = step.transition.variance(scales)
        for key in keys:
            prior = self.prior(carried, {**scales, key: scales[key] * np.exp(_STEP)})
            moved = self.state_space(prior).steps[0].transition.variance(scales)
            ratio = np.divide(moved, variance, out=np.ones(len(moved)), where=np.isfinite(moved))
            if (ratio != 1).any():
                powers[key] = np.log(ratio) / _STEP
                base = base / scales[key] ** powers[key]
        step = replace(step, transition=replace(step.transition, base=base, powers=powers))
        model = replace(self.model, scales=[s for s in self.model.learned if s.key in powers])
        return replace(space, model=model, steps=[step])
