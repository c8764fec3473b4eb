"""The Gaussian update, and the filter that repeats it over seasons. Covariances are over σ²."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import (
    Posterior,
    column_squares,
    log_evidence,
    noise_scale,
    normal_rows,
)
from bayesrapm.model.state_space import StateSpace, Step
from bayesrapm.model.transition import PERSISTENCE, Values


@dataclass(frozen=True)
class StepPrior:
    """A step's prior, given the seasons before: x = transition x_before + offset + N(0, variance).

    Where a prior is flat, its `variance` is a stand-in and its precision is zero. An opening step's
    `precision` is sparse.
    """

    transition: sparse.csr_array
    variance: np.ndarray
    mean: np.ndarray
    precision: np.ndarray | sparse.coo_array
    log_determinant: float

    @property
    def dense_precision(self) -> np.ndarray:
        return (
            self.precision if isinstance(self.precision, np.ndarray) else self.precision.toarray()
        )


@dataclass(frozen=True)
class Belief:
    """A step's coefficients given the seasons up to it, and their `prior` before it."""

    step: Step
    prior: StepPrior
    mean: np.ndarray
    precision_cholesky: np.ndarray

    @cached_property
    def covariance(self) -> np.ndarray:
        return linalg.inverse(self.precision_cholesky)


@dataclass(frozen=True)
class Filtered:
    """The filter run over every step, with the noise that it found."""

    beliefs: list[Belief]
    scale: float
    df: float
    log_evidence: float

    @cached_property
    def latest(self) -> Posterior:
        last = self.beliefs[-1]
        return Posterior(last.mean, last.precision_cholesky, self.scale, self.df)

    def posterior(self, number: int) -> Posterior:
        """A step's coefficients given the seasons up to it, with the noise of them all."""
        if (belief := self.beliefs[number]) is self.beliefs[-1]:
            return self.latest
        return Posterior(
            belief.mean, belief.precision_cholesky, self.scale, self.df, belief.covariance
        )


def advance(before: Belief | None, step: Step, variance: np.ndarray, scales: Values) -> StepPrior:
    """m⁻ = T m + c and P⁻ = T P T' + diag(v). With no season before, (P⁻)⁻¹ = M' diag(1/v) M."""
    flat, offset = np.isinf(variance), step.motion.offset
    variance = np.where(flat, 1, variance)
    if before is None:
        places, mean = np.arange(len(offset)), offset
        precision = sparse.coo_array((~flat / variance, (places, places)))
        if step.motion.features.size:
            mixing = step.to_innovations
            precision = (mixing.T @ precision @ mixing).tocoo()
            mean = step.from_innovations @ offset
        nothing = sparse.csr_array((len(offset), 0))
        return StepPrior(nothing, variance, mean, precision, np.log(variance).sum())
    transition = step.transition(scales)
    spread = linalg.sandwich(transition, before.covariance)
    spread.flat[:: len(spread) + 1] += variance
    factor = linalg.cholesky(spread, overwrite=True)
    precision = linalg.inverse(factor)
    precision[flat, flat] = 0
    mean = transition @ before.mean + offset
    return StepPrior(transition, variance, mean, precision, linalg.log_determinant(factor))


def condition(prior: StepPrior, step: Step) -> tuple[Belief, float]:
    """A = (P⁻)⁻¹ + Z'WZ and m = m⁻ + A⁻¹ Z'W(y − Z m⁻). Also gives what the step adds to Q."""
    size, squares = len(prior.mean), 0.0
    precision, score = np.zeros((size, size)), np.zeros(size)
    if step.statistics:
        seen = slice(len(step.statistics.moment))
        surprise = step.statistics.about(prior.mean[seen])
        surprise.copy_gram(precision[seen, seen])
        score[seen], squares = surprise.moment, surprise.squares
    if isinstance(prior.precision, np.ndarray):
        precision += prior.precision
    else:
        precision[prior.precision.coords] += prior.precision.data
    factor = linalg.cholesky(precision, overwrite=True)
    shift = linalg.solve(factor, score)
    return Belief(step, prior, prior.mean + shift, factor), squares - shift @ score


