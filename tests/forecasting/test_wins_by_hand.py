"""Value and trades in scripted leagues, against sums that are worked out here."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.forecasting.scripted import NAMES, fit, rosters_of, round_robin, script, walk


def test_a_trade_moves_fewer_wins_for_a_team_that_is_far_from_average():
    strengths = np.array([-16, -4, -2, -1, 0, 0, 1, 2, 4, 16])

    def rating(player, season):
        return strengths[player % 100] / 2

    idata = fit(script([45], rating=rating, teams=10))
    mean = br.ratings(idata)["mean"]
    strengths = mean[100 + np.arange(10)].to_numpy() + mean[200 + np.arange(10)].to_numpy()
    noise = br.forecast(idata, round_robin(1, 1, 10))["sd"].mean()

    def wins(team, strength):
        return 45 * stats.norm.cdf((strength - np.delete(strengths, team)) / noise).mean()

    table = br.trade(idata, {100: "J", 109: "A"}, minutes=dict.fromkeys(mean.index, 48))
    for team, change in ((0, mean[109] - mean[100]), (9, mean[100] - mean[109])):
        row, before = table.loc[NAMES[team]], strengths[team]
        assert row["net_rating"] == pytest.approx(change)
        assert row["mean"] == pytest.approx(wins(team, before + change) - wins(team, before), 0.1)
    table = br.trade(idata, {209: None, 204: "J"}, minutes=dict.fromkeys(mean.index, 48))
    change = mean[204] - mean[209]
    expected = wins(9, strengths[9] + change) - wins(9, strengths[9])
    assert table["mean"]["J"] == pytest.approx(expected, 0.15)


def rotation(season, turn, team, quarter):
    """100 + t always plays. 200 + t plays 4, 2 and then 1 quarters, and 300 + t the others.

    Player 400 + t, the replacement, takes the place of the last of those in one game of two.
    """
    second = 200 if quarter < (4, 2, 1)[season] else 300
    if season and quarter == 3 and turn % 2:
        second = 400
    return 100 + team, second + team


@pytest.fixture(scope="module")
def idata():
    """Two seasons of 20 games, and 12 games of a third. The prior sets the ratings."""
    worth = {100: 9, 200: 6, 300: 3, 400: -3}
    prior = {first + team: each for first, each in worth.items() for team in range(6)}
    model = walk(persistence=0.8, entry_sd=1, prior_mean=prior)
    players = pd.DataFrame({"player_id": [*prior, 999]})
    return fit(script([20, 20, 12], rotation), model, players=players)


def test_usual_playing_time_weighs_seasons_by_their_games_and_halves_each_year(idata):
    possessions = br.value(idata, [100, 200, 300, 999], ahead=1)["possessions"]
    second = np.average([1, 1 / 2, 1 / 4], weights=[20 / 4, 20 / 2, 12])
    third = np.average([3 / 8, 5 / 8], weights=[20 / 2, 12])
    assert_allclose(possessions[[100, 200, 300, 999]], 2000 * np.array([1, second, third, 0.1]))


def test_a_seasons_length_counts_neither_playoffs_nor_a_visitor_nor_one_slow_game():
    table = script([20])
    table["playoffs"] = table["date"] > table["date"].unique()[14]
    visit = table["game_id"] == "0-0-0"
    table.loc[visit, ["away_team", "away_1", "away_2"]] = "Guests", 901, 902
    table.loc[table.index[-4:], ["home_possessions", "away_possessions"]] = 20
    possessions = br.value(fit(table, walk()), 100, ahead=1)["possessions"]
    assert possessions.item() == pytest.approx(1500, rel=0.03)


def test_a_team_plays_its_best_first_but_given_minutes_come_before_all(idata):
    value = br.value(idata)["above_replacement"]
    share = br.value(idata, ahead=1)["possessions"] / 2000
    assert value[101] > value[200] > value[300] > 0

    def gain(**options):
        return br.trade(idata, {101: "A"}, **options)["net_rating"]["A"]

    # The newcomer plays throughout, so he takes the place of everyone but the other star.
    rest = min(share[300], 1 - share[200])
    assert gain() == pytest.approx(value[101] - share[200] * value[200] - rest * value[300])
    # Given 30 minutes of 40, a lesser player keeps them, and the stars share what is left.
    stars = value[[100, 101]].sort_values().to_numpy()
    change = stars @ [1 / 4, 1] - value[100] - value[200] / 4
    assert gain(minutes={300: 30}, game_minutes=40) == pytest.approx(change)
    rosters = rosters_of(100, 200, 300)
    rosters["minutes"] = np.where(rosters["player_id"] == 300, 36, np.nan)
    assert gain(rosters=rosters) == pytest.approx(change)


def test_a_trade_in_a_later_season_has_that_seasons_ratings_and_rosters(idata):
    rosters = pd.DataFrame(
        [("A", 100, None), ("B", 100, "2004-05"), ("C", 100, "2002-03"), ("B", 101, None)],
        columns=["team", "player_id", "season"],
    )
    # Team B's list has two players, so only a replacement can step in.
    table = br.trade(idata, {100: None}, rosters, ahead=2)
    value = br.value(idata, 100, ahead=2).iloc[0]
    assert table.index.tolist() == ["B"]
    assert table["net_rating"].item() == pytest.approx(-value["above_replacement"])
    assert_allclose(table["sd"] / table["mean"], -value["sd"] / value["mean"])


def test_those_whom_a_listed_team_leaves_out_are_on_no_team(idata):
    rosters = pd.DataFrame({"team": ["A"], "player_id": [100]})
    assert br.trade(idata, {200: "B"}, rosters).index.tolist() == ["B"]


def test_later_seasons_are_valued_against_todays_replacements(idata):
    today, projected = br.ratings(idata)["mean"], br.projection(idata, ahead=3)["mean"]
    level = today - br.value(idata)["above_replacement"]
    later = br.value(idata, ahead=3)["above_replacement"]
    assert_allclose((projected - later)[today.index], level[today.index])
    assert today[400 + np.arange(6)].min() < level.iloc[0] < today[400 + np.arange(6)].max()


def test_on_opening_night_replacements_are_last_seasons_least_used():
    model = br.NailRAPM(0.1, process_variance=4, persistence=1, covariates=())
    idata = fit(script([4, 20, 1], rotation)[:-8], model)
    # Each 400 had 250 of the 24,000 possessions, so five of them reach a twentieth.
    edge = br.contrast(idata, 100, dict.fromkeys(range(400, 405), 1 / 5))
    value = br.value(idata, 100).iloc[0]
    assert value["above_replacement"] == pytest.approx(edge["mean"])
    assert value["sd"] / value["mean"] == pytest.approx(edge["sd"] / edge["mean"])
