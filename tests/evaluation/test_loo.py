import tracemalloc
from dataclasses import replace

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.textbook import Solution, edited, net_rows, side_rows


@pytest.fixture(scope="module")
def small():
    return br.simulate(teams=4, games=3, seasons=2, roster=7, random_seed=3).stints


def refitted(rows, target, weight, prior, flat, counts, group):
    """The log density of each group under a fit to the others."""
    densities = []
    for out in (group == each for each in np.unique(group)):
        rest = Solution.of(rows[~out], target[~out], weight[~out], prior, flat, counts=counts[~out])
        densities.append(rest.predictive(rows[out], weight[out]).logpdf(target[out]))
    return densities


@pytest.mark.parametrize("by", ["game", "stint"])
@pytest.mark.parametrize("half_life", [None, 0.7])
def test_closed_form_equals_brute_force_refits(small, by, half_life):
    lineups, target, weight = net_rows(small)
    counts = np.where(small.frame.season == "2000-01", 0.5 ** (1 / (half_life or np.inf)), 1)
    prior = np.diag(np.r_[0, np.full(lineups.shape[1], 0.2 * weight @ counts)])
    group = small.game if by == "game" else np.arange(len(small))
    expected = refitted(
        np.column_stack([np.ones(len(target)), lineups]), target, weight, prior, 1, counts, group
    )
    found = br.loo(br.RidgeRAPM(0.2, half_life=half_life).fit(small, draws=0), by=by)
    assert_allclose(found.elpd_i, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("by", ["game", "stint"])
def test_offense_and_defense_leave_out_both_sides_together(small, by):
    stints = small.select(season="2001-02")
    rows, target, weight, stint = side_rows(stints)
    prior = np.diag(np.r_[0, 0, np.full(rows.shape[1] - 2, 0.2 * stints.weight.sum())])
    expected = refitted(
        rows,
        target,
        weight,
        prior,
        2,
        np.ones(len(rows)),
        stints.game[stint] if by == "game" else stint,
    )
    found = br.loo(br.RidgeRAPM(0.2, offense_defense=True).fit(stints, draws=0), by=by)
    assert_allclose(found.elpd_i, expected, rtol=0, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        br.RidgeRAPM(0.1, offense_defense=True, player_covariates=["age"]),
        br.NailRAPM(0.5),
        br.RandomWalkRAPM(offense_defense=True),
    ],
    ids=repr,
)
def test_closed_form_agrees_with_importance_sampling(model):
    idata = model.fit(
        br.simulate(teams=6, games=60, seasons=2, roster=8, random_seed=1).stints, random_seed=1
    )
    exact, sampled = br.loo(idata), br.loo(idata.drop_nodes("exact"))
    assert_allclose(sampled.elpd_i, exact.elpd_i, atol=0.2)
    assert sampled.p == pytest.approx(exact.p, rel=0.05)
    assert az.loo(br.compute_log_likelihood(idata)).elpd == pytest.approx(sampled.elpd, abs=0.1)


