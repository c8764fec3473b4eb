import gc
import weakref
from dataclasses import replace

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.planted import noise_of
from tests.sampling.harness import random_point
from tests.textbook import by_id, edited, net_rows, ridge

QUIET = {"engine": "pymc", "random_seed": 1, "progressbar": False}


def evaluate(model, outputs, point):
    values = model.replace_rvs_by_values(outputs)
    return model.compile_fn(
        values, inputs=model.value_vars, on_unused_input="ignore", mode="FAST_COMPILE"
    )(point)


@pytest.mark.parametrize(
    "model",
    [
        br.RidgeRAPM("learn", offense_defense=True, half_life=2, covariates=["period"]),
        br.RandomWalkRAPM(),
    ],
    ids=repr,
)
def test_the_density_from_statistics_equals_the_one_stint_by_stint(model, seasons):
    fast, plain = model.build(seasons), model.build(seasons, by_stint=True)
    point = random_point(fast, 0)
    densities = [each.compile_logp(mode="FAST_COMPILE")(point) for each in (fast, plain)]
    assert densities[0] == pytest.approx(densities[1], rel=1e-11)


@pytest.mark.parametrize("by_stint", [False, True])
def test_a_rotated_density_is_the_textbook_one_up_to_its_jacobian(season, by_stint):
    model = br.RidgeRAPM(0.05).build(season, by_stint=by_stint)
    lineups, target, weight = net_rows(season)
    gaps, noise = [], noise_of(np.ones((len(target), 1)), target, weight / weight.mean())
    for seed in range(3):
        point = random_point(model, seed)
        logp, rating, home, sigma = evaluate(
            model, [model.logp(), model.rating, model.home_advantage, model.sigma], point
        )
        likelihood = (
            stats.norm(home + lineups @ rating, sigma * np.sqrt(weight.mean() / weight))
            .logpdf(target)
            .sum()
        )
        prior = stats.norm(0, sigma / np.sqrt(0.05 * len(target))).logpdf(rating).sum()
        prior += stats.norm(0, 0.3 * sigma).logpdf(home)
        prior += stats.norm(np.log(noise), 0.5).logpdf(np.log(sigma))
        gaps.append(logp - likelihood - prior - len(rating) * np.log(sigma))
    assert np.ptp(gaps) < 1e-7


