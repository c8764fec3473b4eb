import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

import bayesrapm as br
from tests.tables import who_played

FORECAST = ["mean", "sd", "lower", "upper", "p_home_win"]
MODELS = {
    "ridge": br.RidgeRAPM(0.05),
    "walk": br.RandomWalkRAPM(entry_sd=2.5, drift_sd=1, persistence=0.9),
}


@pytest.fixture(scope="module")
def stints():
    return br.simulate(teams=6, games=10, seasons=3, roster=9, random_seed=4).stints


@pytest.fixture(scope="module")
def rosters(stints):
    return who_played(stints)[["game_id", "team", "player_id"]]


@pytest.fixture(scope="module")
def day(stints):
    return stints.select(season="2002-03").games["date"].unique()[7]


def pregame(stints, rosters, refit=1):
    options = {"seasons": "2002-03", "refit": refit, "progressbar": False}
    return br.backtest(MODELS, stints, rosters=rosters, **options).forecasts[FORECAST]


@pytest.fixture(scope="module")
def daily(stints, rosters):
    return pregame(stints, rosters)


def scrambled_from(stints, day):
    """Other points, lineups, minutes and pace in every game from this day on."""
    frame, rng = stints.frame, np.random.default_rng(0)
    later = frame["date"] >= day
    for side in ("home", "away"):
        frame.loc[later, f"{side}_points"] += rng.integers(2, size=later.sum())
        frame.loc[later, f"{side}_possessions"] += 1
        five = [f"{side}_{slot}" for slot in range(1, 6)]
        frame.loc[later, five] = frame[later].groupby("game_id")[five].transform("last")
    return br.Stints.from_frame(frame, players=stints.players)


def test_nothing_of_a_game_or_a_later_one_reaches_its_forecast(stints, rosters, day, daily):
    again = pregame(scrambled_from(stints, day), rosters)
    by_then = stints.games["date"][daily.index.get_level_values("game_id")].to_numpy() <= day
    assert_allclose(again[by_then], daily[by_then], atol=1e-8)
    assert (again["mean"] - daily["mean"])[~by_then].abs().min() > 1e-4


def test_without_refits_nothing_of_the_season_reaches_the_minutes(stints, rosters):
    changed = scrambled_from(stints, stints.select(season="2002-03").games["date"].min())
    assert_allclose(pregame(changed, rosters, False), pregame(stints, rosters, False), atol=1e-8)


@pytest.mark.parametrize("name", MODELS)
def test_a_backtest_equals_forecasts_from_a_fit_made_that_morning(
    stints, rosters, day, daily, name
):
    idata = MODELS[name].fit(stints.select(end=day - pd.Timedelta(days=1)), draws=0)
    games = stints.games.loc[stints.games["date"] == day, ["date", "home_team", "away_team"]]
    expected = br.forecast(idata, games, rosters)[FORECAST]
    assert_allclose(daily.loc[name].loc[games.index], expected, atol=1e-6)


@pytest.fixture(scope="module")
def lines(stints):
    margin = np.bincount(stints.game, stints.margin)
    noise = np.random.default_rng(1).normal(0, 10, len(margin))
    return pd.DataFrame({"line": margin + noise}, stints.games.index), noise


def test_outside_forecasts_have_the_sd_of_their_earlier_errors(stints, lines):
    table, noise = lines
    scores = br.backtest({"line": table[:-5], "ridge": MODELS["ridge"]}, stints, seasons="2002-03")
    rows, margin = scores.forecasts.loc["line"], np.bincount(stints.game, stints.margin)
    assert scores.forecasts.groupby("model").size().eq(25).all()
    assert_allclose(rows["mean"], table["line"][60:-5])
    assert_allclose(rows["sd"] ** 2, (noise[:60] @ noise[:60] + 5 * np.mean(margin[:60] ** 2)) / 65)
    decided = rows[rows["margin"] != 0]
    expected = log_loss(decided["margin"] > 0, decided["p_home_win"])
    assert scores.leaderboard.loc["line", "log_loss"] == pytest.approx(expected)

    points = br.plots.calibration(scores, bins=1).axes[0].lines[1].get_xydata()
    assert_allclose(points, [[decided["p_home_win"].mean(), (decided["margin"] > 0).mean()]])


def test_bad_outside_forecasts_are_clear_errors(stints, lines):
    table = lines[0]
    for entrant, message in [
        (-table, "favour the losers"),
        (table.assign(total=200), "which of line, total is the expected home margin"),
        (table[:60], "No target game has a forecast from every entrant, and theirs misses"),
        (pd.concat([table, table[:1] + 1]), "has two forecasts"),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.backtest({"theirs": entrant}, stints, seasons="2002-03", progressbar=False)
