"""Point estimates from resampled games, at a fixed prior."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import get_lapack_funcs

from bayesrapm.design.rows import Design
from bayesrapm.design.statistics import by_game
from bayesrapm.errors import InputError
from bayesrapm.exact import linalg
from bayesrapm.exact.conjugate import Posterior

_BATCH = 16
# Single precision halves the work. Below this variance inflation it still gives five digits.
_WELL_CONDITIONED = 100


def refits(
    design: Design, game: np.ndarray, posterior: Posterior, counts: np.ndarray
) -> Iterator[np.ndarray]:
    """The posterior mean for each row of `counts`, which says how many times each game is taken.

    The fit took each game once, so a resample adds c = count − 1 times each game's statistics.
    With r the fit's residuals, that moves the mean by (A + Σ c Z'WZ)⁻¹ Σ c Z'Wr.
    """
    factor, mean = posterior.precision_cholesky, posterior.location
    precision = linalg.product(factor, factor.T)
    inflation = np.max(np.diag(precision) * posterior.unit_variance)
    resampled = precision.astype(np.float32 if inflation < _WELL_CONDITIONED else np.float64)
    residuals = replace(design, target=design.target - design.fitted(mean))
    places, grams, moments = by_game(residuals, game, len(mean))
    fitted, grams = resampled.copy(), grams.astype(resampled.dtype)
    at_places = fitted.ravel()[places]
    (solve,) = get_lapack_funcs(["posv"], [resampled])

    for batch in np.array_split(counts - 1, -(-len(counts) // _BATCH)):
        extra = batch.T.astype(resampled.dtype, order="C")
        for change, moment in zip((grams @ extra).T, (moments @ extra).T, strict=True):
            resampled[...] = fitted
            resampled.ravel()[places] = at_places + change
            _, shift, failed = solve(resampled.T, moment, lower=True, overwrite_a=True)
            if failed:
                raise InputError(
                    "A resample left a coefficient undetermined: there are too few games."
                )
            yield mean + shift
