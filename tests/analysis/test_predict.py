import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import (
    Solution,
    edited,
    net_rows,
    with_margins,
    with_new_outcomes,
    with_shrinking_leads,
)


@pytest.fixture(scope="module")
def halves(seasons):
    return seasons.select(season=seasons.seasons[:3]), seasons.select(season=seasons.seasons[3])


def test_predictions_equal_the_dense_student_t_with_unseen_players_at_the_prior(halves):
    train, test = halves
    everyone = train.player_ids.union(test.player_ids)
    assert len(everyone) > len(train.player_ids)
    (old, target, weight), (new, _, ahead) = net_rows(train, everyone), net_rows(test, everyone)
    old, new = (np.column_stack([np.ones(len(rows)), rows]) for rows in (old, new))
    dense = Solution.of(
        old, target, weight, np.diag(np.r_[0, np.full(len(everyone), 0.05 * weight.sum())])
    )
    idata = br.RidgeRAPM(0.05).fit(train, draws=0)

    stints = br.predict(idata, test, by="stint")
    variance = dense.squares / (dense.df - 2) / ahead + np.einsum(
        "ij,jk,ik->i", new, dense.covariance, new
    )
    assert_allclose(stints[["mean", "sd"]].T, [new @ dense.mean, np.sqrt(variance)], atol=1e-8)

    games, totals = (
        br.predict(idata, test),
        pd.DataFrame(new * ahead[:, None] / 100).groupby(test.game).sum(),
    )
    assert_allclose(games["mean"], totals @ dense.mean, atol=1e-8)
    # What is left after the ratings' variance, in which an unseen player's rows share one value,
    # is the same noise for every possession.
    noise = (games["sd"].to_numpy() ** 2 - np.diag(totals @ dense.covariance @ totals.T)) / totals[
        0
    ]
    assert_allclose(noise, noise.mean(), rtol=1e-8)
    assert ((games["p_home_win"] > 0.5) == (games["mean"] > 0)).all()


@pytest.mark.parametrize("by", ["game", "stint"])
@pytest.mark.parametrize(
    "model",
    [
        br.RidgeRAPM(offense_defense=True, player_covariates=["age", "playing_time"]),
        br.RidgeRAPM(
            covariates=["running_lead", "possession_imbalance", br.Covariate("luck", outcome=True)]
        ),
        br.NailRAPM(),
        br.RandomWalkRAPM(),
    ],
    ids=repr,
)
def test_a_forecast_reads_no_outcome(halves, model, by):
    train, test = halves
    idata = model.fit(train.assign(luck=np.sign(train.margin)), draws=0)
    expected = br.predict(idata, test, by=by)
    pointless = edited(test, lambda frame: frame.drop(columns=["home_points", "away_points"]))
    for other in (with_new_outcomes(test, lambda frame: frame.index >= 0), pointless):
        pd.testing.assert_frame_equal(br.predict(idata, other, by=by), expected, check_exact=True)


def test_a_table_with_no_season_column_is_placed_by_its_dates(halves):
    idata, test = br.RandomWalkRAPM().fit(halves[0], draws=0), halves[1]
    unlabelled = edited(test, lambda frame: frame.drop(columns="season"))
    pd.testing.assert_frame_equal(br.predict(idata, unlabelled), br.predict(idata, test))


def test_a_text_id_among_the_new_players_does_not_hide_the_known_ones(halves):
    idata, test = br.NailRAPM(0.05).fit(halves[0], draws=0), halves[1]
    texts = edited(
        test, lambda f: f.assign(home_1=f.home_1.astype(str).mask(f.index == 0, "guest"))
    )
    with pytest.warns(br.DataWarning, match="neither the fit nor a players table: guest"):
        assert_allclose(br.predict(idata, texts).iloc[1:], br.predict(idata, test).iloc[1:])


@pytest.fixture(scope="module")
def shrinking():
    league = br.simulate(seasons=3, entry_sd=3, drift_sd=0.5, random_seed=1)
    margin = with_shrinking_leads(league.stints, league.stints.margin)
    return league, *with_margins(league.stints, margin).split(test=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("model", [br.RidgeRAPM("evidence"), br.RandomWalkRAPM()], ids=repr)
def test_intervals_are_calibrated_when_leads_shrink(shrinking, model):
    _, train, test = shrinking
    idata = model.fit(train, draws=0, progressbar=False)
    assert br.coverage(idata, test, by="game").loc[0.9, "coverage"] == pytest.approx(0.9, abs=0.03)
    assert br.coverage(idata, test).loc[0.9, "coverage"] == pytest.approx(0.9, abs=0.02)


def test_a_forecast_allows_for_the_lead_that_it_cannot_read(shrinking):
    league, train, test = shrinking
    edge = (
        league.ratings[test.player_ids].to_numpy()[test.lineups].sum(2) @ [1, -1]
        + league.home_advantage
    )
    expected = np.bincount(test.game, with_shrinking_leads(test, edge * test.weight / 100))
    forecast = br.predict(br.RandomWalkRAPM().fit(train, draws=0, progressbar=False), test)["mean"]
    # Without the allowance the slope would be 0.63.
    assert np.polyfit(forecast, expected, 1)[0] == pytest.approx(1, abs=0.15)


def test_coverage_counts_what_lies_inside_the_intervals(halves):
    idata, test = br.RidgeRAPM(0.05).fit(halves[0], draws=0), halves[1]
    ends = br.predict(idata, test, by="stint", ci_prob=0.8)
    inside = pd.Series(test.target).between(ends["lower"], ends["upper"])
    expected = [
        inside.mean(),
        np.average(inside, weights=test.weight),
        (ends["upper"] - ends["lower"]).mean(),
    ]
    assert_allclose(br.coverage(idata, test).loc[0.8], expected)


def test_intervals_cover_the_ends_of_real_seasons(nba):
    hits = {"stint": [], "game": []}
    for label in nba.seasons:
        train, test = nba.select(season=label).split()
        idata = br.RidgeRAPM().fit(train, draws=0)
        for by, size in (("stint", len(test)), ("game", len(test.games))):
            hits[by].append([br.coverage(idata, test, by=by).loc[0.9, "coverage"] * size, size])
    stint, game = (np.divide(*np.sum(counts, axis=0)) for counts in hits.values())
    assert 0.88 <= stint <= 0.92 and 0.87 <= game <= 0.93
