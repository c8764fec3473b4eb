"""Carrying only means and variances from season to season, as NAIL does.

Each season is one step of the filter, whose prior is made from what was carried.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import column_squares
from bayesrapm.exact.kalman import Filtered
from bayesrapm.model.index import CoefficientIndex, summing
from bayesrapm.model.model import Margins, Model
from bayesrapm.model.scales import scale_key
from bayesrapm.model.state_space import AVERAGE_POSSESSIONS, Period, StateSpace, Step, calibrated
from bayesrapm.model.terms.base import REFIT
from bayesrapm.model.terms.standard import EFFECTS, HOME
from bayesrapm.model.transition import Motion, Move, Route, Values


@dataclass(frozen=True)
class Carried:
    """The latest mean and variance of every coefficient so far, and the forward model.

    The forward model's `effects` γ are known with `precision`, in possessions. A rating rests
    partly on the priors that it was fitted under, and `slopes` are its derivatives in γ.
    """

    mean: np.ndarray
    variance: np.ndarray
    slopes: np.ndarray
    effects: np.ndarray
    precision: np.ndarray

    def widened(self, size: int) -> Self:
        """With room for more coefficients after its own."""
        more = size - len(self.mean)
        mean, variance = np.pad([self.mean, self.variance], ((0, 0), (0, more)))
        return replace(
            self, mean=mean, variance=variance, slopes=np.pad(self.slopes, ((0, more), (0, 0)))
        )


@dataclass(frozen=True)
class Expected:
    """What is expected of a season's coefficients: m⁻, P⁻, and m⁻'s derivatives in γ."""

    mean: np.ndarray
    variance: np.ndarray
    slopes: np.ndarray


@dataclass(frozen=True)
class Stage:
    """A season as a replay sees it. `places` are its coefficients' among those carried."""

    model: Model
    period: Period
    noise: float
    places: np.ndarray
    route: Route
    _moves: dict[tuple[float, ...], Move] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        model: Model,
        period: Period,
        everyone: CoefficientIndex,
        earlier: dict[int, CoefficientIndex],
    ) -> Self:
        model, noise = calibrated(model, [period])
        index, places, new, legs = period.index, [], [], []
        for name, labels in index.labels.items():
            term = model[name]
            last = term.last_years(labels, {} if term.over_time == REFIT else earlier, period.year)
            route = term.route(labels, last, period.records)
            places.append(everyone.find(name, labels))
            new.append(route.new)
            legs += [(index.places[name][rows], motion) for rows, motion in route.legs]
        return cls(model, period, noise, np.concatenate(places), Route(np.concatenate(new), legs))

    def expected(self, carried: Carried, scales: Values) -> Expected:
        """m⁻ from the forward model, and P⁻ = P⁺ + q Δt."""
        key = tuple(value for name, value in scales.items() if not name.startswith("penalty"))
        if key not in self._moves:
            self._moves[key] = self.route.move(scales, len(carried.effects), joint=False)
        move = self._moves[key]
        return Expected(
            move.kept * carried.mean[self.places] + move.offset + move.features @ carried.effects,
            move.faded * carried.variance[self.places] + move.variance,
            move.kept[:, None] * carried.slopes[self.places] + move.features,
        )

    def relative_precision(self, expected: Expected, uniform: bool) -> np.ndarray:
        """r = median(P⁻) / P⁻, by (side, player)."""
        variance = expected.variance[self.players].reshape(len(self.model.sides), -1)
        return (
            np.ones_like(variance) if uniform else np.median(variance, 1, keepdims=True) / variance
        )

    def space(self, expected: Expected, uniform: bool) -> StateSpace:
        """The season alone, with its players' variances replaced by σ² / (λ r Σw̃)."""
        index, sides, base = self.period.index, self.model.sides, expected.variance.copy()
        relative = self.relative_precision(expected, uniform).ravel()
        factor = self.model.players[0].otherwise.get("entry_factor", 1)
        base[self.players] = self.noise**2 / self.period.statistics.exposure * factor / relative
        powers = {
            scale_key("penalty", side * (len(sides) > 1)): np.zeros(len(base)) for side in sides
        }
        for power, side in zip(powers.values(), sides, strict=True):
            power[index.span(side)] = -1
        motion = Motion.of(len(base), base, powers, expected.mean)
        step = Step.opening(index, motion, self.period.statistics)
        return StateSpace(self.model, [self.period], self.noise, [step])

    @cached_property
    def players(self) -> slice:
        return slice(len(self.period.index.of(*self.model.sides)))

    def absorb(
        self, carried: Carried, expected: Expected, filtered: Filtered, diagonal: bool
    ) -> Carried:
        """What is carried on after the season. `diagonal` takes P⁺ as σ² over A's diagonal."""
        posterior, precision = filtered.latest, filtered.beliefs[0].prior.precision.diagonal()
        if diagonal:
            unit_variance = 1 / (self.period.statistics.products.diagonal() + precision)
        else:
            unit_variance = column_squares(posterior.root)
        mean, variance = carried.mean.copy(), carried.variance.copy()
        mean[self.places] = posterior.location
        variance[self.places] = posterior.noise_variance * unit_variance
        carried = replace(carried, mean=mean, variance=variance)
        return (
            self._learn(carried, expected, filtered, precision) if len(carried.effects) else carried
        )

    def _learn(
        self, carried: Carried, expected: Expected, filtered: Filtered, precision: np.ndarray
    ) -> Carried:
        """Update the forward model from the season's stints, with the ratings integrated out.

        For slopes J and prior precision Λ, the log marginal likelihood has gradient J'Λ(m − m⁻) and
        curvature J'Λ(J − S), where S = A⁻¹ΛJ are the slopes of the posterior mean. Averaging fitted
        ratings instead would inherit their shrinkage.

        The carried ratings then move along their slopes. Otherwise what earlier priors got wrong
        would be learned as a drift, and be corrected again every season.
        """
        posterior, pulled = filtered.latest, precision[:, None] * expected.slopes
        inherited = linalg.solve(posterior.precision_cholesky, pulled)
        pulled *= self.period.mean_weight
        average = self._averages @ expected.slopes

        known = carried.precision + pulled.T @ (expected.slopes - inherited)
        known += AVERAGE_POSSESSIONS * average.T @ average
        gradient = pulled.T @ (posterior.location - expected.mean)
        gradient -= AVERAGE_POSSESSIONS * average.T @ (self._averages @ expected.mean)
        change = np.linalg.solve(known, gradient)

        slopes = carried.slopes.copy()
        slopes[self.places] = inherited * ~self._refitted[:, None]
        mean, effects = carried.mean + slopes @ change, carried.effects + change
        return Carried(mean, carried.variance, slopes, effects, known)

    @cached_property
    def _averages(self) -> np.ndarray:
        return self.period.averages(self.model)

    def forecast_error(self, carried: Carried, expected: Expected) -> float:
        """Squared errors of the game margins that `predict` would have given before the season.

        They are taken about their mean, since every candidate has the same home advantage.
        """
        margins, totals, outcome, even = self._games
        mean = np.where(self._refitted, carried.mean[self.places], expected.mean)[self._in_margins]
        mean[margins.index.of(HOME)] = 0
        error = outcome - (
            even @ mean if margins.lead < 0 else totals @ (margins.matrix(mean) @ mean)
        )
        sites = margins.stints.at_home
        return sum(
            np.sum(site) * float(np.var(error[site])) for site in (sites, ~sites) if site.any()
        )

    @cached_property
    def _games(self) -> tuple[Margins, sparse.csr_array, np.ndarray, sparse.csr_array]:
        stints, measure = self.period.stints, self.model.observation.measure
        margins = self.model.margins(stints, self.period.records)
        totals = summing(stints.game, measure.exposure(stints) / 100)
        return (
            margins,
            totals,
            np.bincount(stints.game, measure.outcome(stints)),
            totals @ margins.even,
        )

    @cached_property
    def _in_margins(self) -> np.ndarray:
        labels = self._games[0].index.labels
        return np.concatenate([self.period.index.find(name, each) for name, each in labels.items()])

    @cached_property
    def _refitted(self) -> np.ndarray:
        index = self.period.index
        return np.isin(
            np.arange(len(index)),
            index.of(*(t.name for t in self.model.terms if t.over_time == REFIT)),
        )


def nothing_carried(model: Model, period: Period) -> Carried:
    """Before the first season, γ has its prior."""
    model, noise = calibrated(model, [period])
    prior = model[EFFECTS].entry(model.forward.labels, period.records)
    slopes = np.zeros((0, len(prior.base)))
    precision = np.diag(noise**2 * period.mean_weight / prior.base)
    return Carried(np.zeros(0), np.zeros(0), slopes, prior.offset, precision)
