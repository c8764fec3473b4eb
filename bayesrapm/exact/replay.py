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

# φ − 1 has a prior worth this many possessions, an sd of about 0.1.
PERSISTENCE_POSSESSIONS = 2.5e6
# What a season has taught of the forward model fades by this much a year. Early seasons were
# fitted under poorer priors, and most of what they teach is how to correct those.
MEMORY = 0.8


@dataclass(frozen=True)
class Rules:
    """What every chain of a replay has in common. `effect_possessions` is the prior on γ."""

    uniform: bool
    diagonal: bool
    persistence: float | None
    effect_possessions: np.ndarray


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
    """Each player's latest rating and variance, as (side, player), and the normal equations
    `information` (γ, φ − 1) = `score` of the forward model."""

    mean: np.ndarray
    variance: np.ndarray
    information: np.ndarray
    score: np.ndarray

    @classmethod
    def start(cls, rules: Rules, sides: int, players: int) -> "Chain":
        size = len(rules.effect_possessions) + 1
        return cls(*np.zeros((2, sides, players)), np.zeros((size, size)), np.zeros(size))

    def forward_model(self, rules: Rules) -> tuple[np.ndarray, float]:
        """The effects γ and the persistence φ, as learned from the seasons so far."""
        prior = np.append(rules.effect_possessions, PERSISTENCE_POSSESSIONS)
        precision = linalg.plus_diagonal(self.information, prior)
        persistence = rules.persistence
        if persistence is None:
            persistence = float(np.clip(1 + np.linalg.solve(precision, self.score)[-1], 0.5, 1))
        score = self.score[:-1] - precision[:-1, -1] * (persistence - 1)
        return np.linalg.solve(precision[:-1, :-1], score), persistence


@dataclass(frozen=True)
class Forecast:
    """A season's prior, with m⁻'s derivatives in the forward model's `coefficients`."""

    prior: RidgePrior
    variance: np.ndarray
    slopes: np.ndarray
    coefficients: np.ndarray


def forecast(chain: Chain, stage: Stage, rules: Rules, process_variance: float) -> Forecast:
    """m⁻ from the forward model, P⁻ = P⁺ + q Δt, and r = median(P⁻) / P⁻."""
    route, sides = stage.route, len(chain.mean)
    effects, persistence = chain.forward_model(rules)
    last = chain.mean[:, stage.players]
    features = block_diag(*[route.features(persistence)] * sides)
    mean = np.where(route.new, stage.entry_mean, persistence**route.steps * last)
    mean += (features @ effects).reshape(sides, -1)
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
    slopes = np.column_stack([features, last.ravel()])
    return Forecast(prior, variance, slopes, np.append(effects, persistence - 1))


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
    information, score = _lesson(stage, before, posterior, precision)
    chain = Chain(
        mean, variance, MEMORY * chain.information + information, MEMORY * chain.score + score
    )
    return chain, posterior, evidence


def _lesson(
    stage: Stage, before: Forecast, posterior: Posterior, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What a season's stints say of the forward model, with the ratings integrated out.

    For slopes J and prior precision Λ, the log marginal likelihood has gradient J'Λ(m − m⁻) and
    curvature J'(Λ − ΛA⁻¹Λ)J. Averaging fitted ratings instead would inherit their shrinkage.
    """
    prior_mean, players = before.prior.mean.ravel(), len(precision)
    pulled = precision[:, None] * before.slopes
    explained = posterior.root[:, :players] @ pulled
    average = stage.average @ before.slopes
    weight = stage.regression.mean_weight
    information = weight * (before.slopes.T @ pulled - explained.T @ explained)
    information += AVERAGE_POSSESSIONS * average.T @ average
    gradient = weight * pulled.T @ (posterior.location[:players] - prior_mean)
    gradient -= AVERAGE_POSSESSIONS * average.T @ (stage.average @ prior_mean)
    return information, gradient + information @ before.coefficients


def widen(chain: Chain, places: np.ndarray, players: int) -> Chain:
    """The chain over a larger league, in which its own players have these places."""
    mean, variance = np.zeros((2, len(chain.mean), players))
    mean[:, places], variance[:, places] = chain.mean, chain.variance
    return replace(chain, mean=mean, variance=variance)
