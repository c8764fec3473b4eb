"""Each way of holding a Gaussian gives the same answers as its dense covariance."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from bayesrapm.exact.gaussian import DenseGaussian, LinearGaussian, SampledGaussian
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.transition import Transition

SIZE, DF, SQUARES = 6, 40, 90.0
INDEX = CoefficientIndex({"rating": pd.Index(range(SIZE))})
RNG = np.random.default_rng(1)
MEAN, OFFSET = RNG.normal(size=(2, SIZE))
ROOT, LOADINGS = RNG.normal(size=(2, SIZE, SIZE))
NOISE = RNG.uniform(size=SIZE)
PRECISION = ROOT @ ROOT.T + np.eye(SIZE)
COVARIANCE = SQUARES / (DF - 2) * np.linalg.inv(PRECISION)
DRAWS = RNG.normal(size=(500, SIZE)) @ ROOT

BY_FACTOR = DenseGaussian(INDEX, MEAN, SQUARES, DF, np.linalg.cholesky(PRECISION))
BELIEFS = {
    "by its factor": (BY_FACTOR, MEAN, COVARIANCE),
    "by its inverse": (
        DenseGaussian(INDEX, MEAN, SQUARES, DF, None, np.linalg.inv(PRECISION)),
        MEAN,
        COVARIANCE,
    ),
    "by draws": (
        SampledGaussian(INDEX, DRAWS, RNG.uniform(1, 2, len(DRAWS))),
        DRAWS.mean(0),
        np.cov(DRAWS.T),
    ),
    "as a function of another": (
        LinearGaussian(INDEX, BY_FACTOR, sparse.csr_array(LOADINGS), OFFSET, NOISE),
        LOADINGS @ MEAN + OFFSET,
        LOADINGS @ COVARIANCE @ LOADINGS.T + np.diag(NOISE),
    ),
}


@pytest.mark.parametrize("count", [3, 20])
@pytest.mark.parametrize("held", BELIEFS)
def test_linear_combinations_have_the_moments_of_the_dense_formula(held, count):
    belief, mean, covariance = BELIEFS[held]
    rows, others = (sparse.random_array((n, SIZE), density=0.6, rng=n).tocsr() for n in (count, 2))
    assert_allclose(belief.mean, mean)
    assert_allclose(belief.covariance(rows), rows @ covariance @ rows.T, atol=1e-12)
    assert_allclose(belief.covariance(rows, others), rows @ covariance @ others.T, atol=1e-12)
    assert_allclose(belief.variances(rows), np.diag(rows @ covariance @ rows.T), atol=1e-12)
    assert_allclose(belief.diagonal(np.array([4, 1])), np.diag(covariance)[[4, 1]], rtol=0.003)


@pytest.mark.parametrize("held", BELIEFS)
def test_draws_have_those_moments_too(held):
    belief, mean, covariance = BELIEFS[held]
    count, sd = 40_000, np.sqrt(np.diag(covariance))
    draws = belief.draw(count, np.random.default_rng(2)).values
    assert_allclose((draws.mean(0) - mean) / sd, 0, atol=4 / np.sqrt(count))
    assert_allclose((np.cov(draws.T) - covariance) / np.outer(sd, sd), 0, atol=6 / np.sqrt(count))


def test_chained_transitions_move_a_belief_as_they_do_one_by_one():
    scales = {"persistence": 0.8, "sd": 1.5}
    returning, everyone = np.array([0, 3]), np.arange(SIZE)
    legs = [
        (returning, Transition.of(2, 1, {"sd": 2}, offset=0.5, decays=1)),
        (everyone, Transition.of(SIZE, 2, {"sd": 2}, offset=-1, decays=1)),
    ]
    belief, mean, covariance = BELIEFS["as a function of another"]
    for places, leg in legs:
        moves = np.isin(everyone, places)
        kept = np.diag(np.where(moves, 0.8, 1))
        mean = kept @ mean + moves * leg.offset[0]
        covariance = kept @ covariance @ kept + np.diag(moves * leg.base[0] * 1.5**2)
    moved = belief.advance(Transition.chain(SIZE, legs, scales, joint=True), scales, None)
    assert_allclose(moved.mean, mean)
    assert_allclose(moved.covariance(INDEX.select(everyone)), covariance)
