import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.linear_model import Ridge

import bayesrapm as br
from tests.textbook import Solution, by_id, net_rows, possession_noise, ridge, side_rows


def test_summaries_equal_the_dense_student_t(season):
    table, dense = by_id(br.RidgeRAPM(0.05).fit(season, draws=0), ci_prob=0.8), ridge(season, 0.05)
    marginal = stats.t(
        dense.df, dense.mean[1:], np.sqrt(dense.squares / dense.df * np.diag(dense.unit)[1:])
    )
    expected = [marginal.mean(), marginal.std(), *marginal.interval(0.8), marginal.sf(0)]
    assert_allclose(table[["mean", "sd", "lower", "upper", "p_positive"]].T, expected, atol=1e-9)


def test_the_mean_is_scikit_learns_ridge_at_n_times_the_penalty(season):
    lineups, target, weight = net_rows(season)
    peer = Ridge(alpha=len(target) * 0.05).fit(lineups, target, weight / weight.mean())
    assert_allclose(by_id(br.RidgeRAPM(0.05).fit(season, draws=0))["mean"], peer.coef_, atol=1e-9)


def test_draws_have_the_joint_distribution(season):
    posterior = br.RidgeRAPM(0.05).fit(season, draws=5000, random_seed=1).posterior
    dense = ridge(season, 0.05)
    draws = np.column_stack(
        [posterior.home_advantage.values.ravel(), np.vstack(posterior.rating.values)]
    )
    whitened = np.linalg.solve(np.linalg.cholesky(dense.covariance), (draws - dense.mean).T)
    error = 1 / np.sqrt(len(draws))
    assert np.abs(whitened.mean(1)).max() < 4.5 * error
    assert np.abs(np.cov(whitened) - np.eye(len(whitened))).max() < 6 * error
    chi_squared = dense.squares / posterior.sigma.values.ravel() ** 2
    assert stats.kstest(chi_squared, stats.chi2(dense.df).cdf).pvalue > 0.001


def test_the_marginal_likelihood_is_the_integral_over_sigma(season):
    stints = season.select(games=season.games.index[:3])
    lineups, target, weight = net_rows(stints)
    size, wide = len(target), 1e7
    # A very wide prior on home advantage, times its width, tends to the flat one.
    unit = np.diag(weight.mean() / weight) + lineups @ lineups.T / (size * 0.5) + wide
    found = br.RidgeRAPM(0.5).fit(stints, draws=0).attrs["log_marginal_likelihood"]

    def density(sigma):
        flat = np.log(2 * np.pi * wide * sigma**2) / 2
        return (
            np.exp(stats.multivariate_normal(cov=sigma**2 * unit).logpdf(target) + flat - found)
            * 2
            / sigma
        )

    assert integrate.fixed_quad(np.vectorize(density), 40, 200, n=100)[0] == pytest.approx(
        1, abs=1e-4
    )


def test_validation_equals_refitting_every_fold(season):
    idata = br.RidgeRAPM().fit(season, draws=0)
    lineups, target, weight = net_rows(season)
    ends = [len(season.split(test=share)[0]) for share in (0.45, 0.35, 0.25, 0.15)]
    errors = []
    for penalty in idata["validation"].penalty.values:
        missed = []
        for cut, end in itertools.pairwise(ends):
            peer = Ridge(alpha=cut * penalty).fit(
                lineups[:cut], target[:cut], weight[:cut] / weight[:cut].mean()
            )
            missed.append(target[cut:end] - peer.predict(lineups[cut:end]))
        errors.append(np.average(np.concatenate(missed) ** 2, weights=weight[ends[0] : ends[-1]]))
    assert_allclose(idata["validation"].mse, errors, rtol=1e-8)


def test_validation_decides_when_its_winner_is_a_usual_one():
    idata = br.RidgeRAPM().fit(br.simulate(teams=16, random_seed=0).stints, draws=0)
    assert idata.attrs["penalty"] == idata["validation"].mse.to_series().idxmin() == 0.1


def evidence(stints, penalty, **settings):
    return br.RidgeRAPM(penalty, **settings).fit(stints, draws=0).attrs["log_marginal_likelihood"]


@pytest.mark.slow
@pytest.mark.parametrize(("pooled", "sides"), [(True, False), (False, True), (True, True)])
def test_beyond_one_season_of_net_ratings_the_evidence_decides(pooled, sides):
    stints = br.simulate(teams=16, seasons=1 + 2 * pooled, random_seed=0).stints
    idata = br.RidgeRAPM(offense_defense=sides).fit(stints, draws=0)
    best, raw = np.atleast_1d(idata.attrs["penalty"], idata.attrs["raw_penalty"])

    def log_posterior(factors):
        prior = stats.t.logpdf(np.log(raw * factors / 4000), df=4, scale=0.3).sum()
        return evidence(stints, (best * factors).tolist(), offense_defense=sides) + prior

    for step in np.vstack([np.eye(len(best)), -np.eye(len(best))]):
        assert log_posterior(1 + 0.03 * step) < log_posterior(np.ones(len(best)))

    validated = br.RidgeRAPM("validation", offense_defense=sides).fit(stints, draws=0)
    mean = stats.gmean(np.atleast_1d(validated.attrs["penalty"]))
    assert mean == pytest.approx(validated["validation"]["mse"].idxmin().item())
    assert [fit["validation"].attrs["decisive"] for fit in (idata, validated)] == [0, 1]
    assert_allclose(idata["validation"]["mse"], validated["validation"]["mse"], rtol=1e-3)


