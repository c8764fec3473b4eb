"""Point estimates from resampled games, at a fixed prior."""

from collections.abc import Iterator

import numpy as np

from bayesrapm.design.rows import Design
from bayesrapm.design.statistics import by_game
from bayesrapm.exact import linalg
from bayesrapm.exact.conjugate import Posterior


def refits(
    design: Design, game: np.ndarray, posterior: Posterior, counts: np.ndarray
) -> Iterator[np.ndarray]:
    """The posterior mean for each row of `counts`, which says how many times each game is taken.

    The fit took each game once, so a resample adds (count − 1) of each game's statistics.
    """
    factor, size = posterior.precision_cholesky, len(posterior.location)
    precision = linalg.product(factor, factor.T)
    moment = precision @ posterior.location
    places, grams, moments = by_game(design, game, size)
    for extra in counts - 1.0:
        resampled = precision.copy()
        resampled.ravel()[places] += grams @ extra
        yield linalg.solve(linalg.cholesky(resampled, overwrite=True), moment + moments @ extra)
