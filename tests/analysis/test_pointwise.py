"""The arrays for ArviZ, against densities that are written out here."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.forecasting.scripted import script


@pytest.fixture(scope="module")
def table():
    return script([3, 3])


@pytest.fixture(scope="module")
def stints(table):
    return br.Stints.from_frame(table)


@pytest.fixture(scope="module")
def ridge(stints):
    return br.RidgeRAPM(0.5, offense_defense=True).fit(stints, draws=5, chains=1)


def test_stints_are_numbered_within_games_and_observed_per_100(ridge, table):
    found = br.compute_log_likelihood(ridge, by="stint")["observed_data"]["margin"].to_series()
    assert found.index.tolist() == (table["game_id"] + ":" + table["period"].astype(str)).tolist()
    assert_allclose(found, 4 * (table["home_points"] - table["away_points"]))


def test_a_stint_in_which_the_target_had_no_chance_is_left_out(table):
    attempts = np.where(table.index == 1, 0, 10)
    shots = {f"{side}_fg3a": attempts for side in ("home", "away")}
    shots |= {
        f"{side}_fg3m": table[f"{side}_points"] % 3 * (attempts > 0) for side in ("home", "away")
    }
    model = br.RidgeRAPM(0.5, target=br.Target("fg3m", per="fg3a"))
    idata = model.fit(br.Stints.from_frame(table.assign(**shots)), draws=5, chains=1)
    ids = br.compute_log_likelihood(idata, by="stint")["log_likelihood"]["stint"]
    assert ids[:3].values.tolist() == ["0-0-0:1", "0-0-0:3", "0-0-0:4"]


def test_replicates_follow_the_seed_and_replace_arrays_of_other_observations(ridge):
    by_stint = br.compute_log_likelihood(ridge, by="stint")
    first, again, other = (
        br.sample_posterior_predictive(by_stint, random_seed=n) for n in (1, 1, 2)
    )
    assert first["posterior_predictive"]["margin"].equals(again["posterior_predictive"]["margin"])
    assert not first["posterior_predictive"]["margin"].equals(
        other["posterior_predictive"]["margin"]
    )
    assert "log_likelihood" not in first.children and "log_likelihood" in by_stint.children


def test_the_prior_of_a_ridge_fit_is_normal_and_scales_with_the_noise(stints, table):
    idata = br.RidgeRAPM(0.5).fit(stints, draws=5, chains=1)
    draws = idata["posterior"].to_dataset().isel(chain=0)
    sigma = draws["sigma"].to_numpy()
    prior = stats.norm.logpdf(draws["rating"], 0, sigma[:, None] / np.sqrt(0.5 * len(table)))
    found = br.compute_log_likelihood(idata)["log_prior"]["joint"][0]
    assert np.ptp(found.to_numpy() - prior.sum(axis=1) + np.log(sigma)) < 1e-3


def test_each_of_nails_seasons_adds_its_own_densities(stints, table):
    model = br.NailRAPM(0.5, process_variance=1, persistence=1, covariates=(), player_covariates=())
    idata = model.fit(stints, draws=5, chains=1)
    found = br.compute_log_likelihood(idata, by="stint")
    draws = idata["posterior"].to_dataset().isel(chain=0, season=0, term=0)
    first, sigma = (
        draws["career"].to_numpy()[:, :12].copy(),
        draws["season_sigma"].to_numpy()[:, None],
    )
    # The first stint has the first season's ratings and noise.
    home, away = first[:, stints.lineups[0]].sum(axis=2).T
    margin = 4 * (table["home_points"] - table["away_points"])[0]
    expected = stats.norm.logpdf(margin, home - away + draws["season_term"], sigma[:, 0])
    assert_allclose(found["log_likelihood"]["margin"][0, :, 0], expected, rtol=1e-5)
    # The prior gains what that season's ratings gain by moving to its mean.
    idata["posterior"]["career"][..., :12] = 0
    gain = br.compute_log_likelihood(idata)["log_prior"]["joint"] - found["log_prior"]["joint"]
    assert_allclose(gain[0], (0.5 * 36 * (first / sigma) ** 2 / 2).sum(axis=1), rtol=1e-3)


def test_a_likelihood_of_ones_own_gives_each_stints_density_once(stints):
    rng = np.random.default_rng(0)
    ends = {
        end: (("chain", "draw", "player"), rng.normal(size=(1, 5, 12)))
        for end in ("offense", "defense")
    }
    density = rng.normal(size=(1, 5, len(stints)))
    groups = {"posterior": ends, "log_likelihood": {"y": (("chain", "draw", "row"), density)}}
    groups["observed_data"] = {"y": ("row", 4 * stints.margin)}
    trace = xr.DataTree.from_dict({name: xr.Dataset(each) for name, each in groups.items()})
    idata = br.compute_log_likelihood(br.as_result(trace, stints), by="stint")
    assert_allclose(idata["log_likelihood"]["margin"], density, rtol=1e-6)
