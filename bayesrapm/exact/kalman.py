"""The filter and smoother over seasons, with the full covariance. Covariances are over σ²."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bayesrapm.design.state import StateSpace, Step
from bayesrapm.exact import linalg
from bayesrapm.exact.conjugate import Posterior, correlated_noise, log_evidence, noise_scale


@dataclass(frozen=True)
class Filtered:
    """One season: its prior from the seasons before, and its posterior given them and itself."""

    step: Step
    transition: sparse.csr_array
    variance: np.ndarray
    prior_mean: np.ndarray
    prior_precision: np.ndarray
    mean: np.ndarray
    precision_cholesky: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True)
class Pass:
    """The filter run over every season, with the noise that it found."""

    seasons: list[Filtered]
    scale: float
    df: float
    log_evidence: float


def run_filter(space: StateSpace, variances: np.ndarray, persistence: float) -> Pass:
    """Predict m⁻ = T m + c and P⁻ = T P T' + diag(v), then update with A = (P⁻)⁻¹ + Z'WZ."""
    mean, covariance = np.zeros(len(space.effect_precision)), np.diag(1 / space.effect_precision)
    seasons, squares, total, df, log_volume = [], 0.0, 0.0, 0.0, 0.0
    for step in space.steps:
        transition = step.fixed + persistence * step.persisting
        variance = np.where(step.scale < 0, step.variance, variances[step.scale])
        flat = np.flatnonzero(np.isinf(variance))
        variance[flat] = 1  # a stand-in, whose precision is struck out below
        prior_mean = transition @ mean + step.offset
        spread = linalg.plus_diagonal(_sandwich(transition, covariance), variance)
        prior_factor = linalg.cholesky(spread, overwrite=True)
        prior_precision = linalg.inverse(prior_factor)
        prior_precision[flat, flat] = 0

        precision, score = prior_precision.copy(), np.zeros(len(prior_mean))
        if step.statistics:
            seen = slice(len(step.statistics.moment))
            surprise = step.statistics.about(prior_mean[seen])
            precision[seen, seen] += surprise.gram
            score[seen] = surprise.moment
            squares, total = squares + surprise.squares, total + step.statistics.squares
            df, log_volume = df + surprise.count - len(flat), log_volume + surprise.log_weight
        factor = linalg.cholesky(precision, overwrite=True)
        shift = linalg.solve(factor, score)
        mean, covariance = prior_mean + shift, linalg.inverse(factor)
        squares -= shift @ score
        log_volume -= linalg.log_determinant(prior_factor) + linalg.log_determinant(factor)
        seasons.append(
            Filtered(
                step, transition, variance, prior_mean, prior_precision, mean, factor, covariance
            )
        )
    scale = noise_scale(squares, df, total)
    return Pass(seasons, scale, df, log_evidence(scale, df, log_volume))


@dataclass(frozen=True)
class Smoothed:
    """One season given them all. In terms of its prior, mean = m⁻ + P⁻ `pull` and
    covariance = P⁻ − P⁻ `information` P⁻; these two also give the evidence its gradient."""

    season: Filtered
    mean: np.ndarray
    pull: np.ndarray
    information: np.ndarray
    later_information: np.ndarray

    @property
    def covariance(self) -> np.ndarray:
        filtered = self.season.covariance
        return filtered - linalg.product(linalg.product(filtered, self.later_information), filtered)


def smooth(filtered: Pass) -> Iterator[Smoothed]:
    """The seasons from last to first. No innovation variance is inverted, so any may be zero."""
    size = len(filtered.seasons[-1].mean)
    later_pull, later = np.zeros(size), np.zeros((size, size))
    for season in reversed(filtered.seasons):
        precision = season.prior_precision
        mean = season.mean + season.covariance @ later_pull
        pull = precision @ (mean - season.prior_mean)
        gain = linalg.product(precision, season.covariance)
        information = precision - linalg.product(precision - linalg.product(gain, later), gain.T)
        yield Smoothed(season, mean, pull, information, later)
        back = season.transition.T.tocsr()
        later_pull, later = back @ pull, _sandwich(back, information)


def evidence_gradient(filtered: Pass, scales: int) -> tuple[np.ndarray, float]:
    """The derivatives of the log marginal likelihood in each variance, and in φ.

    With r the pull and N the information, ∂/∂v_i = (r_i²/σ² − N_ii) / 2, and
    ∂/∂T = r m'/σ² − N T P for the season before's smoothed mean m and filtered covariance P.
    """
    noise = filtered.scale**2
    by_variance, by_persistence = np.zeros(scales), 0.0
    after: Smoothed | None = None
    for now in smooth(filtered):
        scale = now.season.step.scale
        slope = (now.pull**2 / noise - np.diag(now.information)) / 2
        by_variance += np.bincount(scale[scale >= 0], slope[scale >= 0], scales)
        if after:
            persisting = after.season.step.persisting
            carried = after.season.transition @ now.season.covariance
            by_persistence += after.pull @ (persisting @ now.mean) / noise
            by_persistence -= np.vdot(persisting.T @ after.information, carried.T)
        after = now
    return by_variance, by_persistence


def season_posteriors(filtered: Pass) -> list[Posterior]:
    """For each season that was played, its own players, terms and effects given every season."""
    posteriors = []
    for now in smooth(filtered):
        if now.season.step.statistics:
            own = slice(now.season.step.observed)
            precision = linalg.inverse(linalg.cholesky(now.covariance[own, own]))
            factor = linalg.cholesky(precision, overwrite=True)
            posteriors.append(Posterior(now.mean[own], factor, filtered.scale, filtered.df))
    return posteriors[::-1]


def draw_careers(filtered: Pass, sigma: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Joint draws of every season that was played, made from the last to the first.

    A season is drawn from its filtered posterior and stepped forward. The gap between where that
    lands and the next season's actual draw is then regressed back, with gain P T' (P⁻)⁻¹.
    """
    if not len(sigma):
        return [np.empty((0, 0)) for season in filtered.seasons if season.step.statistics]
    seasons: list[np.ndarray] = []
    after: tuple[Filtered, np.ndarray] | None = None
    for season in reversed(filtered.seasons):
        root = linalg.triangular_inverse(season.precision_cholesky)
        draws = correlated_noise(root, sigma, rng)
        if after:
            later, later_draws = after
            gap = rng.standard_normal(later_draws.shape)
            gap *= sigma[:, None]
            gap *= np.sqrt(later.variance)
            gap += later_draws - later.prior_mean - draws @ later.transition.T
            gain = linalg.product(later.prior_precision, later.transition @ season.covariance)
            draws += linalg.product(gap, gain)
        draws += season.mean
        after = season, draws
        if season.step.statistics:
            seasons.append(draws[:, : season.step.observed])
    return seasons[::-1]


def _sandwich(outer: sparse.csr_array, symmetric: np.ndarray) -> np.ndarray:
    return outer @ np.ascontiguousarray((outer @ symmetric).T)
