"""A fast path for one season whose players' variances share all of their scales."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import eigh

from bayesrapm.model.statistics import Statistics
from bayesrapm.sampling.variables import Tensor, data


def players_in_eigenbasis(
    statistics: Statistics, unit: np.ndarray, penalty: Tensor, others: Tensor, sigma: Tensor
) -> tuple[Tensor, Tensor]:
    """The players' innovations u ~ N(0, σ² unit² / λ), and the squares that the model explains.

    u = unit ∘ Ua, where U diagonalises the rescaled Gram matrix. A rotation leaves the prior
    a ~ N(0, σ²/λ) as it is and makes the likelihood a plain sum, so a gradient costs one pass over
    the players instead of one over their pairs. NUTS moves each a as `centre + width z`, which
    removes the funnel between a and λ. That is a change of variables only: z is given whatever
    distribution makes a follow its prior.
    """
    players, gram, moment = len(unit), statistics.gram, statistics.moment
    eigenvalues, rotation = eigh(unit[:, None] * gram[:players, :players] * unit, driver="evd")
    basis, spectrum = unit[:, None] * rotation, data(np.maximum(eigenvalues, 0))
    score = data(moment[:players] @ basis) - times(others, gram[players:, :players] @ basis)

    centre, width = score / (spectrum + penalty), sigma / pt.sqrt(spectrum + penalty)
    z = pm.Normal("rating_raw", -centre / width, sigma / pt.sqrt(penalty) / width, shape=players)
    rotated = centre + width * z

    fitted = times(others, gram[players:, players:])
    explained = (others * (2 * data(moment[players:]) - fitted)).sum()
    explained += (rotated * (2 * score - spectrum * rotated)).sum()
    return data(basis) @ rotated, explained


def times(vector: Tensor, matrix: np.ndarray) -> Tensor:
    """vector @ matrix. With few rows, a fused loop is faster than a call to BLAS."""
    return vector @ data(matrix) if len(matrix) > 4 else (vector[:, None] * data(matrix)).sum(0)
