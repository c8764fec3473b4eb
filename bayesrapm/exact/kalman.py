"""The Kalman filter over seasons, and the smoother that goes back. Covariances are over σ².

Each step carries the belief to the next season, and conditions it on that season's statistics:

    m⁻ = T m + c        P⁻ = T P T' + diag(v)
    A = (P⁻)⁻¹ + Z'WZ   m = m⁻ + A⁻¹ Z'W(y − Z m⁻)
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayesrapm.errors import InputError
from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import DenseGaussian, normal_rows
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.observation import as_dense
from bayesrapm.model.state_space import StateSpace, Step
from bayesrapm.model.transition import Values


@dataclass(frozen=True)
class FilterStep:
    """A step's prior given the seasons before it, and its `posterior` given its own too.

    `matrix` is T. Where a prior is flat, its `variance` is a stand-in and its precision is zero. An
    opening step's `prior_precision` is sparse. `log_volume` is log |(P⁻)⁻¹| − log |A| + Σ log w̃.
    """

    step: Step
    matrix: sparse.csr_array
    variance: np.ndarray
    prior_mean: np.ndarray
    prior_precision: Any
    posterior: DenseGaussian
    log_volume: float


type Filtered = Sequence[FilterStep]


def run_filter(space: StateSpace, scales: Values) -> Filtered:
    """Every step's posterior given the seasons up to it, with σ learned from every season."""
    filtered: list[FilterStep] = []
    for step in space.steps:
        before = filtered[-1].posterior if filtered else None
        variance = step.transition.variance(scales) / space.noise**2
        filtered.append(filter_step(before, step, variance, scales))
    last = filtered[-1].posterior
    if last.df <= 2:
        raise InputError("Too few stints to estimate the noise: at least four are needed.")
    total = sum(step.statistics.squares for step in space.steps if step.statistics)
    if last.squares <= 1e-13 * total or total == 0:
        raise InputError(
            "Every stint has the same margin, so there is nothing to estimate. "
            "Check the points columns."
        )
    for each in filtered:
        each.posterior.squares, each.posterior.df = last.squares, last.df
    return filtered


def filter_step(
    before: DenseGaussian | None, step: Step, variance: np.ndarray, scales: Values
) -> FilterStep:
    """Carry a belief through a step, and condition it. A flat prior costs a degree of freedom."""
    flat, offset = np.isinf(variance), step.transition.offset
    variance = np.where(flat, 1, variance)
    if before is None:  # then (P⁻)⁻¹ = M' diag(1/v) M
        places = np.arange(len(offset))
        matrix, mean = sparse.csr_array((len(offset), 0)), offset
        precision = sparse.coo_array((~flat / variance, (places, places)))
        if step.transition.features.size:
            precision = (step.to_innovations.T @ precision @ step.to_innovations).tocoo()
            mean = step.from_innovations @ offset
        log_volume = -np.log(variance).sum()
    else:
        before.known_inverse = _double_inverse(before)
        matrix = step.matrix(scales)
        spread = linalg.sandwich(matrix, before.inverse)
        spread.flat[:: len(spread) + 1] += variance
        factor = linalg.cholesky(spread, overwrite=True)
        mean, precision = matrix @ before.mean + offset, linalg.inverse(factor)
        precision[flat, flat] = 0
        log_volume = -linalg.log_determinant(factor)

    posterior = _condition(mean, precision, step)
    posterior.df += (before.df if before else 0) - float(flat.sum())
    posterior.squares += before.squares if before else 0
    log_volume -= linalg.log_determinant(posterior.factor)
    log_volume += step.statistics.log_weight if step.statistics else 0
    return FilterStep(step, matrix, variance, mean, precision, posterior, log_volume)


def _condition(mean: np.ndarray, prior_precision: Any, step: Step) -> DenseGaussian:
    """The posterior, with the squares and degrees of freedom that this step adds."""
    precision, score = np.zeros((len(mean), len(mean))), np.zeros(len(mean))
    squares = count = 0.0
    if step.statistics:
        surprise = step.statistics.residuals_at(mean[: step.own])
        surprise.copy_gram(precision[: step.own, : step.own])
        score[: step.own] = surprise.moment
        squares, count = surprise.squares, surprise.count
    if sparse.issparse(prior_precision):
        precision[prior_precision.coords] += prior_precision.data
    else:
        precision += prior_precision
    factor = linalg.cholesky(precision, overwrite=True)
    shift = linalg.solve(factor, score)
    return DenseGaussian(step.index, mean + shift, squares - shift @ score, count, factor)


def _double_inverse(belief: DenseGaussian) -> np.ndarray:
    """A⁻¹ in double precision at any size, since rounding would grow from step to step."""
    return linalg.inverse(belief.factor) if belief.known_inverse is None else belief.known_inverse


