"""Densities and replicates of rows under a likelihood that is written in PyMC."""

from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesrapm.sampling.graphs import data
from bayesrapm.sampling.likelihoods import Expectation, Likelihood


def compiled(
    likelihood: Likelihood, level: float, rng: np.random.Generator | None = None
) -> Callable[..., np.ndarray]:
    """A function that gives log densities by (row, draw), or replicates if there is an `rng`.

    It takes the mean and sd by (row, draw), the chances and observed values by row, and the draws
    of each of the likelihood's parameters.
    """
    mean, sd, chances, value = pt.dmatrix(), pt.dmatrix(), pt.dvector(), pt.dvector()
    parameters = {name: pt.dvector() for name in likelihood.priors}
    rows = Expectation(mean, sd, pt.ones(()), chances[:, None], data(level))
    distribution = likelihood.of(rows, **parameters)
    output = distribution if rng else pm.logp(distribution, value[:, None])
    inputs = [mean, sd, chances, value, *parameters.values()]
    seed = int(rng.integers(2**63)) if rng else None
    return pm.pytensorf.compile(inputs, output, random_seed=seed, on_unused_input="ignore")