def test_a_window_of_one_season_is_validated():
    stints = br.simulate(teams=30, seasons=2, random_seed=0).stints
    assert br.RidgeRAPM(window=1).fit(stints, draws=0)["validation"].attrs["decisive"]


def test_on_three_real_seasons_offense_and_defense_shrink_as_net_ratings_do(nba):
    stints = nba.select(season=nba.seasons[-3:])
    net, sides = (
        br.ratings(br.RidgeRAPM(offense_defense=split).fit(stints, draws=0))["mean"]
        for split in (False, True)
    )
    assert_allclose([sides.max(), sides.std()], [net.max(), net.std()], rtol=0.1)


def test_evidence_finds_the_largest_marginal_likelihood(season):
    best = br.RidgeRAPM("evidence").fit(season, draws=0).attrs["penalty"]
    assert evidence(season, best) > max(evidence(season, best * 1.1), evidence(season, best / 1.1))


def test_a_learned_penalty_follows_adaptive_quadrature(season):
    idata = br.RidgeRAPM("learn").fit(season, draws=5000, random_seed=1)
    total = idata.attrs["log_marginal_likelihood"]

    def moment(power):
        def integrand(x):
            return (
                x**power
                * np.exp(evidence(season, np.exp(x)) - total)
                * stats.norm(-3.5, 1.5).pdf(x)
            )

        return integrate.fixed_quad(np.vectorize(integrand), -7, 4, n=40)[0]

    draws = np.log(idata.posterior.penalty.values)
    assert moment(0) == pytest.approx(1, abs=1e-3)
    assert abs(draws.mean() - moment(1)) < 4 * draws.std() / np.sqrt(draws.size)


def test_offense_and_defense_equal_the_dense_solve(season):
    rows, target, possessions, _ = side_rows(season)
    players, raw = len(season.player_ids), np.array([0.04, 0.09]) * season.weight.sum()
    dense = Solution.of(
        rows, target, possessions, np.diag(np.r_[0, 0, raw.repeat(players)]), flat=2
    )
    idata = br.RidgeRAPM((0.04, 0.09), offense_defense=True).fit(season, random_seed=1)
    table, both = (
        by_id(idata),
        np.hstack([np.zeros((players, 2)), np.eye(players), np.eye(players)]),
    )
    assert_allclose(table[["offense", "defense"]].T.values.ravel(), dense.mean[2:], atol=1e-9)
    assert_allclose(table[["offense_sd", "defense_sd"]].T.values.ravel(), dense.sd[2:], atol=1e-9)
    assert_allclose(table["sd"] ** 2, np.diag(both @ dense.covariance @ both.T), atol=1e-9)
    posterior = idata.posterior
    assert_allclose(posterior.rating, posterior.offense + posterior.defense)
    for name, place in (("scoring_level", 0), ("home_advantage", 1)):
        assert abs(posterior[name].mean() - dense.mean[place]) < 4 * dense.sd[place] / np.sqrt(4000)


def test_player_covariates_are_learned_jointly(season):
    height = pd.Series(
        np.random.default_rng(0).normal(78, 3, len(season.player_ids)), season.player_ids
    )
    stints = br.Stints.from_frame(season.frame, players=height.to_frame("height"))
    table = by_id(br.RidgeRAPM(0.05, player_covariates=["height"]).fit(stints, draws=0))
    feature = (height - np.average(height, weights=table["possessions"])).to_numpy() / height.std(
        ddof=0
    )
    lineups, target, weight = net_rows(stints)
    # With its effect integrated out, the covariate is a rank-one term in the prior covariance.
    covariance = np.eye(len(height)) / (0.05 * weight.sum()) + np.outer(feature, feature) / 7000
    prior = np.pad(np.linalg.inv(covariance), (1, 0))
    dense = Solution.of(np.column_stack([np.ones(len(target)), lineups]), target, weight, prior)
    assert_allclose(table[["mean", "sd"]].T, [dense.mean[1:], dense.sd[1:]], atol=1e-9)


