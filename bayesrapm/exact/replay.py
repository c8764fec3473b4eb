"""NAIL's forward replay: a season's posterior becomes the next season's prior."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from bayesrapm.design.forward import AVERAGE_POSSESSIONS, Route
from bayesrapm.design.prior import RidgePrior
from bayesrapm.design.regression import Regression
from bayesrapm.design.rows import summing
from bayesrapm.exact import linalg
from bayesrapm.exact.conjugate import Posterior, ridge_posterior


@dataclass(frozen=True)
class Rules:
    """Whether every r is 1, and whether P⁺ is the diagonal Laplace approximation."""

    uniform: bool
    diagonal: bool


@dataclass(frozen=True)
class Stage:
    """A season as the replay sees it. `players` are its players' places in a chain's arrays."""

    regression: Regression
    players: np.ndarray
    route: Route
    entry_mean: np.ndarray
    entry_variance: np.ndarray
    average: np.ndarray

    @cached_property
    def _games(self) -> tuple[sparse.csr_array, np.ndarray]:
        stints = self.regression.stints
        lineups = self.regression.layout.forecast_matrix(stints, 0)[:, : len(self.players)]
        totals = summing(stints.game, stints.weight / 100)
        return totals @ lineups, totals @ stints.target

    def forecast_error(self, prior_mean: np.ndarray) -> float:
        """Squared errors of the game margins that a prior forecasts, home advantage aside."""
        exposure, margin = self._games
        return len(margin) * float(np.var(margin - exposure @ prior_mean.sum(0)))


@dataclass(frozen=True)
class Chain:
    """Each player's latest rating and variance, as (side, player), and the forward model.

    The forward model's `effects` γ are known with `precision`. A rating rests partly on the priors
    that it was fitted under, and `slopes` are its derivatives in γ.
    """

    mean: np.ndarray
    variance: np.ndarray
    slopes: np.ndarray
    effects: np.ndarray
    precision: np.ndarray

    @classmethod
    def start(cls, sides: int, players: int, effect_possessions: np.ndarray) -> "Chain":
        mean, variance = np.zeros((2, sides, players))
        slopes = np.zeros((sides, players, len(effect_possessions)))
        return cls(mean, variance, slopes, np.zeros(slopes.shape[2]), np.diag(effect_possessions))

    def widened(self, places: np.ndarray, players: int) -> "Chain":
        """The chain over a larger league, in which its own players have these places."""
        wide = {}
        for name in ("mean", "variance", "slopes"):
            values = getattr(self, name)
            wide[name] = np.zeros((len(values), players, *values.shape[2:]))
            wide[name][:, places] = values
        return replace(self, **wide)


@dataclass(frozen=True)
class Forecast:
    """A season's prior, with P⁻, and m⁻'s derivatives in γ."""

    prior: RidgePrior
    variance: np.ndarray
    slopes: np.ndarray


def forecast(
    chain: Chain, stage: Stage, rules: Rules, process_variance: float, persistence: float
) -> Forecast:
    """m⁻ from the forward model, P⁻ = P⁺ + q Δt, and r = median(P⁻) / P⁻."""
    route, sides = stage.route, len(chain.mean)
    last, kept = chain.mean[:, stage.players], persistence**route.steps
    features = block_diag(*[route.features(persistence)] * sides)
    mean = np.where(route.new, stage.entry_mean, kept * last)
    mean += (features @ chain.effects).reshape(sides, -1)
    slopes = features + (kept[:, None] * chain.slopes[:, stage.players]).reshape(features.shape)

    grown = chain.variance[:, stage.players] + process_variance / sides * route.steps
    variance = np.where(route.new, stage.entry_variance / sides, grown)
    relative = np.median(variance, axis=1, keepdims=True) / variance
    prior = RidgePrior(
        mean,
        np.ones_like(relative) if rules.uniform else relative,
        np.empty((len(stage.players), 0)),
        stage.regression.terms,
        np.empty(0),
    )
    return Forecast(prior, variance, slopes)


def advance(
    chain: Chain, stage: Stage, rules: Rules, before: Forecast, penalty: np.ndarray
) -> tuple[Chain, Posterior, float]:
    """Fit a season. Returns the chain after it, its posterior, and its log marginal likelihood."""
    prior, statistics = before.prior, stage.regression.statistics
    posterior, evidence = ridge_posterior(prior.deviations(statistics), prior, penalty)
    players = slice(prior.mean.size)
    precision = prior.precision(penalty, statistics.exposure)[players]
    unit_variance = posterior.unit_variance[players]
    if rules.diagonal:
        unit_variance = 1 / (np.diag(statistics.gram)[players] + precision)

    mean, variance = chain.mean.copy(), chain.variance.copy()
    mean[:, stage.players] = posterior.location[players].reshape(prior.mean.shape)
    variance[:, stage.players] = posterior.noise_variance * unit_variance.reshape(len(mean), -1)
    fitted = replace(chain, mean=mean, variance=variance)
    if len(chain.effects):
        fitted = _learn(fitted, stage, before, posterior, precision)
    return fitted, posterior, evidence


def _learn(
    chain: Chain, stage: Stage, before: Forecast, posterior: Posterior, precision: np.ndarray
) -> Chain:
    """Update the forward model from a season's stints, with the ratings integrated out.

    For slopes J and prior precision Λ, the log marginal likelihood has gradient J'Λ(m − m⁻) and
    curvature J'Λ(J − S), where S = A⁻¹ΛJ are the slopes of the posterior mean. Averaging fitted
    ratings instead would inherit their shrinkage.

    The carried ratings then move along their slopes. Otherwise what earlier priors got wrong
    would be learned as a drift, and be corrected again every season.
    """
    prior_mean, players = before.prior.mean.ravel(), len(precision)
    pulled = precision[:, None] * before.slopes
    padded = np.pad(pulled, ((0, len(posterior.location) - players), (0, 0)))
    inherited = linalg.solve(posterior.precision_cholesky, padded)[:players]
    pulled *= stage.regression.mean_weight
    average = stage.average @ before.slopes

    known = chain.precision + pulled.T @ (before.slopes - inherited)
    known += AVERAGE_POSSESSIONS * average.T @ average
    gradient = pulled.T @ (posterior.location[:players] - prior_mean)
    gradient -= AVERAGE_POSSESSIONS * average.T @ (stage.average @ prior_mean)
    change = np.linalg.solve(known, gradient)

    slopes = chain.slopes.copy()
    slopes[:, stage.players] = inherited.reshape(len(slopes), -1, len(change))
    return Chain(
        chain.mean + slopes @ change, chain.variance, slopes, chain.effects + change, known
    )
