"""Counts and likelihoods of one's own, against SciPy's densities and the truth."""

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

import bayesrapm as br
from bayesrapm import code_registry
from tests.planted import detailed
from tests.sampling.harness import from_the_prior
from tests.textbook import by_id, net_rows, side_rows

SHORT = {"engine": "pymc", "chains": 1, "draws": 400, "tune": 150}
SHORT |= {"random_seed": 1, "progressbar": False}
# Draws from the wide default would put the rate of turnovers far from any that is seen.
LEVEL = {"scoring_level": br.Prior("Normal", mu=-20, sigma=1)}


def overdispersed(rows, alpha):
    return pm.NegativeBinomial.dist(mu=rows.chances * rows.rate, alpha=alpha)


LIKELIHOODS = {
    "poisson": "poisson",
    "binomial": "binomial",
    "own": br.Likelihood(overdispersed, counts=True, alpha=br.Prior("LogNormal", mu=4, sigma=0.3)),
}


def turnovers(likelihood="normal", **settings):
    return br.RidgeRAPM(
        0.05, offense_defense=True, target="turnovers", likelihood=likelihood, **settings
    )


@pytest.fixture(scope="module")
def league():
    return br.simulate(teams=4, games=24, roster=7, entry_sd=8, random_seed=4)


def scipy_densities(name, stints, draw):
    """Each stint's log probability, from the links that the manual gives."""
    rows, _, chances, stint = side_rows(stints)
    frame = stints.frame
    counts = np.where(rows[:, 1] > 0, frame.home_tov[stint], frame.away_tov[stint])
    parts = (draw.scoring_level, draw.home_advantage, draw.offense, draw.defense)
    linear, usual = -rows @ np.hstack(parts) / 100, counts.sum() / chances.sum()
    mean = chances * usual * np.exp(linear / usual - 1)
    if name == "binomial":
        law = stats.binom(chances, expit(logit(usual) + (linear - usual) / (usual * (1 - usual))))
    elif name == "poisson":
        law = stats.poisson(mean)
    else:
        law = stats.nbinom(draw.alpha.item(), draw.alpha.item() / (draw.alpha.item() + mean))
    return np.bincount(stint, law.logpmf(counts))


@pytest.mark.usefixtures("uncompiled")
@pytest.mark.parametrize("name", LIKELIHOODS)
def test_a_count_likelihood_has_scipys_density(name, league, tmp_path):
    stints = detailed(league)
    idata = from_the_prior(turnovers(LIKELIHOODS[name], priors=LEVEL), stints)
    found = br.compute_log_likelihood(idata, by="stint").log_likelihood.margin[0, 0]
    assert_allclose(found, scipy_densities(name, stints, idata.posterior.isel(chain=0, draw=0)))

    if name == "own":
        br.save(idata, tmp_path / "fit.nc")
        code_registry._LIVE.clear()  # as in another process
        with pytest.raises(br.InputError, match=r"load\(path, code=\[likelihood\]\)"):
            br.loo(br.load(tmp_path / "fit.nc"))
        loaded = br.load(tmp_path / "fit.nc", code=[LIKELIHOODS[name]])
        assert_allclose(
            br.compute_log_likelihood(loaded, by="stint").log_likelihood.margin[0, 0], found
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", LIKELIHOODS)
def test_a_count_likelihood_finds_the_truth(name, league):
    stints = detailed(league)
    idata = turnovers(LIKELIHOODS[name]).fit(stints, **SHORT)
    found = br.compute_log_likelihood(idata, by="stint").log_likelihood.margin[0, 0]
    assert_allclose(found, scipy_densities(name, stints, idata.posterior.isel(chain=0, draw=0)))

    table, normal = by_id(idata), by_id(turnovers().fit(stints, draws=0))
    assert table["mean"].corr(league.ratings) > 0.6
    # The links have slope 1 at the league's rate, so ratings are in the normal model's units.
    assert np.polyfit(normal["mean"], table["mean"], 1)[0] == pytest.approx(1, abs=0.15)

    replicated = br.sample_posterior_predictive(idata, random_seed=1)
    margins, seen = replicated.posterior_predictive.margin, replicated.observed_data.margin
    assert_allclose(margins, margins.round(), atol=1e-9)
    z = (seen - margins.mean(("chain", "draw"))) / margins.std(("chain", "draw"))
    assert 0.6 < z.std() < 1.3
    with pytest.raises(br.InputError, match="probability of a count cannot be compared"):
        br.compare({"counts": idata, "normal": turnovers().fit(stints)}, by="stint")


def test_counts_that_do_not_suit_a_likelihood_are_refused(league):
    stints, sides = detailed(league), {"offense_defense": True}
    with pytest.raises(br.InputError, match="needs offense_defense=True"):
        br.RidgeRAPM(likelihood="poisson")
    with pytest.raises(br.InputError, match='at most one count a chance.*likelihood="poisson"'):
        br.RidgeRAPM(**sides, likelihood="binomial").build(stints)
    with pytest.raises(br.InputError, match="needs whole counts"):
        br.RidgeRAPM(**sides, target="luck_adjusted", likelihood="poisson").build(stints)


@pytest.mark.usefixtures("uncompiled")
def test_student_t_nail_scores_only_its_latest_season_with_a_t_density():
    stints = br.simulate(teams=4, games=8, seasons=2, roster=7, random_seed=4).stints
    idata = from_the_prior(br.NailRAPM(0.1, likelihood="student_t"), stints)
    draw, expected = idata.posterior.isel(chain=0, draw=0), []
    for label, df in zip(stints.seasons, (np.inf, draw.nu.item()), strict=True):
        season = stints.select(season=label)
        lineups, target, weight = net_rows(season)
        rating = draw.career.sel(player_season=[f"{p} {label}" for p in season.player_ids])
        mean = draw.season_term.sel(season=label).item() + lineups @ rating.values
        sd = draw.season_sigma.sel(season=label).item() * np.sqrt(weight.mean() / weight)
        expected.append(stats.t(df, mean, sd).logpdf(target))
    found = br.compute_log_likelihood(idata, by="stint").log_likelihood.margin[0, 0]
    assert_allclose(found, np.concatenate(expected))