def test_given_prior_means_centre_the_prior(season):
    means = pd.Series(np.linspace(-3, 3, len(season.player_ids)), season.player_ids)
    table = by_id(br.RidgeRAPM(0.05, prior_mean=means).fit(season, draws=0))
    assert_allclose(
        table["mean"], ridge(season, 0.05, prior_mean=means.to_numpy()).mean[1:], atol=1e-9
    )


def test_stint_covariates_equal_the_dense_solve(season):
    frame = season.frame.assign(margin=season.margin)
    lineups, target, weight = net_rows(season)
    outcomes = np.column_stack(
        [
            100 * (frame.home_possessions - frame.away_possessions) / weight,
            frame.groupby("game_id").margin.cumsum() - frame.margin,
        ]
    )
    extra = np.column_stack([outcomes - np.average(outcomes, 0, weight), frame.period])
    prior = np.r_[
        0, (weight[:, None] * extra**2).mean(0), np.full(lineups.shape[1], 0.05 * weight.sum())
    ]
    rows, centre = np.column_stack([np.ones(len(target)), extra, lineups]), np.zeros(len(prior))
    centre[2], prior[2] = -0.5, (possession_noise(rows[:, :4], target, weight) / 0.3) ** 2
    dense = Solution.of(rows, target, weight, np.diag(prior), centre=centre)
    model = br.RidgeRAPM(0.05, covariates=["possession_imbalance", "running_lead", "period"])
    assert_allclose(by_id(model.fit(season, draws=0))["mean"], dense.mean[4:], atol=1e-9)


def test_decay_counts_old_stints_less_and_leaves_sigma_alone(seasons):
    lineups, target, weight = net_rows(seasons)
    counts = 0.5 ** (2003 - seasons.frame.season.str[:4].astype(int).to_numpy())
    prior = np.diag(np.r_[0, np.full(lineups.shape[1], 0.05 * weight @ counts)])
    dense = Solution.of(
        np.column_stack([np.ones(len(target)), lineups]), target, weight, prior, counts=counts
    )
    decayed, even = (br.RidgeRAPM(0.05, half_life=h).fit(seasons, random_seed=1) for h in (1, None))
    assert_allclose(by_id(decayed)[["mean", "sd"]].T, [dense.mean[1:], dense.sd[1:]], atol=1e-9)
    assert decayed.posterior.sigma.mean() == pytest.approx(
        float(even.posterior.sigma.mean()), rel=0.02
    )


def test_a_window_fits_only_the_latest_seasons(seasons):
    windowed = br.RidgeRAPM(0.05, window=1).fit(seasons, draws=0)
    assert_allclose(by_id(windowed)["mean"], ridge(seasons.select(season="2003-04"), 0.05).mean[1:])


@pytest.mark.slow
def test_ranks_of_the_truth_are_uniform_and_intervals_cover(season):
    """Simulation-based calibration. The priors on α and σ are the invariant ones, so it holds at
    any fixed values of those."""
    rng = np.random.default_rng(1)
    lineups, _, weight = net_rows(season)
    ranks, covered = [], []
    for seed in range(200):
        truth = rng.normal(0, 80 / np.sqrt(len(weight) * 0.3), lineups.shape[1])
        target = 2 + lineups @ truth + rng.normal(0, 80 * np.sqrt(weight.mean() / weight))
        points = np.column_stack([target * weight / 100, np.zeros(len(weight))])
        idata = br.RidgeRAPM(0.3).fit(
            replace(season, points=points), draws=99, chains=1, random_seed=seed
        )
        ranks.append(
            [
                (idata.posterior.rating.values[0, :, 0] < truth[0]).sum(),
                (idata.posterior.sigma.values < 80).sum(),
            ]
        )
        table = by_id(idata)
        covered.append((table["lower"] < truth) & (truth < table["upper"]))
    for column in np.transpose(ranks):
        assert stats.chisquare(np.bincount(column // 10, minlength=10)).pvalue > 0.005
    assert 0.88 < np.mean(covered) < 0.92


def test_a_learned_penalty_that_presses_on_the_end_of_its_prior(season):
    prior = br.Prior("Uniform", lower=0.001, upper=0.01)
    idata = br.RidgeRAPM(priors={"penalty": prior}).fit(season, draws=5000, random_seed=1)
    grid = np.linspace(0.001, 0.01, 61)
    heights = np.array([evidence(season, penalty) for penalty in grid])
    density = np.exp(heights - heights.max())
    mean = np.trapezoid(grid * density) / np.trapezoid(density)
    assert float(idata.posterior.penalty.mean()) == pytest.approx(mean, rel=0.02)


@pytest.mark.parametrize("method", ["validation", "evidence", "learn"])
def test_one_penalty_can_be_fixed_while_the_other_is_found(season, method):
    model = br.RidgeRAPM(method, offense_defense=True, scales={"penalty[offense]": 0.123})
    offense, defense = model.fit(season, draws=10).attrs["penalty"]
    assert offense == 0.123
    assert defense > 0.001
    assert defense != offense