def log_evidence(filtered: Filtered) -> float:
    """log p(y), up to a constant from the improper priors."""
    last, log_volume = filtered[-1].posterior, sum(each.log_volume for each in filtered)
    half_df = last.df / 2
    return math.lgamma(half_df) - half_df * math.log(math.pi * last.squares) + log_volume / 2


def smooth_means(
    filtered: Filtered, prior_means: Sequence[np.ndarray], means: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """From last step to first, the mean given every season and its pull r: mean = m⁻ + P⁻ r.

    It is linear in the prior and filtered means, which may have a column for each of several cases.
    """
    later = None
    for each, prior_mean, mean in reversed(list(zip(filtered, prior_means, means, strict=True))):
        if later is not None:
            mean = mean + each.posterior.inverse @ later
        pull = each.prior_precision @ (mean - prior_mean)
        yield mean, pull
        later = each.matrix.T @ pull


class Smoothed(NamedTuple):
    """One step given every season. Its covariance is P⁻ − P⁻ `information` P⁻.

    In terms of the filtered `covariance` P, that is P − P `later_information` P.
    """

    filtered: FilterStep
    mean: np.ndarray
    pull: np.ndarray
    covariance: np.ndarray
    information: np.ndarray
    later_information: np.ndarray


def smooth(filtered: Filtered) -> Iterator[Smoothed]:
    """The steps from last to first. No innovation variance is inverted, so any may be zero."""
    prior_means = [each.prior_mean for each in filtered]
    means = smooth_means(filtered, prior_means, [each.posterior.mean for each in filtered])
    later = np.zeros((len(filtered[-1].variance),) * 2)
    for each, (mean, pull) in zip(reversed(filtered), means, strict=True):
        precision, covariance = as_dense(each.prior_precision), _double_inverse(each.posterior)
        gain = linalg.product(precision, covariance)
        unexplained = precision - linalg.product(gain, later) if later.any() else precision
        information = precision - linalg.product(unexplained, gain.T)
        yield Smoothed(each, mean, pull, covariance, information, later)
        later = linalg.sandwich(each.matrix.T.tocsr(), information)


def season_posteriors(
    filtered: Filtered, indexes: Sequence[CoefficientIndex]
) -> list[DenseGaussian]:
    """For each season that was played, its own coefficients given every season."""
    last = filtered[-1].posterior
    if len(filtered) == 1:
        return [last]
    played = (now for now in smooth(filtered) if now.filtered.step.own)
    posteriors = []
    for index, now in zip(reversed(indexes), played, strict=True):
        weighted = linalg.product(now.covariance, now.later_information)
        gained = linalg.product(weighted, now.covariance)
        own = slice(len(index))
        mean, covariance = now.mean[own], now.covariance[own, own] - gained[own, own]
        posteriors.append(DenseGaussian(index, mean, last.squares, last.df, None, covariance))
    return posteriors[::-1]


def draw_seasons(
    filtered: Filtered, count: int, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """Joint draws of every season that was played, made from the last to the first, and of σ.

    A season is drawn from its filtered posterior and stepped forward. The gap between where that
    lands and the next season's actual draw is then regressed back, with gain P T' (P⁻)⁻¹.
    """
    latest = filtered[-1].posterior.draw(count, rng)
    draws, sigma = latest.values, latest.sigma
    seasons = [draws[:, : filtered[-1].step.own]]
    for later, now in itertools.pairwise(reversed(filtered)):
        gain = linalg.product(later.prior_precision, later.matrix @ now.posterior.inverse)
        kept = np.eye(len(now.variance)) - later.matrix.T @ gain
        gap = normal_rows(sigma, len(later.variance), rng)
        gap *= np.sqrt(later.variance).astype(gap.dtype)
        gap += draws
        gap -= later.prior_mean.astype(gap.dtype)
        draws = linalg.product(now.posterior.deviations(sigma, rng), kept)
        draws += linalg.product(gap, gain)
        draws += now.posterior.mean.astype(draws.dtype)
        if now.step.own:
            seasons.append(draws[:, : now.step.own])
    return seasons[::-1], sigma


def variance_of_sum(filtered: Filtered, weights: Mapping[int, np.ndarray]) -> float:
    """Var(Σ a_t' x_t) / σ² given every season, for `weights` a_t on the first entries of steps t.

    Read backward, x_t = G x_(t+1) + e_t with G = P T' (P⁻)⁻¹, where the e_t are independent with
    covariance P − G T P. So a weight w adds w' (P − G T P) w, and passes G' w to the next step.
    """
    variance, spread = 0.0, np.zeros(0)
    for number, each in enumerate(filtered):
        moved = each.matrix @ spread
        carried = each.prior_precision @ moved
        variance -= carried @ moved
        if number in weights:
            carried[: len(weights[number])] += weights[number]
        spread = linalg.solve(each.posterior.factor, carried)
        variance += carried @ spread
    return variance
