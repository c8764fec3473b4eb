"""The coordinates in which NUTS moves Gaussian innovations.

Each is a change of variables only: the variable that is sampled is given whatever distribution
makes the innovations follow their prior. What it buys is a posterior near N(0, I) at any scale.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import eigh, lapack

from bayesrapm.exact.response import Regression, Response
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.statistics import Statistics
from bayesrapm.model.transition import Values
from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.states import StateVector
from bayesrapm.sampling.variables import times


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
    rotated = _whitened("rating_raw", score, spectrum, penalty, sigma)

    fitted = times(others, gram[players:, players:])
    explained = (others * (2 * data(moment[players:]) - fitted)).sum()
    explained += (rotated * (2 * score - data(spectrum) * rotated)).sum()
    return data(basis) @ rotated, explained


def players_in_leading_directions(
    statistics: Statistics, unit: np.ndarray, penalty: Tensor, others: Tensor, sigma: Tensor
) -> Tensor:
    """The same innovations, for a likelihood that goes stint by stint and so needs u at every step.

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
    rotated = _whitened("rating_raw", score, spectrum, penalty, sigma)
    return data(unit) * (rotated - data(v.T) @ rotated @ data(w.T))


@dataclass
class Bases:
    """Innovations that follow the `scales`, and the `earlier` ones among the rows `shared`.

    How they follow is taken from the exact engine, at likely `reference` values of the scales.
    """

    space: StateSpace
    reference: Callable[[], Values]
    shared: np.ndarray
    scales: Mapping[str, Tensor]
    earlier: StateVector

    def rotated(self, name: str, rows: np.ndarray, sd: Tensor, keys: list[str]) -> Tensor:
        """Innovations with one prior `sd`, which depends on the scales with these `keys`.

        In units of the reference sd, a direction with posterior variance c has precision 1/c − 1
        from the stints. That stays as the sd moves, so the basis holds near zero and far above it.
        """
        regression, unit = self._response.regression(rows, self.earlier.rows), self._response.sd
        variance, rotation = eigh(self._response.spread(rows, regression), driver="evd")
        variance = variance.clip(1e-12, 1)
        slopes = np.hstack(
            [regression.on_followed, regression.on_scales * ~np.isin(list(self.scales), keys)]
        )
        to_score = rotation / variance
        score = data(self._response.mean[rows] / unit[rows] @ to_score)
        score += times(self._departures(regression), slopes.T @ to_score)
        penalty = (data(unit[rows[0]]) / sd) ** 2
        rotated = _whitened(name, score, 1 / variance - 1, penalty, pt.ones(()))
        return times(rotated, rotation.T * unit[rows])

    def shifted(self, name: str, rows: np.ndarray, sd: Tensor) -> Tensor:
        """Innovations too many or too varied to rotate: non-centred, and less their response.

        The stints say less about most players' seasons than the prior does.
        """
        shift = data(np.zeros(len(rows)))
        if self.scales or len(self.earlier.rows) > 1:
            regression = self._response.regression(rows, self.earlier.rows)
            slopes = np.hstack([regression.on_followed, regression.on_scales])
            shift = times(self._departures(regression), slopes.T)
        return sd * (pm.Normal(name, -shift) + shift)

    def _departures(self, regression: Regression) -> Tensor:
        """How far what is followed, and then each scale, is from its reference."""
        followed = self.earlier[regression.followed] - data(
            self._response.mean[regression.followed]
        )
        # Like the log of a scale near the reference, but bounded as the scale goes to zero.
        scales = [4 * v / (v + data(self._reference[key])) - 2 for key, v in self.scales.items()]
        return pt.concatenate([followed, pt.as_tensor(scales or np.empty(0))])

    @cached_property
    def _reference(self) -> Values:
        return self.reference()

    @cached_property
    def _response(self) -> Response:
        return Response.of(self.space, self._reference, self.shared)


def _whitened(
    name: str, score: Tensor, spectrum: np.ndarray, penalty: Tensor, sigma: Tensor
) -> Tensor:
    """a ~ N(0, σ²/penalty), sampled as z in `centre + width z`. That removes the funnel between a
    and its scale, if the log likelihood is about Σ (score a − spectrum a²/2) / σ²."""
    precision = data(spectrum) + penalty
    centre, width = score / precision, sigma / pt.sqrt(precision)
    z = pm.Normal(name, -centre / width, pt.sqrt(precision / penalty))
    return centre + width * z
