import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.textbook import with_new_outcomes

MODELS = {"ridge": br.RidgeRAPM(window=1), "nail": br.NailRAPM(), "walk": br.RandomWalkRAPM()}
FORECAST = ["mean", "sd", "lower", "upper", "p_home_win"]


@pytest.fixture(scope="module")
def league():
    return br.simulate(teams=8, games=30, seasons=4, roster=10, entry_sd=4, random_seed=6)


@pytest.fixture(scope="module")
def entrants(league):
    return MODELS | {"truth": league.truth[["season", "player_id", "rating"]]}


@pytest.fixture(scope="module")
def scores(league, entrants):
    return br.backtest(entrants, league.stints, seasons=["2002-03", "2003-04"], progressbar=False)


def test_a_frozen_forecast_is_a_fit_to_the_earlier_seasons(league, scores):
    idata = MODELS["walk"].fit(league.stints.select(season=["2000-01", "2001-02"]), draws=0)
    expected = br.predict(idata, league.stints.select(season="2002-03"))
    assert_allclose(scores.forecasts.loc["walk"].loc[expected.index, FORECAST], expected)


def test_no_outcome_of_the_target_or_later_reaches_a_frozen_forecast(league, entrants, scores):
    changed = with_new_outcomes(league.stints, lambda frame: frame.season >= "2002-03")
    truth = entrants["truth"].assign(rating=lambda t: t.rating.mask(t.season >= "2002-03", 9))
    again = br.backtest(
        entrants | {"truth": truth}, changed, seasons="2002-03", progressbar=False
    ).forecasts
    pd.testing.assert_frame_equal(
        again[FORECAST], scores.forecasts.loc[again.index, FORECAST], check_exact=True
    )


@pytest.mark.slow
def test_a_refit_sees_only_the_periods_before(league):
    dates = league.stints.select(season="2003-04").games["date"]
    cut = dates.iloc[0] + pd.Timedelta(days=40)
    changed = with_new_outcomes(
        league.stints, lambda frame: frame.date >= cut - pd.Timedelta(days=20)
    )
    ours, theirs = (
        br.backtest(MODELS, stints, seasons="2003-04", refit=20, progressbar=False)
        .forecasts["mean"]
        .unstack(0)
        for stints in (league.stints, changed)
    )
    assert ours[dates < cut].equals(theirs[dates < cut])
    assert (ours[dates >= cut] != theirs[dates >= cut]).all(axis=None)


def test_the_leaderboard_follows_from_the_forecasts(league, scores):
    rows, home = scores.forecasts.loc["nail"], scores.forecasts.loc["home advantage"]
    error, games = rows["margin"] - rows["mean"], league.stints.games.loc[rows.index]
    teams = []
    for (season, team), _ in games.groupby(["season", "home_team"]):
        sign = ((games.home_team == team) * 1 - (games.away_team == team)) * (
            games.season == season
        )
        teams.append(100 * (sign @ error) / (sign.abs() @ rows["possessions"]))
    expected = {
        "rmse": np.sqrt(np.mean(error**2)),
        "skill": 1 - np.sum(error**2) / np.sum((home["margin"] - home["mean"]) ** 2),
        "accuracy": np.mean((rows["margin"] * rows["mean"] > 0)[rows["margin"] != 0]),
        "log_score": stats.norm(rows["mean"], rows["sd"]).logpdf(rows["margin"]).mean(),
        "coverage": np.mean(error.abs() <= rows["upper"] - rows["mean"]),
        "team_rmse": np.sqrt(np.mean(np.square(teams))),
    }
    assert_allclose(
        scores.leaderboard.loc["nail", list(expected)], list(expected.values()), rtol=1e-3
    )
    assert scores.leaderboard.index[-1] == "home advantage"


def test_paired_intervals_match_the_delta_method(scores):
    squares = ((scores.forecasts["margin"] - scores.forecasts["mean"]) ** 2).unstack(0)
    influence = squares / (2 * np.sqrt(squares.mean()))
    half_width = 1.645 * (influence["truth"] - influence["ridge"]).std() / np.sqrt(len(squares))
    row = scores.comparisons.loc["truth", "pooled"]
    assert (row["upper"] - row["lower"]) / 2 == pytest.approx(half_width, rel=0.1)


def test_verdicts(league, entrants):
    models = {
        "a": br.RidgeRAPM(100),
        "twin": br.RidgeRAPM(100),
        "truth": entrants["truth"],
        "wild": br.RidgeRAPM(1e-5, window=1),
    }
    verdicts = (
        br.backtest(models, league.stints).comparisons["verdict"].xs("pooled", level="season")
    )
    assert verdicts[["truth", "twin", "wild"]].tolist() == ["better", "no harm", "worse"]


def test_outside_ratings_use_the_given_scale_and_newcomer_level(league, entrants):
    outside = br.OutsideRatings(entrants["truth"], scale=0.9, newcomer=-2)
    mean = br.backtest({"x": outside}, league.stints, seasons="2003-04").forecasts.loc["x"]
    test = league.stints.select(season="2003-04")
    last = entrants["truth"].query("season < '2003-04'").groupby("player_id")["rating"].last()
    rating = 0.9 * last.reindex(test.player_ids).fillna(-2).to_numpy()
    edge = np.bincount(test.game, test.weight / 100 * (rating[test.lineups].sum(2) @ [1, -1]))
    assert np.ptp((mean["mean"] - edge) / mean["possessions"]) < 1e-12


@pytest.mark.slow
def test_parallel_fits_give_the_same_scores(league, entrants, scores):
    parallel = br.backtest(
        entrants, league.stints, seasons=["2002-03", "2003-04"], n_jobs=2, progressbar=False
    )
    pd.testing.assert_frame_equal(parallel.leaderboard, scores.leaderboard, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seasons": "2000-01"}, "there is no season before it"),
        ({"seasons": "1990-91"}, "There is no season 1990-91"),
        ({"baseline": "darko"}, "baseline must be one of 'ridge'"),
    ],
)
def test_a_bad_backtest_is_a_clear_error(league, options, message):
    with pytest.raises(br.InputError, match=message):
        br.backtest(MODELS, league.stints, **options)


def test_the_defaults_forecast_real_seasons(nba, real_data):
    models = {
        "darko": real_data / "published/darko.csv",
        "nail": br.NailRAPM(),
        "walk": br.RandomWalkRAPM(),
    }
    board = br.backtest(models, nba, progressbar=False).leaderboard
    assert board.loc["nail", "rmse"] <= 13.70
    assert board.loc["walk", "rmse"] <= min(13.55, board.loc["darko", "rmse"])
    assert board["coverage"].between(0.87, 0.93).all()


def test_a_stray_word_in_the_ratings_is_reported_and_no_other_column_is_taken(league, entrants):
    table = entrants["truth"].assign(
        rating=lambda t: t.rating.astype(str).mask(t.index == 4, "n/q")
    )
    with pytest.raises(br.InputError, match="row 4.*n/q.*is not a number"):
        br.backtest({"theirs": table.assign(age=25)}, league.stints)
    with pytest.raises(br.InputError, match="which of rating, offense, defense is the rating"):
        br.OutsideRatings(league.truth)
