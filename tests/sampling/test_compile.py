"""What the sampler is handed by our compiler and by nutpie's, against the density in plain PyMC."""

import ctypes
import subprocess
import sys

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import special

import bayesrapm as br
from bayesrapm.sampling import nuts
from bayesrapm.sampling.graphs import HAS_TESTED_VERSIONS, Graph, data_as_inputs
from bayesrapm.sampling.ops import quadratic_form
from tests.planted import detailed
from tests.sampling.harness import assert_engines_agree, random_point
from tests.sampling.test_likelihoods import turnovers
from tests.textbook import net_rows, side_rows

LIKELIHOODS = ["normal", "student_t", "poisson", "binomial"]
COUNTS = ["poisson", "binomial"]
needs_our_compiler = pytest.mark.skipif(
    not HAS_TESTED_VERSIONS, reason="nutpie or PyTensor is not the release that it is for"
)


def slow_except(quick):
    return [pytest.param(n, marks=() if n == quick else pytest.mark.slow) for n in LIKELIHOODS]


def league(teams):
    return detailed(br.simulate(teams=teams, games=6, roster=7, random_seed=teams))


def estimator_of(name):
    return turnovers(name) if name in COUNTS else br.RidgeRAPM(0.3, likelihood=name)


def as_fitted(name, stints):
    with data_as_inputs():
        return estimator_of(name).build(stints)


def density_at(compiled, point):
    """The status, log density and gradient that nutpie gets."""
    at = np.hstack(list(point.values()))
    slope, value = np.empty_like(at), np.empty(1)
    pointers = [each.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for each in (at, slope, value)]
    status = compiled.compiled_logp_func.ctypes(len(at), *pointers, compiled.user_data.ctypes.data)
    return status, value.item(), slope


def plain_likelihood(name, model, stints):
    if name not in COUNTS:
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


def value_and_gradient(model, logp, point):
    outputs = [logp, pm.pytensorf.gradient(logp, model.value_vars)]
    return model.compile_fn(outputs, inputs=model.value_vars, mode="FAST_COMPILE")(point)


def plain_density(name, stints):
    """A point, and the log density and gradient there with the likelihood written plainly."""
    model = estimator_of(name).build(stints)
    point = random_point(model, 1) | ({} if name in COUNTS else {"sigma_log__": np.array(4.5)})
    (likelihood,) = model.replace_rvs_by_values([plain_likelihood(name, model, stints).sum()])
    return point, value_and_gradient(model, model.logp(model.free_RVs) + likelihood, point)


def assert_same_density(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=1e-11)
    assert_allclose(found[1], expected[1], rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_a_model_has_plain_pymcs_density_and_gradient(name):
    stints = league(4)
    point, expected = plain_density(name, stints)
    model = as_fitted(name, stints)
    assert_same_density(value_and_gradient(model, model.logp(), point), expected)


@pytest.mark.slow
@needs_our_compiler
@pytest.mark.parametrize("name", slow_except("normal"))
def test_one_compile_gives_that_density_in_any_league(name, monkeypatch):
    from bayesrapm.sampling.compile import compile_model

    first = as_fitted(name, league(4))
    compile_model(first, first.initial_point())
    monkeypatch.delattr("bayesrapm.sampling.compile._compile_callback")

    stints = league(6)
    point, expected = plain_density(name, stints)
    compiled = compile_model(as_fitted(name, stints), point)
    status, *found = density_at(compiled, point)
    assert status == 0
    assert_same_density(found, expected)

    point["rating_raw"][0] = np.inf
    assert density_at(compiled, point)[0] > 0


@pytest.mark.slow
@needs_our_compiler
def test_a_vector_loop_gives_the_density_of_pytensors_own():
    from bayesrapm.sampling.compile import compile_model

    rng = np.random.default_rng(0)
    with pm.Model() as model:
        logit = pm.Flat("x", shape=37) * pm.Data("loadings", rng.normal(size=37))
        pm.Bernoulli("y", logit_p=logit, observed=rng.integers(0, 2, 37))
    point = random_point(model, 0)
    expected = value_and_gradient(model, model.logp(), point)
    assert_same_density(density_at(compile_model(model, point), point)[1:], expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", LIKELIHOODS)
def test_nutpies_compiler_gives_that_density_too(name):
    stints = league(4)
    point, expected = plain_density(name, stints)
    compiled = nutpie.compile_pymc_model(as_fitted(name, stints), var_names=[])
    status, *found = density_at(compiled, point)
    assert status == 0
    assert_same_density(found, expected)


@pytest.mark.slow
def test_nutpies_compiler_gives_the_exact_posterior_in_the_same_form(season, monkeypatch):
    estimator = br.RidgeRAPM(0.05)
    usual = assert_engines_agree(estimator, season)
    monkeypatch.setattr(nuts, "HAS_TESTED_VERSIONS", False)
    public = assert_engines_agree(estimator, season)
    for group in ("posterior", "sample_stats", "log_prior"):
        assert form(public[group]) == form(usual[group])


def form(group):
    return {name: (each.dims, each.shape, each.dtype) for name, each in group.variables.items()}


ANOTHER_RELEASE = """
import importlib.metadata, sys
import bayesrapm as br
from tests.sampling.harness import assert_engines_agree

installed = importlib.metadata.version
importlib.metadata.version = lambda name: "99.0" if name == sys.argv[1] else installed(name)
sys.modules["bayesrapm.sampling.compile"] = None  # so that importing it fails
stints = br.simulate(teams=4, games=12, seasons=2, roster=7, random_seed=1).stints
walk = br.RandomWalkRAPM(entry_sd=2, drift_sd=1, persistence=1, covariates=(), player_covariates=())
assert_engines_agree(walk, stints)
"""


@pytest.mark.slow
@pytest.mark.parametrize("package", ["nutpie", "pytensor"])
def test_another_release_samples_without_importing_our_compiler(package, pytestconfig):
    command = [sys.executable, "-c", ANOTHER_RELEASE, package]
    subprocess.run(command, cwd=pytestconfig.rootpath, check=True)


def test_another_number_in_a_prior_makes_another_graph():
    def graph(mean):
        estimator = br.RidgeRAPM(0.3, priors={"home_advantage": br.Prior("Laplace", mu=mean, b=1)})
        with data_as_inputs():
            model = estimator.build(league(4))
        return Graph.of(model.value_vars, [model.logp()])[0]

    assert graph(2) == graph(2) != graph(3)


@needs_our_compiler
def test_an_edited_kernel_is_not_served_from_the_cache(monkeypatch):
    from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

    node = quadratic_form([np.eye(2)], pt.dvector()).owner
    before = numba_funcify_and_cache_key(node.op, node=node)[1]
    monkeypatch.setattr("inspect.getsource", lambda function: "edited")
    assert before and numba_funcify_and_cache_key(node.op, node=node)[1] != before