def run_filter(space: StateSpace, scales: Values) -> Filtered:
    """Each flat coefficient costs a degree of freedom."""
    beliefs: list[Belief] = []
    residual = total = df = log_volume = 0.0
    for step in space.steps:
        variance = step.motion.variance(scales) / space.noise**2
        prior = advance(beliefs[-1] if beliefs else None, step, variance, scales)
        belief, squares = condition(prior, step)
        beliefs.append(belief)
        residual, df = residual + squares, df - np.isinf(variance).sum()
        log_volume -= prior.log_determinant + linalg.log_determinant(belief.precision_cholesky)
        if seen := step.statistics:
            total, df, log_volume = (
                total + seen.squares,
                df + seen.count,
                log_volume + seen.log_weight,
            )
    scale = noise_scale(residual, df, total)
    return Filtered(beliefs, scale, float(df), log_evidence(scale, df, log_volume))


# MERGED: Every season given them all: posteriors, joint draws, and the evidence's gradient.
@dataclass(frozen=True)
class Smoothed:
    """One season given them all. In terms of its prior, mean = m⁻ + P⁻ `pull` and
    covariance = P⁻ − P⁻ `information` P⁻; these two also give the evidence its gradient."""

    belief: Belief
    mean: np.ndarray
    pull: np.ndarray
    information: np.ndarray
    later_information: np.ndarray

    @property
    def covariance(self) -> np.ndarray:
        filtered = self.belief.covariance
        return filtered - linalg.product(linalg.product(filtered, self.later_information), filtered)


def smooth(filtered: Filtered) -> Iterator[Smoothed]:
    """The seasons from last to first. No innovation variance is inverted, so any may be zero."""
    size = len(filtered.beliefs[-1].mean)
    later_pull, later = np.zeros(size), np.zeros((size, size))
    for belief in reversed(filtered.beliefs):
        precision = belief.prior.dense_precision
        mean = belief.mean + belief.covariance @ later_pull
        pull = precision @ (mean - belief.prior.mean)
        gain = linalg.product(precision, belief.covariance)
        unexplained = precision - linalg.product(gain, later) if later.any() else precision
        information = precision - linalg.product(unexplained, gain.T)
        yield Smoothed(belief, mean, pull, information, later)
        back = belief.prior.transition.T.tocsr()
        later_pull, later = back @ pull, linalg.sandwich(back, information)


class Slopes(NamedTuple):
    """Of the log marginal likelihood in the log of each scale.

    `curvature` is rough: the expected one, were no two coefficients confounded.
    """

    gradient: dict[str, float]
    curvature: dict[str, float]


def evidence_slopes(filtered: Filtered, scales: Values) -> Slopes:
    """By one pass of the smoother.

    With r the pull and N the information, ∂/∂v_i = (r_i²/σ² − N_ii) / 2, and
    ∂/∂T = r m'/σ² − N T P for the season before's smoothed mean m and filtered covariance P.
    """
    noise, persistence = filtered.scale**2, scales.get(PERSISTENCE, 1)
    gradient, curvature = (dict.fromkeys([*scales, PERSISTENCE], 0.0) for _ in range(2))

    def add(belief: Belief, pull: np.ndarray, information: np.ndarray) -> None:
        by_log_variance = belief.prior.variance * (pull**2 / noise - information) / 2
        for key, power in belief.step.motion.powers.items():
            gradient[key] += power @ by_log_variance
            curvature[key] += np.sum((power * belief.prior.variance * information) ** 2) / 2

    if len(filtered.beliefs) == 1:  # then only a diagonal is needed, which is far cheaper
        (belief,), root = filtered.beliefs, filtered.latest.root
        mixing, precision = belief.step.to_innovations, 1 / belief.prior.variance
        remaining = _innovation_variances(root, mixing)
        pull = precision * (mixing @ (belief.mean - belief.prior.mean))
        add(belief, pull, precision - precision**2 * remaining)
        return Slopes(gradient, curvature)

    after: Smoothed | None = None
    for now in smooth(filtered):
        add(now.belief, now.pull, np.diag(now.information))
        if after:
            persisting = after.belief.step.persisting
            carried = after.belief.prior.transition @ now.belief.covariance
            slope = after.pull @ (persisting @ now.mean) / noise
            slope -= np.vdot(persisting.T @ after.information, carried.T)
            gradient[PERSISTENCE] += persistence * slope
            kept = persistence * (persisting @ now.belief.mean)
            curvature[PERSISTENCE] += np.diag(after.information) @ kept**2 / noise
        after = now
    return Slopes(gradient, curvature)


