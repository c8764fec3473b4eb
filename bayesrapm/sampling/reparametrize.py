"""The coordinates in which NUTS moves Gaussian innovations.

Each is a change of variables only: the variable that is sampled is given whatever distribution
makes the innovations follow their prior. What it buys is a posterior near N(0, I) at any scale.

A scale, or a coefficient that many players share, is correlated with thousands of innovations,
which slows NUTS. With their response to it subtracted from them, it moves freely.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import eigh, lapack

from bayesrapm.exact.kalman import Filtered, run_filter, smooth_means
from bayesrapm.model.observation import Statistics
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.transition import Values
from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.variables import times

_STEP = 0.01
# A coefficient is left out of a response unless it explains this much variance, over all of it.
_WORTH_FOLLOWING = 0.05


class StateVector:
    """A vector over the states that is filled in piece by piece. What is not filled is zero."""

    def __init__(self, size: int) -> None:
        self.pieces: list[tuple[np.ndarray, Tensor]] = []
        self.size = size

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(rows for rows, _ in self.pieces)])

    def add(self, rows: np.ndarray, values: Tensor) -> None:
        self.pieces.append((rows, values))

    def __getitem__(self, wanted: np.ndarray) -> Tensor:
        """Only the pieces that are wanted enter the graph, and are reordered only if need be."""
        pieces = [(rows, values) for rows, values in self.pieces if np.isin(rows, wanted).any()]
        if not pieces:
            return data(np.zeros(len(wanted)))
        pieces.sort(key=lambda piece: piece[0][0])
        rows = np.concatenate([rows for rows, _ in pieces])
        if np.array_equal(rows, wanted):
            return pt.concatenate([values for _, values in pieces])
        place = np.full(self.size, len(rows))
        place[rows] = np.arange(len(rows))
        return pt.concatenate([*(values for _, values in pieces), pt.zeros(1)])[data(place[wanted])]


def players_in_eigenbasis(
    statistics: Statistics, unit: np.ndarray, penalty: Tensor, others: Tensor, sigma: Tensor
) -> tuple[Tensor, Tensor]:
    """One season's innovations u ~ N(0, σ² unit² / λ), and the squares that the model explains.

    u = unit ∘ Ua, where U diagonalises the rescaled Gram matrix. A rotation leaves the prior
    a ~ N(0, σ²/λ) as it is and makes the likelihood a plain sum, so a gradient costs one pass over
    the players instead of one over their pairs.
    """
    players, gram, moment = len(unit), statistics.gram, statistics.moment
    eigenvalues, rotation = eigh(unit[:, None] * gram[:players, :players] * unit, driver="evd")
    basis, spectrum = unit[:, None] * rotation, np.maximum(eigenvalues, 0)
    score = data(moment[:players] @ basis) - times(others, gram[players:, :players] @ basis)
    rotated = _whiten("rating_raw", score, spectrum, penalty, sigma)

    fitted = times(others, gram[players:, players:])
    explained = (others * (2 * data(moment[players:]) - fitted)).sum()
    explained += (rotated * (2 * score - data(spectrum) * rotated)).sum()
    return data(basis) @ rotated, explained


def players_in_leading_directions(
    statistics: Statistics, unit: np.ndarray, penalty: Tensor, others: Tensor, sigma: Tensor
) -> Tensor:
    """One season's innovations u, for a likelihood that goes stint by stint and so needs all of u.

    The full rotation would cost as much as the stints. This one, Q = I − WV', is a few reflections
    that bring the leading eigenvectors onto axes. Those, about two a team, limit the step size.
    """
    players, gram = len(unit), statistics.gram
    scaled, few = unit[:, None] * gram[:players, :players] * unit, players // 8 + 1
    leading = eigh(scaled, subset_by_index=(players - few, players - 1))[1]
    packed, triangle, _ = lapack.dgeqrt(few, leading)
    v = np.tril(packed, -1) + np.eye(players, few)
    w = v @ triangle

    def times_q(matrix: np.ndarray) -> np.ndarray:
        return matrix - matrix @ w @ v.T

    spectrum = np.maximum(times_q(times_q(scaled).T).diagonal(), 0)
    score = data(times_q(statistics.moment[:players] * unit))
    score -= times(others, times_q(gram[players:, :players] * unit))
    rotated = _whiten("rating_raw", score, spectrum, penalty, sigma)
    return data(unit) * (rotated - data(v.T) @ rotated @ data(w.T))


class LinearShift(NamedTuple):
    """The slopes of standardised innovations on those `followed`, and on the scales' logs."""

    followed: np.ndarray
    on_followed: np.ndarray
    on_scales: np.ndarray