def test_a_real_season_agrees_with_importance_sampling_in_little_memory(nba_season):
    idata = br.RidgeRAPM(0.03).fit(nba_season, random_seed=1)
    tracemalloc.start()
    sampled = br.loo(idata.drop_nodes("exact"), progressbar=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sampled.elpd == pytest.approx(br.loo(idata).elpd, abs=1.5) and peak < 200e6


def test_the_log_likelihood_is_the_normal_density_summed_by_game(small):
    idata = br.RidgeRAPM(0.2).fit(small, draws=5, random_seed=1)
    draw, (lineups, target, weight) = idata.posterior.isel(chain=2, draw=3), net_rows(small)
    fitted = draw.home_advantage.item() + lineups @ draw.rating.values
    expected = stats.norm(fitted, draw.sigma.item() * np.sqrt(weight.mean() / weight)).logpdf(
        target
    )
    for by, values in (("stint", expected), ("game", np.bincount(small.game, expected))):
        assert_allclose(br.compute_log_likelihood(idata, by=by).log_likelihood.margin[2, 3], values)
    assert "log_likelihood" not in idata


@pytest.mark.parametrize("offense_defense", [False, True])
def test_replicated_games_centre_on_the_forecast(season, offense_defense):
    even = edited(
        season,
        lambda frame: frame.assign(away_possessions=frame.home_possessions).query(
            "home_possessions > 0"
        ),
    )
    idata = br.RidgeRAPM(0.1, offense_defense=offense_defense).fit(even, random_seed=1)
    checked = br.sample_posterior_predictive(idata, random_seed=1)
    margin = checked.posterior_predictive.margin
    assert_allclose(margin.mean(("chain", "draw")), br.predict(idata, even)["mean"], atol=1.5)
    assert_allclose(checked.observed_data.margin, np.bincount(even.game, even.margin))
    assert (
        (checked.observed_data.margin - margin.mean(("chain", "draw")))
        / margin.std(("chain", "draw"))
    ).std() == pytest.approx(1, abs=0.25)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_works_on_our_results(season):
    fits = {str(penalty): br.RidgeRAPM(penalty).fit(season, random_seed=1) for penalty in (0.3, 30)}
    table = az.compare({name: br.loo(fit) for name, fit in fits.items()}, round_to="none")
    ours = br.compare(fits)
    assert_allclose(
        ours[["elpd", "elpd_diff", "dse", "weight"]],
        table[["elpd", "elpd_diff", "dse", "weight"]],
        atol=1e-3,
    )
    idata = br.sample_posterior_predictive(br.compute_log_likelihood(fits["0.3"]), random_seed=1)
    plots = [
        az.plot_compare(ours),
        az.plot_forest(
            idata, var_names="rating", coords={"player": [1, 2]}, labeller=br.plots.labeller(idata)
        ),
        az.plot_loo_pit(idata),
        az.plot_ppc_dist(idata),
    ]
    assert all(plot.viz["figure"].item().axes for plot in plots)
    plt.close("all")


def test_compare_aligns_observations_by_id(season):
    undated = season.frame.drop(columns="date")
    forward = br.Stints.from_frame(undated)
    backward = br.Stints.from_frame(undated.sort_values("game_id", ascending=False, kind="stable"))
    for by in ("game", "stint"):
        tables = [
            br.compare(
                {
                    "a": br.RidgeRAPM(0.1).fit(forward, draws=0),
                    "b": br.RidgeRAPM(3).fit(other, draws=0),
                },
                by=by,
            )
            for other in (forward, backward)
        ]
        assert_allclose(*(table[["elpd_diff", "dse"]] for table in tables), atol=1e-7)


def test_compare_survives_densities_that_underflow(season):
    scores = {str(p): br.loo(br.RidgeRAPM(p).fit(season, draws=0)) for p in (0.3, 30)}
    tiny = {name: replace(score, elpd_i=score.elpd_i - 1000) for name, score in scores.items()}
    assert_allclose(br.compare(tiny)["weight"], br.compare(scores)["weight"], atol=1e-6)


def test_compare_refuses_fits_of_different_observations(season):
    model = br.RidgeRAPM(0.1)
    others = {
        "are in only one": model.fit(season.split()[0], draws=0),
        "a different margin": model.fit(
            edited(season, lambda f: f.assign(home_points=f.home_points + 1)), draws=0
        ),
        "different rows": br.RidgeRAPM(0.1, offense_defense=True).fit(season, draws=0),
        "one is by game and one by stint": br.loo(model.fit(season, draws=0), by="stint"),
    }
    for cause, other in others.items():
        with pytest.raises(br.InputError, match=f"different observations: .*{cause}"):
            br.compare({"a": model.fit(season, draws=0), "b": other})


def test_a_replicated_game_has_the_variance_of_its_stints_summed(season):
    season = replace(season, possessions=season.possessions * (1 + season.game % 2)[:, None])
    # So firm a prior leaves only the noise.
    idata = br.RidgeRAPM(50, offense_defense=True).fit(season, draws=2000, random_seed=1)
    games = br.sample_posterior_predictive(idata, random_seed=1).posterior_predictive.margin
    by_possession = float((idata.posterior.sigma**2).mean()) * season.weight.mean() / 100**2
    variance = by_possession * np.bincount(season.game, season.possessions.sum(1))
    assert_allclose(games.std(("chain", "draw")), np.sqrt(variance), rtol=0.05)
