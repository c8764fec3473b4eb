"""How a model's innovations respond to one another and to its scales.

A scale, or a coefficient that many players share, is correlated with thousands of innovations,
which slows NUTS. With their response to it subtracted from them, it moves freely.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayesrapm.exact.kalman import Filtered, run_filter
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.transition import Values

_STEP = 0.01
# A coefficient is left out of a response unless it explains this much variance, over all of it.
_WORTH_FOLLOWING = 0.05


class Regression(NamedTuple):
    """The slopes of standardised innovations on those `followed`, and on the scales' logs."""

    followed: np.ndarray
    on_followed: np.ndarray
    on_scales: np.ndarray


@dataclass(frozen=True)
class Response:
    """The posterior of every step's innovations, end to end, near some reference scales.

    `sd` is their prior sd, `covariance` theirs with those at the places `shared`, and `moved` how
    their means, and their standardised means, change with the log of each learned scale.
    """

    mean: np.ndarray
    sd: np.ndarray
    shared: np.ndarray
    covariance: np.ndarray
    moved: np.ndarray
    moved_standardised: np.ndarray

    @classmethod
    def of(cls, space: StateSpace, scales: Values, shared: np.ndarray) -> Self:
        filtered = run_filter(space, scales)
        mean, sd = _means(filtered)
        moved = np.zeros((2, len(mean), len(space.model.learned)))
        for column, scale in enumerate(space.model.learned):
            lower = {**scales, scale.key: scales[scale.key] * np.exp(-_STEP)}
            other, other_sd = _means(run_filter(space, lower))
            moved[:, :, column] = mean - other, mean / sd - other / other_sd
        # Moving a prior mean moves every posterior mean by the covariance over the prior variance.
        offsets = np.zeros((len(mean), len(shared)))
        offsets[shared, np.arange(len(shared))] = sd[shared] ** 2
        return cls(mean, sd, shared, _innovations(filtered, offsets), *moved / _STEP)

    def regression(self, places: np.ndarray, earlier: np.ndarray) -> Regression:
        """Of the innovations at `places`, on those at the `earlier` places that matter to them."""
        columns = np.flatnonzero(np.isin(self.shared, earlier))
        covariance = self.covariance[np.ix_(places, columns)] / self.sd[places, None]
        explained = (covariance**2).sum(0) / self.covariance[self.shared[columns], columns]
        worth = explained > _WORTH_FOLLOWING
        followed = self.shared[columns[worth]]
        within = self.covariance[np.ix_(followed, columns[worth])]
        slopes = np.linalg.solve(within, covariance[:, worth].T).T
        on_scales = self.moved_standardised[places] - slopes @ self.moved[followed]
        return Regression(followed, slopes, on_scales)

    def spread(self, places: np.ndarray, regression: Regression) -> np.ndarray:
        """The covariance that their regression leaves in some shared, standardised innovations."""
        with_own = self.covariance[:, np.searchsorted(self.shared, places)] / self.sd[places]
        explained = regression.on_followed @ with_own[regression.followed]
        return with_own[places] / self.sd[places, None] - explained


def _means(filtered: Filtered) -> tuple[np.ndarray, np.ndarray]:
    """The innovations' posterior means, and their prior sds, infinite for those that are fixed."""
    offset = np.concatenate([belief.step.motion.offset for belief in filtered.beliefs])
    variance = np.concatenate([belief.prior.variance for belief in filtered.beliefs])
    means = _smoothed(filtered, [(b.prior.mean, b.mean) for b in filtered.beliefs])
    return means - offset, filtered.scale * np.sqrt(np.where(variance > 0, variance, np.inf))


def _innovations(filtered: Filtered, offsets: np.ndarray) -> np.ndarray:
    """What each column of `offsets`, added to the motions', adds to the posterior innovations."""
    ends = np.cumsum([len(belief.mean) for belief in filtered.beliefs])
    mean, means = np.empty((0, offsets.shape[1])), []
    for belief, offset in zip(filtered.beliefs, np.split(offsets, ends[:-1]), strict=True):
        prior = belief.prior.transition @ mean + belief.step.from_innovations @ offset
        mean = belief.covariance @ (belief.prior.precision @ prior)
        means.append((prior, mean))
    return _smoothed(filtered, means)


def _smoothed(filtered: Filtered, means: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """From each step's prior and filtered means, what the smoothed states do not inherit."""
    pull = np.zeros_like(means[-1][1])
    states: list[np.ndarray] = []
    for belief, (prior, mean) in zip(filtered.beliefs[::-1], means[::-1], strict=True):
        states.insert(0, mean + belief.covariance @ pull if states else mean)
        pull = belief.prior.transition.T @ (belief.prior.precision @ (states[0] - prior))
    pairs = zip(filtered.beliefs, [states[0][:0], *states], states, strict=False)
    return np.concatenate(
        [b.step.to_innovations @ now - b.prior.transition @ last for b, last, now in pairs]
    )
