"""Any PyMC model's draws become a result, and PyMC's usual checks work on ours."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from bayesrapm import code_registry
from tests.planted import noise_of
from tests.sampling.harness import random_point, trace_of
from tests.textbook import by_id, net_rows

PENALTY = 0.3
SAMPLE = {"chains": 2, "random_seed": 1, "progressbar": False}
MODEL = br.RidgeRAPM(PENALTY, terms=[br.Effect("team", sd=2)])
# ArviZ's prior sensitivity still uses an old name of xarray's.
pytestmark = pytest.mark.filterwarnings("ignore:DataTree.ds is deprecated")


@pytest.fixture(scope="module")
def stints():
    return br.simulate(teams=4, games=24, roster=8, entry_sd=4, random_seed=5).stints


@pytest.fixture(scope="module")
def train(stints):
    return stints.split(test=0.3)[0]


@pytest.fixture(scope="module")
def built(train):
    model = MODEL.build(train)
    return model, pm.sample(3000, model=model, **SAMPLE)


def assert_every_tool_agrees(idata, exact, stints, folder, within):
    """Means and sds may differ by `within` posterior sds."""
    for question in (by_id, lambda fit: br.predict(fit, stints)):
        ours, theirs = question(idata), question(exact)
        assert ((ours[["mean", "sd"]] - theirs[["mean", "sd"]]).T.abs() < within * theirs.sd).all(
            axis=None
        )
    assert np.ptp(br.compare({"ours": idata, "exact": exact}, by="stint")["elpd"]) < 10 * within
    br.report(idata, folder / "report.html")
    entrants = {"ours": lambda train: idata, "exact": lambda train: exact}
    board = br.backtest(entrants, stints, test=0.3, progressbar=False).leaderboard
    assert board.loc["ours", "rmse"] == pytest.approx(board.loc["exact", "rmse"], abs=within)


@pytest.mark.slow
def test_the_trace_of_build_becomes_a_result(built, stints, train, tmp_path):
    idata, exact = br.as_result(built[1], train), MODEL.fit(train)
    assert_every_tool_agrees(idata, exact, stints, tmp_path, 5 / np.sqrt(1000))
    assert_allclose(idata.posterior.team, built[1].posterior.team)


@pytest.mark.filterwarnings("ignore::bayesrapm.SamplingWarning")
def test_a_trace_from_another_process_needs_its_estimator(train, monkeypatch):
    trace = trace_of(MODEL.build(train))
    monkeypatch.setattr(code_registry, "_LIVE", {})
    with pytest.raises(br.InputError, match="Give its estimator as model="):
        br.as_result(trace, train)
    idata = br.as_result(trace, train, model=MODEL)
    assert_allclose(idata.posterior.rating, trace.posterior.rating)


@pytest.mark.slow
def test_an_approximation_becomes_a_result(built, stints, train, tmp_path):
    optimiser = pm.adagrad_window(learning_rate=0.02)
    approximation = pm.fit(
        5000, model=built[0], obj_optimizer=optimiser, random_seed=1, progressbar=False
    )
    idata = br.as_result(approximation.sample(2000, random_seed=1), train)
    assert_every_tool_agrees(idata, MODEL.fit(train), stints, tmp_path, 0.4)


@pytest.mark.slow
def test_a_model_with_its_own_likelihood_becomes_a_result(stints, train, tmp_path):
    """It is ridge, written on each stint's margin in points and with the players reversed."""
    exact, ids = br.RidgeRAPM(PENALTY).fit(train), train.player_ids[::-1]
    lineups, _, weight = net_rows(train, ids)
    with pm.Model(coords={"player": ids}) as model:
        rating = pm.Normal("rating", 0, exact.attrs["prior_sd"], dims="player")
        mean = (pm.Normal("home_advantage", 0, 30) + lineups @ rating) * weight / 100
        noise = pm.LogNormal("sigma", 0.5, 1) * np.sqrt(weight)
        pm.Normal("margin", mean, noise, observed=train.margin)
        trace = pm.sample(**SAMPLE)
    assert_every_tool_agrees(br.as_result(trace, train, model=model), exact, stints, tmp_path, 0.2)
    with pytest.raises(br.InputError, match="give as_result the PyMC model"):
        br.loo(br.as_result(trace, train))
    del trace["posterior"]["rating"]
    with pytest.raises(br.InputError, match="needs a variable rating"):
        br.as_result(trace, train)