@dataclass(frozen=True)
class PosteriorSensitivity:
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
        mean, sd = _innovation_moments(filtered)
        moved = np.zeros((2, len(mean), len(space.model.learned)))
        for column, scale in enumerate(space.model.learned):
            lower = {**scales, scale.key: scales[scale.key] * np.exp(-_STEP)}
            other, other_sd = _innovation_moments(run_filter(space, lower))
            moved[:, :, column] = mean - other, mean / sd - other / other_sd
        # Moving a prior mean moves every posterior mean by the covariance over the prior variance.
        offsets = np.zeros((len(mean), len(shared)))
        offsets[shared, np.arange(len(shared))] = sd[shared] ** 2
        return cls(mean, sd, shared, _response_to(offsets, filtered), *moved / _STEP)

    def regress(self, places: np.ndarray, earlier: np.ndarray) -> LinearShift:
        """Regress the innovations at `places` on the `earlier` ones that matter, and on scales."""
        columns = np.flatnonzero(np.isin(self.shared, earlier))
        covariance = self.covariance[np.ix_(places, columns)] / self.sd[places, None]
        explained = (covariance**2).sum(0) / self.covariance[self.shared[columns], columns]
        worth = explained > _WORTH_FOLLOWING
        followed = self.shared[columns[worth]]
        within = self.covariance[np.ix_(followed, columns[worth])]
        slopes = np.linalg.solve(within, covariance[:, worth].T).T
        on_scales = self.moved_standardised[places] - slopes @ self.moved[followed]
        return LinearShift(followed, slopes, on_scales)

    def residual_covariance(self, places: np.ndarray, regression: LinearShift) -> np.ndarray:
        """The covariance that their regression leaves in some shared, standardised innovations."""
        with_own = self.covariance[:, np.searchsorted(self.shared, places)] / self.sd[places]
        explained = regression.on_followed @ with_own[regression.followed]
        return with_own[places] / self.sd[places, None] - explained


def _innovation_moments(filtered: Filtered) -> tuple[np.ndarray, np.ndarray]:
    """The innovations' posterior means, and their prior sds, infinite for those that are fixed."""
    offset = np.concatenate([each.step.transition.offset for each in filtered])
    variance = np.concatenate([each.variance for each in filtered])
    priors = [each.prior_mean for each in filtered]
    means = _innovations(filtered, priors, [each.posterior.mean for each in filtered])
    sigma = filtered[-1].posterior.scale
    return means - offset, sigma * np.sqrt(np.where(variance > 0, variance, np.inf))


def _response_to(offsets: np.ndarray, filtered: Filtered) -> np.ndarray:
    """What each column of `offsets`, added to the transitions', adds to the mean innovations."""
    ends = np.cumsum([len(each.variance) for each in filtered])
    priors, means = [], [np.empty((0, offsets.shape[1]))]
    for each, offset in zip(filtered, np.split(offsets, ends[:-1]), strict=True):
        priors.append(each.matrix @ means[-1] + each.step.from_innovations @ offset)
        means.append(each.posterior.inverse @ (each.prior_precision @ priors[-1]))
    return _innovations(filtered, priors, means[1:])