@pytest.mark.slow
def test_simulation_based_calibration_with_proper_priors():
    stints = br.simulate(teams=4, games=6, roster=8, random_seed=5).stints
    priors = {
        "sigma": br.Prior("LogNormal", mu=4.3, sigma=0.2),
        "home_advantage": br.Prior("Normal", mu=2, sigma=3),
        "penalty": br.Prior("LogNormal", mu=-1.5, sigma=0.7),
    }
    model, (lineups, target, weight) = (
        br.RidgeRAPM(priors=priors).build(stints, by_stint=True),
        net_rows(stints),
    )
    compiled = nutpie.compile_pymc_model(
        pm.observe(model, {"stints": pytensor.shared(target, "y")})
    )
    rng, ranks, covered = np.random.default_rng(1), [], []
    for seed in range(150):
        sigma, home, penalty = rng.lognormal(4.3, 0.2), rng.normal(2, 3), rng.lognormal(-1.5, 0.7)
        rating = rng.normal(0, sigma / np.sqrt(len(target) * penalty), lineups.shape[1])
        simulated = rng.normal(home + lineups @ rating, sigma * np.sqrt(weight.mean() / weight))
        trace = nutpie.sample(
            compiled.with_data(y=simulated),
            draws=297,
            tune=150,
            chains=1,
            seed=seed,
            progress_bar=False,
        )
        draws = trace.posterior.isel(chain=0, draw=slice(None, None, 3))
        pairs = [
            (draws.sigma, sigma),
            (draws.home_advantage, home),
            (draws.penalty, penalty),
            (draws.rating[:, 0], rating[0]),
        ]
        ranks.append([int((values < truth).sum()) for values, truth in pairs])
        below = (draws.rating.values < rating).sum(0)
        covered.append((below >= 5) & (below < 95))
    for column in np.transpose(ranks):
        assert stats.chisquare(np.bincount(column // 10, minlength=10)).pvalue > 0.002
    assert 0.88 < np.mean(covered) < 0.92


@pytest.mark.slow
def test_heavy_tails_shrink_a_star_less(season):
    star = br.ratings(br.RidgeRAPM(0.3).fit(season, draws=0))["possessions"].idxmax()
    lineups, _, weight = net_rows(season)
    bonus = 30 * lineups[:, season.player_ids.get_loc(star)] * weight / 100
    stints = edited(
        season,
        lambda f: f.assign(
            home_points=f.home_points + bonus.clip(0),
            away_points=f.away_points - bonus.clip(None, 0),
        ),
    )
    heavy = br.RidgeRAPM(0.3, priors={"rating": br.Prior("StudentT", nu=3)}).fit(
        stints, draws=2000, **QUIET
    )
    normal = br.RidgeRAPM(0.3).fit(stints, draws=0)
    assert br.ratings(heavy).loc[star, "mean"] > 1.5 * br.ratings(normal).loc[star, "mean"]


@pytest.mark.slow
def test_a_student_t_likelihood_ignores_a_wild_stint(season):
    stints = replace(season, points=season.points + 400 * np.eye(len(season), 2) * [1, 0])
    robust = br.RidgeRAPM(0.3, likelihood="student_t").fit(stints, **QUIET)
    clean = ridge(season, 0.3).mean[1:]
    errors = [
        np.abs(table - clean).max()
        for table in (by_id(robust)["mean"], ridge(stints, 0.3).mean[1:])
    ]
    assert errors[0] < errors[1] / 3
    pointwise = br.compute_log_likelihood(robust, by="stint").log_likelihood.margin.values[0, 0]
    draw, (lineups, target, weight) = robust.posterior.isel(chain=0, draw=0), net_rows(stints)
    noise = stats.t(
        draw.nu,
        draw.home_advantage.item() + lineups @ draw.rating.values,
        draw.sigma.item() * np.sqrt(weight.mean() / weight),
    )
    assert_allclose(pointwise, noise.logpdf(target))
    assert br.coverage(robust, season).loc[0.9, "coverage"] == pytest.approx(0.9, abs=0.03)


def test_a_subclass_has_priors_by_name_and_needs_pymc(seasons):
    class Spread(br.RandomWalkRAPM):
        default_priors = br.RandomWalkRAPM.default_priors | {"spread": br.Prior("HalfNormal")}

        def deviation(self, scale, players):
            assert {"player_id", "side", "season", "birth_date"} <= set(players)
            return self.prior("spread") * scale * pm.Normal("own_raw", dims="deviation")

    model = Spread(priors={"spread": br.Prior("Uniform", lower=7, upper=8)}).build(seasons)
    assert 7 < pm.draw(model.spread, random_seed=0) < 8
    with pytest.raises(br.InputError, match='Spread has a prior of its own.*engine="pymc"'):
        Spread().fit(seasons)


@pytest.mark.slow
def test_the_likelihood_in_ones_own_model_gives_ridge(season):
    train, test = season.split()
    dense = ridge(train, 0.3)
    with pm.Model():
        sd = np.sqrt(dense.squares / dense.df / (0.3 * len(train)))
        br.add_likelihood(train, pm.Normal("skill", 0, sd, shape=len(train.player_ids)))
        trace = pm.sample(chains=4, random_seed=1, progressbar=False)
    idata = br.as_result(trace, train)
    assert_allclose(by_id(idata)["mean"], dense.mean[1:], atol=5 * sd / np.sqrt(2000))
    assert_allclose(
        br.predict(idata, test)["sd"],
        br.predict(br.RidgeRAPM(0.3).fit(train), test)["sd"],
        rtol=0.03,
    )
    assert len(br.ranks(idata)) and "skill" in idata.posterior
    with pytest.raises(br.InputError, match="digests differ"):
        br.as_result(trace, test)
    with pm.Model(), pytest.raises(br.InputError, match="Give one vector of"):
        br.add_likelihood(train, pm.Normal("short", shape=3))


def test_any_object_that_creates_a_variable_is_a_prior(season):
    class Foreign:
        dims = None

        def create_variable(self, name):
            return pm.Normal(name, 7, 0.01, dims=self.dims)

    model = br.RidgeRAPM(0.05, priors={"home_advantage": Foreign()}).build(season)
    assert pm.draw(model.home_advantage, random_seed=0) == pytest.approx(7, abs=0.1)


def test_pymc_keeps_nothing_of_a_model_that_is_dropped(season):
    for likelihood in ("normal", "student_t"):
        model = br.RidgeRAPM(0.05, likelihood=likelihood).build(season)
        model.logp()
        coefficients = weakref.ref(model["coefficients"])
        del model
        gc.collect()
        assert coefficients() is None
