"""The Gaussian update, and the filter that repeats it over seasons. Covariances are over σ²."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bayesrapm.exact import linalg
from bayesrapm.exact.posterior import Posterior, log_evidence, noise_scale
from bayesrapm.model.motion import Values
from bayesrapm.model.space import StateSpace, Step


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
