"""What the sampler is handed, against the same density and gradient in plain PyMC."""

import ctypes

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

import bayesrapm as br
from bayesrapm.sampling import density, elementary
from bayesrapm.sampling.graphs import Graph, data_as_inputs
from bayesrapm.sampling.ops import sparse_product
from tests.planted import detailed
from tests.sampling.test_likelihoods import turnovers
from tests.sampling.test_models import random_point
from tests.textbook import net_rows, side_rows


def league(teams):
    return detailed(br.simulate(teams=teams, games=6, roster=7, random_seed=teams))


def sampler_density(estimator, stints, point):
    """The status, log density and gradient that nutpie would get."""
    with data_as_inputs():
        model = estimator.build(stints)
    compiled = density.for_nutpie(model, list(point.values()))
    at = np.hstack(list(point.values()))
    slope, value = np.empty_like(at), np.empty(1)
    pointers = [each.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for each in (at, slope, value)]
    status = compiled.compiled_logp_func.ctypes(len(at), *pointers, compiled.user_data.ctypes.data)
    return status, value.item(), slope


def plain_likelihood(name, model, stints):
    if name in ("normal", "student_t"):
        lineups, target, weight = net_rows(stints)
        mean = model.home_advantage + lineups @ model.rating
        sd = model.sigma * np.sqrt(weight.mean() / weight)
        if name == "normal":
            return pm.logp(pm.Normal.dist(mean, sd), target)
        return pm.logp(pm.StudentT.dist(nu=model.nu, mu=mean, sigma=sd), target)
    (rows, _, chances, stint), frame = side_rows(stints), stints.frame
    counts = np.where(rows[:, 1] > 0, frame.home_tov[stint], frame.away_tov[stint])
    parts = (model.scoring_level, model.home_advantage, model.offense, model.defense)
    linear = -rows @ pt.concatenate([pt.atleast_1d(part) for part in parts]) / 100
    usual = counts.sum() / chances.sum()
    if name == "poisson":
        return pm.logp(pm.Poisson.dist(chances * usual * pt.exp(linear / usual - 1)), counts)
    logit = special.logit(usual) + (linear - usual) / (usual * (1 - usual))
    return pm.logp(pm.Binomial.dist(chances.astype(int), logit_p=logit), counts)


@pytest.mark.parametrize("name", ["normal", "student_t", "poisson", "binomial"])
def test_one_compile_gives_plain_pymcs_density_and_gradient_in_any_league(name, monkeypatch):
    counts = name in ("poisson", "binomial")
    estimator = turnovers(name) if counts else br.RidgeRAPM(0.3, likelihood=name)
    first, stints = league(4), league(6)
    sampler_density(estimator, first, random_point(estimator.build(first), 0))
    monkeypatch.delattr(density, "_callback")

    model = estimator.build(stints)
    point = random_point(model, 1) | ({} if counts else {"sigma_log__": np.array(4.5)})
    (likelihood,) = model.replace_rvs_by_values([plain_likelihood(name, model, stints).sum()])
    logp = model.logp(model.free_RVs) + likelihood
    outputs = [logp, pm.pytensorf.gradient(logp, model.value_vars)]
    expected = model.compile_fn(outputs, inputs=model.value_vars, mode="FAST_COMPILE")(point)
    status, value, slope = sampler_density(estimator, stints, point)
    assert status == 0 and value == pytest.approx(expected[0], rel=1e-11)
    assert_allclose(slope, expected[1], rtol=1e-8, atol=1e-9)

    point["rating_raw"][0] = np.inf
    assert sampler_density(estimator, stints, point)[0] > 0


def test_another_number_in_a_prior_makes_another_graph():
    def graph(mean):
        estimator = br.RidgeRAPM(0.3, priors={"home_advantage": br.Prior("Laplace", mu=mean, b=1)})
        with data_as_inputs():
            model = estimator.build(league(4))
        return Graph.of(model.value_vars, [model.logp()])[0]

    assert graph(2) == graph(2) != graph(3)


def test_the_sparse_product_and_its_gradient_are_the_dense_ones_in_both_forms():
    rng = np.random.default_rng(0)
    dense = rng.integers(-1, 2, (9, 5)) * [1, 1, 0.3, 0, 1]
    vector, at, weights = pt.dvector(), rng.normal(size=5), rng.normal(size=9)
    product = sparse_product(sparse.csr_array(dense), vector, rng.permutation(9))
    found = [product, pt.grad(weights @ product, vector)]
    found += [each.owner.op.plain(*each.owner.inputs)[0] for each in found]
    values = pytensor.function([vector], found, mode="FAST_COMPILE")(at)
    for ours, expected in zip(values, [dense @ at, weights @ dense] * 2, strict=True):
        assert_allclose(ours, expected, atol=1e-14)


@pytest.mark.parametrize(
    ("kernel", "usual"),
    [
        (elementary.exp, np.exp),
        (elementary.log, np.log),
        (elementary.log1p, np.log1p),
        (elementary.softplus, special.softplus),
        (elementary.sigmoid, special.expit),
    ],
)
def test_elementary_functions_are_accurate_over_the_whole_line(kernel, usual):
    sizes = [np.geomspace(5e-324, 1e308, 2000), np.linspace(0, 3, 3001), np.linspace(3, 760, 2000)]
    x = np.hstack([*sizes, np.inf, np.nan])
    x = np.hstack([x, -x])
    with np.errstate(all="ignore"):
        assert_allclose([kernel(each) for each in x], usual(x), rtol=1e-15, atol=1e-307)
