"""A result forecasts only if its terms are the whole mean of its author's likelihood.

Draws from a model's prior stand for its trace, so that nothing is compiled or sampled.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.sampling.harness import trace_of
from tests.textbook import net_rows

REFUSAL = "cannot forecast margins.*as a Term.*covariates="
pytestmark = pytest.mark.filterwarnings("ignore::bayesrapm.SamplingWarning")


@pytest.fixture(scope="module")
def stints():
    stints = br.simulate(teams=4, games=8, roster=7, random_seed=5).stints
    return stints.assign(rest=np.random.default_rng(0).normal(size=len(stints)))


def per_100(stints, mean):
    pm.Normal("y", mean, pm.HalfNormal("spread", 200), observed=stints.target)


def net_model(stints, extra=lambda stints, total: total, observe=per_100, home="hca"):
    with pm.Model(coords={"player": stints.player_ids}) as model:
        total = net_rows(stints)[0] @ pm.Normal("rating", 0, 2, dims="player")
        observe(stints, pm.Normal(home, 3, 1) + extra(stints, total))
    return model


def rest(stints, total):
    return total + pm.Normal("b") * stints.extra["rest"].to_numpy()


def team(stints, total):
    codes = stints.games["home_team"].factorize()[0][stints.game]
    return total + pm.Normal("arena", shape=4)[codes]


OTHER_MEANS = {
    "rest": rest,
    "team": team,
    "interaction": lambda stints, total: total * (1 + pm.Normal("b") * stints.lead / 100),
    "scaled": lambda stints, total: 0.99 * total,
    "nonlinear": lambda stints, total: 50 * pt.tanh(total / 50),
    "offset": lambda stints, total: total + 1.0 * (stints.game == 3),
}
LIKELIHOODS = {
    "per 100": per_100,
    "points": lambda s, mean: pm.StudentT("y", 4, mu=mean * s.weight / 100, observed=s.margin),
    "away": lambda s, mean: pm.Laplace("y", -mean / 100, 1, observed=-s.target / 100),
    "no mean": lambda s, mean: pm.Cauchy("y", mean, 50, observed=s.target),
    "mixture": lambda s, mean: pm.NormalMixture(
        "y", [0.9, 0.1], mean[:, None], [50, 200], observed=s.target
    ),
}


def assert_forecasts(idata, stints, trace, home=None):
    """A stint's forecast is its ratings' sum, plus a home advantage that is the same for all."""
    draws = trace.posterior.to_dataset().mean(("chain", "draw"))
    rating = draws["rating"] if "rating" in draws else draws["offense"] + draws["defense"]
    left = br.predict(idata, stints, by="stint")["mean"] - net_rows(stints)[0] @ rating.values
    assert_allclose(left, left[0] if home is None else draws[home], atol=1e-4)
    return left[0]


@pytest.mark.parametrize("extra", OTHER_MEANS)
def test_any_other_mean_is_refused(stints, extra):
    model = net_model(stints, OTHER_MEANS[extra])
    with pytest.raises(br.InputError, match=REFUSAL):
        br.predict(br.as_result(trace_of(model), stints, model=model), stints)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_the_mean_is_found_under_any_likelihood_and_in_any_unit(stints, likelihood):
    with net_model(stints, observe=LIKELIHOODS[likelihood]) as model:
        trace = trace_of(model)
        assert_forecasts(br.as_result(trace, stints), stints, trace)
    with net_model(stints, rest, LIKELIHOODS[likelihood]) as model:
        idata = br.as_result(trace_of(model), stints)
    with pytest.raises(br.InputError, match=REFUSAL):
        br.predict(idata, stints)


@pytest.mark.filterwarnings("ignore:Games with no known winner")
def test_only_forecasts_are_refused_even_from_a_file(stints, tmp_path):
    train = stints.split(test=0.3)[0]
    model = net_model(train, rest)
    trace = trace_of(model)
    br.save(br.as_result(trace, train, model=model), tmp_path / "fit.nc")
    idata = br.load(tmp_path / "fit.nc")
    schedule = stints.games[["date", "home_team", "away_team"]].tail(3)
    for question in (
        lambda: br.predict(idata, stints, by="stint"),
        lambda: br.coverage(idata, stints),
        lambda: br.forecast(idata, schedule),
        lambda: br.standings(idata, schedule),
        lambda: br.value(idata),
        lambda: br.plots.pit(idata, stints),
        lambda: br.backtest({"own": lambda _: idata}, stints, test=0.3, progressbar=False),
    ):
        with pytest.raises(br.InputError, match=REFUSAL):
            question()
    means = trace.posterior["rating"].mean(("chain", "draw")).to_series()
    assert_allclose(br.ratings(idata)["mean"].sort_index(), means, atol=1e-6)
    assert br.contrast(idata, *means.index[:2])["mean"] == pytest.approx(-means.diff().iloc[1])
    assert len(br.ranks(idata, min_possessions=0)) == len(means)
    assert len(br.compare({"own": idata, "ridge": br.RidgeRAPM(0.3).fit(train)})) == 2
    br.report(idata, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Not checked. This model's mean" in page and 'id="coverage"' not in page


def test_a_declared_covariate_is_forecast(stints):
    model = net_model(stints, rest)
    idata = br.as_result(trace_of(model), stints, model=model, covariates=["rest"])
    rested = stints.assign(rest=stints.extra["rest"] + 1)
    gain = br.predict(idata, rested, by="stint") - br.predict(idata, stints, by="stint")
    assert_allclose(gain["mean"], idata.posterior["covariate_effect"].mean(), atol=1e-6)


def test_a_home_advantage_that_is_named_is_used_though_some_sites_are_neutral(stints):
    mixed = replace(stints, games=stints.games.assign(neutral=np.arange(len(stints.games)) < 3))
    assert not mixed.at_home.all()
    model = net_model(mixed, home="home_advantage")
    trace = trace_of(model)
    assert_forecasts(br.as_result(trace, mixed, model=model), stints, trace, "home_advantage")


@pytest.mark.parametrize("link", ["identity", "log"])
@pytest.mark.parametrize("apart", [False, True])
def test_two_scores_are_checked_by_their_difference(stints, link, apart):
    with pm.Model(coords={"player": stints.player_ids}) as model:
        offense, defense = (pm.Normal(side, dims="player") for side in ("offense", "defense"))
        edge = offense[stints.lineups].sum(2) - defense[stints.lineups].sum(2)[:, ::-1]
        edge += pm.Normal("home_advantage", 20, 1) * np.array([1, -1])
        rate = 1.1 + edge / 100 if link == "identity" else 1.1 * pt.exp(edge / 100)
        for side in (0, 1) if apart else [slice(None)]:
            mean = (rate * stints.possessions)[:, side]
            pm.Poisson(f"points {side}", mean, observed=stints.points[:, side])
    trace = trace_of(model)
    idata = br.as_result(trace, stints, model=model)
    if link == "log":
        with pytest.raises(br.InputError, match=REFUSAL):
            br.predict(idata, stints)
        return
    # This home_advantage is half of the margin's, so it is estimated as one of any other name is.
    trace["posterior"] = trace.posterior.to_dataset().rename(home_advantage="h")
    with pytest.warns(br.DataWarning):
        unnamed = br.as_result(trace, stints)
    assert assert_forecasts(idata, stints, trace) == assert_forecasts(unnamed, stints, trace)


def skellam(mean, size):
    return pm.Poisson.dist(50 + mean, size=size) - pm.Poisson.dist(50, size=size)


def test_a_variable_that_the_trace_lacks_is_read_from_what_it_made(stints):
    with pm.Model(coords={"player": stints.player_ids}) as model:
        rating = pm.Deterministic("rating", 2 * pm.Normal("z", dims="player"), dims="player")
        per_100(stints, rest(stints, net_rows(stints)[0] @ rating))
    trace = trace_of(model)
    trace["posterior"] = trace.posterior.to_dataset().drop_vars("z")
    with pytest.raises(br.InputError, match=REFUSAL):
        br.predict(br.as_result(trace, stints, model=model), stints)
    trace["posterior"] = trace.posterior.to_dataset().drop_vars("b")
    with pytest.warns(br.DataWarning, match="keep its variables in the trace"):
        br.as_result(trace, stints, model=model)


def test_a_trace_alone_warns_of_variables_that_might_be_in_the_mean(stints):
    trace = trace_of(net_model(stints, rest, home="home_advantage"))
    with pytest.warns(br.DataWarning, match="also has b, spread. Give as_result the PyMC model"):
        assert_forecasts(br.as_result(trace, stints), stints, trace, "home_advantage")
    trace["posterior"] = trace.posterior.to_dataset().drop_vars(["b", "spread"])
    assert_forecasts(br.as_result(trace, stints), stints, trace, "home_advantage")


@pytest.mark.parametrize(
    "observe",
    [
        lambda s, mean: pm.Potential("y", -((s.target - mean) ** 2).sum()),
        lambda s, mean: pm.Normal("y", mean[1:], 50, observed=s.target[1:]),
        lambda s, mean: pm.CustomDist(
            "y", mean, logp=lambda y, mean: -((y - mean) ** 2), observed=s.target
        ),
        lambda s, mean: pm.Censored("y", pm.Normal.dist(mean, 50), -900, 900, observed=s.target),
        lambda s, mean: pm.CustomDist("y", mean * s.weight / 100, dist=skellam, observed=s.margin),
    ],
    ids=["potential", "some stints", "density alone", "censored", "whole numbers"],
)
def test_a_likelihood_that_cannot_be_read_warns(stints, observe):
    model = net_model(stints, observe=observe)
    with pytest.warns(br.DataWarning, match="cannot check that they are your likelihood's whole"):
        br.as_result(trace_of(model), stints, model=model)


@pytest.mark.parametrize("way", ["add_likelihood", "ridge", "walk", "nail"])
def test_a_model_of_the_packages_is_checked_for_what_its_author_adds(way):
    stints = br.simulate(teams=4, games=6, seasons=2, roster=7, random_seed=5).stints
    plain = {"covariates": (), "player_covariates": ()}
    if way == "add_likelihood":
        with pm.Model() as model:
            br.add_likelihood(stints, pm.Normal("z", shape=len(stints.player_ids)))
    else:
        presets = {
            "ridge": br.RidgeRAPM(0.3),
            "walk": br.RandomWalkRAPM(entry_sd=2, drift_sd=1, persistence=1, **plain),
            "nail": br.NailRAPM(0.3, process_variance=1, **plain),
        }
        model = presets[way].build(stints)
    with model:
        pm.Normal("scouts", model["coefficients"][:3], 1, observed=[1, 2, 3])
    trace = trace_of(model)
    alone, given = (br.as_result(trace, stints, model=each) for each in (None, model))
    pd.testing.assert_frame_equal(br.predict(alone, stints), br.predict(given, stints))

    with model:
        pm.Normal("again", pm.Normal("b") * stints.lead, 50, observed=stints.target)
    trace = trace_of(model)
    with pytest.raises(br.InputError, match=REFUSAL):
        br.predict(br.as_result(trace, stints, model=model), stints)
    with pytest.warns(br.DataWarning, match="Give as_result the PyMC model"):
        br.as_result(trace, stints)