@pytest.mark.parametrize(
    "mode", ["FAST_COMPILE", pytest.param("CVM", marks=pytest.mark.slow), "JAX"]
)
def test_add_likelihood_has_the_textbook_density_on_other_back_ends(train, mode):
    if mode == "JAX":
        pytest.importorskip("jax")
    priors = {"sigma": br.Prior("HalfFlat"), "home_advantage": br.Prior("Flat")}
    with pm.Model() as model:
        br.add_likelihood(train, pm.Flat("skill", shape=len(train.player_ids)), priors=priors)
    point, (lineups, target, weight) = random_point(model, 0), net_rows(train)
    point["sigma_log__"] = np.array(4.5)
    mean, sd = (
        point["home_advantage"] + lineups @ point["skill"],
        np.exp(4.5) * np.sqrt(weight.mean() / weight),
    )
    logp = model.logp(jacobian=False)
    outputs = [logp, pm.pytensorf.gradient(logp, [model.rvs_to_values[model.skill]])]
    density, slope = model.compile_fn(outputs, inputs=model.value_vars, mode=mode)(point)
    assert density == pytest.approx(stats.norm(mean, sd).logpdf(target).sum())
    assert_allclose(slope, (target - mean) / sd**2 @ lineups, atol=1e-9)


@pytest.mark.slow
def test_prior_draws_follow_the_prior_whatever_the_basis(built, train):
    drawn = pm.sample_prior_predictive(2000, model=built[0], random_seed=1)
    prior = drawn.prior.to_dataset()
    scale = prior.sigma / np.sqrt(PENALTY * len(train))
    noise = noise_of(np.ones((len(train), 1)), train.target, train.weight / train.weight.mean())
    for standard in (prior.rating / scale, prior.team / (2 * prior.sigma / noise)):
        assert abs(standard.mean(("chain", "draw"))).max() < 5 / np.sqrt(2000)
        assert abs(standard.std(("chain", "draw")) - 1).max() < 5 / np.sqrt(4000)
    assert drawn.prior_predictive.stints.shape == (1, 2000, len(train))


def test_the_models_graph_leads_from_its_priors_to_the_stints(train):
    assert "coefficients --> stints" in pm.model_to_mermaid(MODEL.build(train))


@pytest.mark.slow
def test_prior_sensitivity_runs_on_a_trace_of_build(built):
    model, trace = built[0], built[1].copy()
    pm.compute_log_likelihood(trace, model=model, progressbar=False)
    pm.stats.compute_log_prior(trace, model=model, progressbar=False)
    assert az.psense_summary(trace, var_names=["home_advantage"])["prior"].item() < 0.05


def test_an_exact_fit_has_its_log_prior_for_prior_sensitivity(train):
    idata = br.compute_log_likelihood(br.RidgeRAPM(PENALTY).fit(train, random_seed=1))
    sigma, rating = idata.posterior.sigma.values, idata.posterior.rating.values
    scale = sigma[..., None] / np.sqrt(PENALTY * len(train))
    expected = stats.norm(0, scale).logpdf(rating).sum(-1) - np.log(sigma)
    assert np.ptp(idata.log_prior.to_dataset().to_dataarray().values - expected) < 1e-6
    table = az.psense_summary(idata)
    assert table.loc["home_advantage", "prior"] < 0.05 < table["prior"].max()
