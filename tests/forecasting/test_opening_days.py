"""A season's first days, when most of the league has yet to play; and seasons that are pooled."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.tables import who_played


@pytest.fixture(scope="module")
def opening(league):
    """Two seasons and one game."""
    return league.stints.take_games(np.arange(len(league.stints.games)) <= 240)


@pytest.fixture(scope="module", params=[br.RandomWalkRAPM(), br.NailRAPM()], ids=["walk", "nail"])
def idata(request, opening):
    return request.param.fit(opening, draws=0, progressbar=False)


def test_last_seasons_players_are_rated_before_they_play(idata, opening):
    ratings, last = br.ratings(idata), br.ratings(idata, season="2001-02")
    begun = opening.select(season="2002-03").player_ids
    waiting = last.index.difference(begun)
    assert set(ratings.index) == {*last.index, *begun} == set(br.projection(idata).index)
    assert set(br.value(idata, ahead=1).index) == set(ratings.index)
    morning = br.ratings(idata, date=opening.games["date"].max() + np.timedelta64(1, "D"))
    assert_allclose(ratings.loc[waiting, ["mean", "sd"]], morning.loc[waiting, ["mean", "sd"]])
    assert ratings["possessions"][waiting].eq(0).all() and ratings["mean"].is_monotonic_decreasing
    gap = br.contrast(idata, waiting[0], begun[0])
    assert gap["mean"] == pytest.approx(ratings["mean"][waiting[0]] - ratings["mean"][begun[0]])


def test_those_who_have_left_drop_out_once_their_team_has_played(walk, halves):
    assert set(br.ratings(walk).index) == set(halves[0].select(season="2002-03").player_ids)


def test_a_trade_on_opening_night_is_between_whole_teams(idata, opening):
    idle = sorted(
        set(opening.games["home_team"]) - set(opening.games.iloc[-1][["home_team", "away_team"]])
    )
    ratings = br.ratings(idata)
    star = ratings.index[ratings["team"] == idle[0]][0]
    wins = br.trade(idata, {star: idle[1]}, minutes=None)["mean"]
    assert wins.index.tolist() == idle[1::-1] and wins.iloc[0] > 0 > wins.iloc[1]


def test_the_first_game_does_not_set_the_seasons_pace(opening, league):
    first = opening.game == opening.game[-1]
    slow = replace(opening, possessions=opening.possessions * np.where(first, 0.8, 1)[:, None])
    tomorrow = league.stints.games[["date", "home_team", "away_team"]][250:258]
    pace = br.forecast(br.RidgeRAPM(0.1).fit(slow, draws=0), tomorrow)["possessions"]
    # That game had 20 fewer.
    assert_allclose(pace.mean(), opening.game_weight.mean(), atol=2.5)


def test_a_pooled_fit_values_the_latest_season(league):
    table = br.value(br.RidgeRAPM(0.05).fit(league.stints, draws=0))
    played = who_played(league.stints.select(season="2002-03")).groupby("player_id")["possessions"]
    assert table["possessions"].to_dict() == pytest.approx(played.sum().to_dict())
