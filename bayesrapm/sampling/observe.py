"""The likelihood of the stints, from their statistics or stint by stint. The two agree."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Constant
from scipy import sparse

from bayesrapm.model.state_space import StateSpace
from bayesrapm.sampling.graphs import Tensor, custom_dist, data
from bayesrapm.sampling.likelihoods import Expectation, Likelihood
from bayesrapm.sampling.ops import quadratic_form, sparse_product
from bayesrapm.sampling.variables import SamplerSpec, variable


def _explained_squares(space: StateSpace, coefficients: Tensor) -> Tensor:
    """y'Wy − Σ w̃ (y − Zθ)², for seasons whose coefficients lie end to end."""
    statistics = [season.statistics for season in space.seasons]
    moment = data(np.concatenate([each.moment for each in statistics]))
    quadratic = quadratic_form([each.gram for each in statistics], coefficients)
    return 2 * (moment * coefficients).sum() - quadratic


def observe(
    space: StateSpace,
    coefficients: Tensor,
    sigma: Tensor,
    spec: SamplerSpec,
    explained: Tensor | None = None,
) -> None:
    """Add the observed variable `stints`. `explained` may offer `_explained_squares` cheaper."""
    rows = _Stacked.of(space, coefficients, spec)
    if spec.uses_statistics:
        explained = _explained_squares(space, coefficients) if explained is None else explained
        _observe_statistics(space, rows, sigma, explained)
        return
    sd = sigma * data(rows.weight**-0.5)
    distribution = pm.Normal.dist(rows.mean, sd)
    if likelihood := spec.likelihood:
        parameters = {
            name: variable(name, spec.prior(name) or prior)
            for name, prior in likelihood.priors.items()
        }
        level = data(space.model.target.level)
        expected = Expectation(rows.mean, sigma, data(rows.weight), data(rows.chances), level)
        distribution = likelihood.of(expected, **parameters)
    observed = data(rows.observed)
    if (rows.decay == 1).all():
        pm.modelcontext(None).register_rv(distribution, "stints", observed=observed)
    else:
        pm.Potential("stints", (data(rows.decay) * pm.logp(distribution, observed)).sum())


@dataclass(frozen=True)
class _Stacked:
    """The rows of every season."""

    mean: Tensor
    observed: np.ndarray
    chances: np.ndarray
    weight: np.ndarray
    decay: np.ndarray

    @classmethod
    def of(cls, space: StateSpace, coefficients: Tensor, spec: SamplerSpec) -> Self:
        parts = []
        for season in space.seasons:
            rows = season.rows()
            seen = rows.target, rows.weight
            if spec.likelihood:
                seen = spec.likelihood.observed(rows, space.model.target, season.mean_weight)
            parts.append((rows.matrix, rows.sign, *seen, rows.weight, rows.decay))
        matrices, signs, *arrays = zip(*parts, strict=True)
        by_side = np.argsort(np.concatenate(signs), kind="stable")
        mean = sparse_product(sparse.block_diag(matrices, "csr"), coefficients, by_side)
        return cls(mean, *map(np.concatenate, arrays))


def _observe_statistics(
    space: StateSpace, rows: _Stacked, sigma: Tensor, explained: Tensor
) -> None:
    """Normal rows as one joint variable, whose density costs the same however many there are."""
    count, squares, log_weight = (
        data(sum(getattr(season.statistics, name) for season in space.seasons))
        for name in ("count", "squares", "log_weight")
    )
    # PyMC keeps these functions for the life of the process, so they must not hold the rows.
    checksum = _checksum(rows.observed)

    def density(
        value: Tensor, mean: Tensor, weight: Tensor, decay: Tensor, sigma: Tensor, explained: Tensor
    ) -> Tensor:
        if isinstance(value, Constant) and _checksum(value.data) == checksum:
            residual = squares - explained
        else:  # other data has been put in its place
            residual = (weight * decay * (value - mean) ** 2).sum()
        constant = (log_weight - count * np.log(2 * np.pi)) / 2
        return constant - count * pt.log(sigma) - residual / (2 * sigma**2)

    def draws(mean: Tensor, weight: Tensor, decay: Tensor, sigma: Tensor, *_: Tensor) -> Tensor:
        return pm.Normal.dist(mean, sigma * weight**-0.5)

    parameters = rows.mean, rows.weight, rows.decay, sigma, explained
    stints = custom_dist(parameters, dist=draws, logp=density, signature="(n),(n),(n),(),()->(n)")
    pm.modelcontext(None).register_rv(stints, "stints", observed=rows.observed)


def _checksum(values: np.ndarray) -> int:
    return zlib.crc32(values.astype(float).tobytes())


def compile_pointwise(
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
