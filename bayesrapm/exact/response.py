"""How the innovations of a state-space model respond to its effects and scales.

Each of these few parameters is correlated with thousands of innovations, which slows NUTS. With
the response subtracted from the innovations, they move freely.
"""

from dataclasses import dataclass

import numpy as np

from bayesrapm.design.scales import Scales
from bayesrapm.design.state import StateSpace
from bayesrapm.exact.kalman import run_filter, smooth

_STEP = 0.01


@dataclass(frozen=True)
class Response:
    """Standardised innovations move by `slopes` (h − `centre`), with a row for every entry of every
    state. h is γ, followed by the logs of the scales that are learned."""

    slopes: np.ndarray
    centre: np.ndarray


def response(space: StateSpace, reference: Scales, learned: np.ndarray) -> Response:
    """The response near `reference`. `learned` are places in `Scales.values`."""
    innovations, effects, by_effect = _innovations(space, reference)
    slopes = [by_effect]
    for scale in learned:
        values = reference.values
        values[scale] *= np.exp(-_STEP)
        moved, moved_effects, _ = _innovations(space, Scales.of(values))
        slopes.append((innovations - moved - by_effect @ (effects - moved_effects)) / _STEP)
    return Response(np.column_stack(slopes), np.append(effects, np.log(reference.values[learned])))


def _innovations(space: StateSpace, scales: Scales) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The posterior means of the standardised innovations and of γ, and the regression of one on
    the other. γ is part of every state, so the smoother has its covariance with all of them."""
    filtered = run_filter(space, scales.variances(space), scales.persistence)
    size, moments = len(space.effect_precision), []
    for now in smooth(filtered):
        effects = slice(now.season.step.observed - size, now.season.step.observed)
        moments.append(np.column_stack([now.mean, now.covariance[:, effects]]))
    before = start = moments[-1][effects]

    rows = []
    for season, state in zip(filtered.seasons, reversed(moments), strict=True):
        innovation = state - season.transition @ before
        innovation[:, 0] -= season.step.offset
        sd = filtered.scale * np.sqrt(np.where(season.variance > 0, season.variance, np.inf))
        rows.append(innovation / sd[:, None])
        before = state
    table = np.vstack(rows)
    return table[:, 0], start[:, 0], np.linalg.solve(start[:, 1:], table[:, 1:].T).T