def _innovations(
    filtered: Filtered, priors: list[np.ndarray], means: list[np.ndarray]
) -> np.ndarray:
    """Each smoothed state less what it inherits, given the steps' prior and filtered means."""
    states = [mean for mean, _ in smooth_means(filtered, priors, means)][::-1]
    steps = zip(filtered, [states[0][:0], *states], states, strict=False)
    return np.concatenate([s.step.to_innovations @ now - s.matrix @ last for s, last, now in steps])


@dataclass
class Bases:
    """Makes innovations that move with the `scales`, and with `earlier` ones among rows `shared`.

    How they move is taken from the exact engine, at likely `reference` values of the scales.
    """

    space: StateSpace
    reference: Callable[[], Values]
    shared: np.ndarray
    scales: Mapping[str, Tensor]
    earlier: StateVector

    def rotate(self, name: str, rows: np.ndarray, sd: Tensor, keys: list[str]) -> Tensor:
        """Innovations with one prior `sd`, which depends on the scales with these `keys`.

        In units of the reference sd, a direction with posterior variance c has precision 1/c − 1
        from the stints. That stays as the sd moves, so the basis holds near zero and far above it.
        """
        regression, unit = self._posterior.regress(rows, self.earlier.rows), self._posterior.sd
        covariance = self._posterior.residual_covariance(rows, regression)
        variance, rotation = eigh(covariance, driver="evd")
        variance = variance.clip(1e-12, 1)
        on_other_scales = regression.on_scales * ~np.isin(list(self.scales), keys)
        slopes = np.hstack([regression.on_followed, on_other_scales])
        to_score = rotation / variance
        score = data(self._posterior.mean[rows] / unit[rows] @ to_score)
        score += times(self._departures(regression), slopes.T @ to_score)
        penalty = (data(unit[rows[0]]) / sd) ** 2
        rotated = _whiten(name, score, 1 / variance - 1, penalty, pt.ones(()))
        return times(rotated, rotation.T * unit[rows])

    def shift(self, name: str, rows: np.ndarray, sd: Tensor) -> Tensor:
        """Innovations too many or too varied to rotate: non-centred, and less their response.

        The stints say less about most players' seasons than the prior does.
        """
        shift = data(np.zeros(len(rows)))
        if self.scales or len(self.earlier.rows) > 1:
            regression = self._posterior.regress(rows, self.earlier.rows)
            slopes = np.hstack([regression.on_followed, regression.on_scales])
            shift = times(self._departures(regression), slopes.T)
        return sd * (pm.Normal(name, -shift) + shift)

    def _departures(self, regression: LinearShift) -> Tensor:
        """How far each followed innovation, and then each scale, is from its reference value."""
        rows = regression.followed
        followed = self.earlier[rows] - data(self._posterior.mean[rows])
        # Like the log of a scale near the reference, but bounded as the scale goes to zero.
        scales = [4 * v / (v + data(self._reference[key])) - 2 for key, v in self.scales.items()]
        return pt.concatenate([followed, pt.as_tensor(scales or np.empty(0))])

    @cached_property
    def _reference(self) -> Values:
        return self.reference()

    @cached_property
    def _posterior(self) -> PosteriorSensitivity:
        return PosteriorSensitivity.of(self.space, self._reference, self.shared)


def _whiten(
    name: str, score: Tensor, spectrum: np.ndarray, penalty: Tensor, sigma: Tensor
) -> Tensor:
    """a ~ N(0, σ²/penalty), sampled as z in `centre + width z`. That removes the funnel between a
    and its scale, if the log likelihood is about Σ (score a − spectrum a²/2) / σ²."""
    precision = data(spectrum) + penalty
    centre, width = score / precision, sigma / pt.sqrt(precision)
    z = pm.Normal(name, -centre / width, pt.sqrt(precision / penalty))
    return centre + width * z