def _innovation_variances(root: np.ndarray, mixing: sparse.csr_array) -> np.ndarray:
    """The diagonal of M A⁻¹ M', where M differs from the identity in only a few columns."""
    change = mixing - sparse.eye_array(len(root))
    few = np.unique(change.indices)
    loadings, across = change[:, few].toarray(), root.T @ root[:, few]
    return column_squares(root) + ((2 * across + loadings @ across[few]) * loadings).sum(1)


def season_posteriors(filtered: Filtered) -> list[Posterior]:
    """For each season that was played, its own coefficients given every season."""
    if len(filtered.beliefs) == 1:
        return [filtered.latest]
    posteriors = []
    for now in smooth(filtered):
        if own := now.belief.step.own:
            covariance = np.ascontiguousarray(now.covariance[:own, :own])
            factor, noise = linalg.factor_of_inverse(covariance), (filtered.scale, filtered.df)
            posteriors.append(Posterior(now.mean[:own], factor, *noise, covariance))
    return posteriors[::-1]


def draw_seasons(
    filtered: Filtered, sigma: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Joint draws of every season that was played, made from the last to the first.

    A season is drawn from its filtered posterior and stepped forward. The gap between where that
    lands and the next season's actual draw is then regressed back, with gain P T' (P⁻)⁻¹.
    """
    if not len(sigma):
        return [np.empty((0, 0)) for belief in filtered.beliefs if belief.step.statistics]
    draws = filtered.latest.draw(sigma, rng)
    seasons, later = [draws[:, : filtered.beliefs[-1].step.own]], filtered.beliefs[-1].prior
    for number, belief in reversed(list(enumerate(filtered.beliefs[:-1]))):
        gain = linalg.product(later.precision, later.transition @ belief.covariance)
        kept = np.eye(len(belief.mean)) - later.transition.T @ gain
        gap = normal_rows(sigma, len(later.mean), rng)
        gap *= np.sqrt(later.variance).astype(gap.dtype)
        gap += draws
        gap -= later.mean.astype(gap.dtype)
        draws = linalg.product(filtered.posterior(number).deviations(sigma, rng), kept)
        draws += linalg.product(gap, gain)
        draws += belief.mean.astype(draws.dtype)
        later = belief.prior
        if belief.step.statistics:
            seasons.append(draws[:, : belief.step.own])
    return seasons[::-1]


def variance_of_sum(filtered: Filtered, weights: Mapping[int, np.ndarray]) -> float:
    """Var(Σ a_t' x_t) / σ² given every season, for `weights` a_t on the first entries of steps t.

    Read backward, x_t = G x_(t+1) + e_t with G = P T' (P⁻)⁻¹, where the e_t are independent with
    covariance P − G T P. So a weight w adds w' (P − G T P) w, and passes G' w to the next step.
    """
    variance, spread = 0.0, np.zeros(0)
    for number, belief in enumerate(filtered.beliefs):
        moved = belief.prior.transition @ spread
        carried = belief.prior.precision @ moved
        variance -= carried @ moved
        if number in weights:
            carried[: len(weights[number])] += weights[number]
        spread = linalg.solve(belief.precision_cholesky, carried)
        variance += carried @ spread
    return variance
