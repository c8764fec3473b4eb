"""An author's prior on ratings reaches every forecast."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.planted import with_positions
from tests.sampling.harness import from_the_prior
from tests.textbook import by_id, net_rows

QUIET = {"engine": "pymc", "random_seed": 1, "progressbar": False}
PLAIN = {"covariates": (), "player_covariates": (), "persistence": 1}
BONUS, NARROW = 6.0, 0.25
ROOKIES = {9001: "C", 9002: "G"}


class Centres:
    """Each of a centre's innovations is `BONUS` higher, and everyone's are narrower."""

    def deviation(self, scale, players):
        bonus = pm.Normal("bonus", BONUS, 0.01) * players["position"].eq("C").to_numpy()
        return bonus + NARROW * scale * pm.Normal("z_raw", dims="deviation")


@pytest.fixture(params=["prior", pytest.param("nuts", marks=pytest.mark.slow)])
def fitted(request):
    """The prior reaches forecasts whatever the draws are, so the quick runs draw from the prior."""
    return partial(fit_centres, request.param)


def fit_centres(source, base, **settings):
    stints = br.simulate(teams=4, games=8, seasons=2, roster=7, random_seed=4).stints
    players = pd.concat([with_positions(stints).players, pd.DataFrame({"position": ROOKIES})])
    stints = replace(stints, players=players.rename_axis("player_id"))
    own = type("Own", (Centres, base), {})
    if source == "nuts":
        return stints, own(**settings).fit(stints, **QUIET)
    # Every scale moves with σ, which is therefore held where the stints put it.
    sigma = br.RidgeRAPM(0.1).fit(stints, random_seed=1).posterior.sigma.mean().item()
    priors = {"sigma": br.Prior("LogNormal", mu=np.log(sigma), sigma=0.01)}
    return stints, from_the_prior(own(**settings, priors=priors), stints)


def test_the_walk_projects_with_the_authors_drift_and_entry(fitted):
    stints, idata = fitted(br.RandomWalkRAPM, **PLAIN, entry_sd=3, drift_sd=2)
    now, ahead = by_id(idata), br.projection(idata).sort_index()
    centre = stints.players.position[now.index] == "C"
    assert_allclose(ahead["mean"] - now["mean"], BONUS * centre, atol=0.06)
    assert_allclose(np.sqrt(ahead.sd**2 - now.sd**2), NARROW * 2, rtol=0.08)
    rookies = br.projection(idata, list(ROOKIES))
    assert_allclose(rookies[["mean", "sd"]], [[BONUS, NARROW * 3], [0, NARROW * 3]], atol=0.08)


def test_nail_projects_from_the_sampled_fit(fitted):
    stints, idata = fitted(br.NailRAPM, penalty=0.1, process_variance=1, **PLAIN)
    plain = br.NailRAPM(0.1, process_variance=1, **PLAIN).fit(stints, draws=0)
    now, ahead = by_id(idata), br.projection(idata).sort_index()
    assert (now["mean"] - by_id(plain)["mean"]).abs().max() > BONUS / 2
    centre = stints.players.position[now.index] == "C"
    assert_allclose(ahead["mean"] - now["mean"], BONUS * centre, atol=0.1)
    assert_allclose(np.sqrt(ahead.sd**2 - now.sd**2), NARROW, rtol=0.08)


def test_ridge_gives_an_unseen_player_the_authors_prior_mean(fitted):
    stints, idata = fitted(br.RidgeRAPM, penalty=0.1)
    row = stints.frame.iloc[:1]
    games = [br.Stints.from_frame(row.assign(home_1=p), players=stints.players) for p in ROOKIES]
    centre, guard = (br.predict(idata, game, by="stint")["mean"].item() for game in games)
    # The prior's moments come from 2,000 draws.
    sd = NARROW * idata.posterior.sigma.mean().item() / np.sqrt(0.1 * len(stints))
    error = 4 * sd * np.sqrt(2 / 2000)
    assert centre - guard == pytest.approx(BONUS, abs=error)
    table = by_id(idata)["mean"]
    rest = net_rows(games[1], table.index)[0] @ table + idata.posterior.home_advantage.mean().item()
    assert guard == pytest.approx(rest.item(), abs=error)
