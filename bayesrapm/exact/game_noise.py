"""The noise of a game's margin, as the latest games show it.

Stints of a game are negatively correlated, so adding up their noise would overstate it.
"""

from collections.abc import Sequence

import numpy as np

from bayesrapm.exact.gaussian import Gaussian
from bayesrapm.exact.kalman import Filtered
from bayesrapm.model.model import Margins, Model
from bayesrapm.model.state_space import StateSpace

# Noise is learned from the latest games, about an NBA season of them, since it drifts with the era.
RECENT_GAMES = 1200
# With few games to learn from, independent stints count as this many more.
PRIOR_GAMES = 5
_MOST_LEVERAGE = 0.95


def game_noise(
    misses: Sequence[np.ndarray], model: Model, belief: Gaussian, mean_weight: float
) -> tuple[float, float]:
    """The variance that each possession adds to a game's margin, and its degrees of freedom.

    `misses` are as from `fitted_misses`, in time order, and `belief` is the latest. A game with
    leverage h and variance V in its fitted margin would, left out, have missed by e / (1 − h), and
    V / (1 − h) of that miss's variance is the ratings' and not the noise's.
    """
    error, variance, exposure = np.hstack(misses)[:, -RECENT_GAMES:]
    variance = belief.noise_variance * variance
    independent = len(model.facets) * belief.noise_variance * mean_weight / 100**2
    rest = 1 - np.minimum(variance / (independent * exposure), _MOST_LEVERAGE)
    squares = max(np.sum(error**2 - variance * rest), 0)
    prior = PRIOR_GAMES * exposure.mean()
    noise = (squares + prior * independent) / (exposure @ rest**2 + prior)
    return float(noise), float(rest.sum()) + PRIOR_GAMES


def fitted_misses(margins: Margins, outcomes: np.ndarray, belief: Gaussian) -> np.ndarray:
    """Three rows over games that a belief has seen: error, variance over σ², and exposure."""
    matrix = margins.matrix(belief.mean)
    variance = belief.variances(matrix) / belief.noise_variance
    return np.array([outcomes - matrix @ belief.mean, variance, margins.exposure])


def filtered_misses(space: StateSpace, filtered: Filtered) -> list[np.ndarray]:
    """The misses of the latest seasons that the filter has seen, each as it stood when it ended."""
    model, wanted = space.model, RECENT_GAMES
    misses: list[np.ndarray] = []
    for season in reversed(space.seasons):
        if wanted > 0 and (number := space.step_number(season.year)) < len(filtered):
            belief = filtered[number].posterior
            margins = model.margins(season.stints, season.context).within(belief.index)
            misses.insert(0, fitted_misses(margins, model.target.outcomes(season.stints), belief))
            wanted -= len(season.stints.games)
    return misses
