"""Real runs of NUTS: their draws against the exact engine's, and their warnings."""

import _thread
import threading

import numpy as np
import nutpie
import pytest

import bayesrapm as br
from tests.sampling.harness import assert_engines_agree

QUIET = {"engine": "pymc", "random_seed": 1, "progressbar": False}
CONTEXT = ["possession_imbalance", "running_lead", "back_to_back"]
BIOGRAPHY = ["age", "draft", "playing_time"]
FIXED = {"entry_sd": 2.5, "drift_sd": 1.0, "persistence": 0.9}
CONJUGATE = {
    "ridge": br.RidgeRAPM(0.03, window=1),
    "covariates": br.RidgeRAPM(
        0.03, covariates=CONTEXT, player_covariates=BIOGRAPHY, prior_mean={1: 4.0}
    ),
    "offense and defense with decay": br.RidgeRAPM(
        (0.03, 0.06), offense_defense=True, half_life=1, covariates=CONTEXT
    ),
    "learned penalty": br.RidgeRAPM("learn", player_covariates=BIOGRAPHY),
    "two learned penalties": br.RidgeRAPM("learn", offense_defense=True),
    "nail": br.NailRAPM(0.1, process_variance=0.3),
    "nail on both sides": br.NailRAPM(offense_defense=True, covariates=CONTEXT),
    "pure walk": br.RandomWalkRAPM(
        **FIXED | {"persistence": 1}, covariates=(), player_covariates=()
    ),
    "walk": br.RandomWalkRAPM(**FIXED),
    "walk on both sides": br.RandomWalkRAPM(**FIXED, offense_defense=True),
}
# Each takes a compile. test_posterior.py checks the variations without one.
QUICK = ["ridge", "nail", "pure walk"]


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in CONJUGATE]
)
def test_pymc_matches_the_exact_engine(name, seasons):
    assert_engines_agree(CONJUGATE[name], seasons)


@pytest.mark.slow
def test_a_missing_season_and_no_home_side_match_too(seasons):
    frame = seasons.select(season=["2000-01", "2001-02", "2003-04"]).frame.assign(has_home=False)
    assert_engines_agree(br.RandomWalkRAPM(**FIXED), br.Stints.from_frame(frame))


@pytest.mark.parametrize("wrong", [0.06, 0.015])
def test_the_check_fails_when_the_prior_is_wrong_by_a_factor_of_two(seasons, wrong):
    with pytest.raises(AssertionError, match="differs"):
        assert_engines_agree(CONJUGATE["ridge"], seasons, br.RidgeRAPM(wrong, window=1))


@pytest.mark.slow
def test_sampled_scales_follow_the_exact_marginal_likelihood(seasons):
    """With one scale free, its posterior is a one-dimensional quadrature of the evidence."""
    settings = {"entry_sd": 2.5, "persistence": 0.9}
    idata = br.RandomWalkRAPM(**settings).fit(seasons, **QUIET)
    grid = np.linspace(-3, 2, 26)
    evidence = [
        br.RandomWalkRAPM(**settings, drift_sd=np.exp(x))
        .fit(seasons, draws=0)
        .attrs["log_marginal_likelihood"]
        for x in grid
    ]
    mass = np.exp(evidence - np.max(evidence) - (grid / 0.7) ** 2 / 2)
    mean, draws = np.average(grid, weights=mass), np.log(idata.posterior.drift_sd.values)
    sd, ess = (
        np.sqrt(np.average((grid - mean) ** 2, weights=mass)),
        idata.sample_stats.attrs["min_ess_bulk"],
    )
    assert abs(draws.mean() - mean) < 4 * sd / np.sqrt(ess)
    assert abs(draws.std() - sd) < 4 * sd / np.sqrt(ess)


def test_ridge_matches_on_a_real_season(nba_season):
    assert_engines_agree(br.RidgeRAPM(0.03), nba_season)


def test_nail_matches_on_real_seasons(nba):
    assert_engines_agree(br.NailRAPM(), nba.select(season=nba.seasons[-3:]))


def test_the_walk_matches_on_three_real_seasons(nba):
    assert_engines_agree(br.RandomWalkRAPM(**FIXED), nba.select(season=nba.seasons[-3:]))


def test_the_same_seed_gives_the_same_draws_and_a_short_run_warns(season):
    fits = []
    for _ in range(2):
        with pytest.warns(br.SamplingWarning, match="ESS falls to .* raise draws"):
            fits.append(br.RidgeRAPM(0.05).fit(season, draws=20, **QUIET))
    assert fits[0].posterior.equals(fits[1].posterior)


def test_divergences_and_disagreeing_chains_say_what_to_do(season):
    with pytest.warns(br.SamplingWarning, match="diverged: raise target_accept.*raise tune"):
        br.RidgeRAPM(0.05).fit(season, draws=100, tune=20, target_accept=0.001, **QUIET)


def test_an_interrupted_run_gives_no_result(season, monkeypatch):
    sample = nutpie.sample

    def interrupted(*arguments, **options):
        sampler = sample(*arguments, **options)
        threading.Timer(0.05, _thread.interrupt_main).start()
        return sampler

    monkeypatch.setattr(nutpie, "sample", interrupted)
    with pytest.raises(KeyboardInterrupt):
        br.RidgeRAPM(0.05).fit(season, chains=1, tune=500_000, **QUIET)
