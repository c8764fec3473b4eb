from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm.forecasting.minutes import cut_into_stints, fill_the_floor
from tests.tables import who_played

PLAYER = st.tuples(st.floats(0, 1), st.one_of(st.just(np.nan), st.just(1), st.floats(0.01, 1.2)))


@settings(deadline=None, max_examples=60, derandomize=True, database=None)
@given(
    st.integers(1, 5), st.lists(st.lists(PLAYER, min_size=5, max_size=12), min_size=4, max_size=4)
)
def test_stints_give_everyone_his_share_and_nobody_two_places(size, sides):
    usual, fixed = np.concatenate(sides).T
    side = np.arange(4).repeat([len(each) for each in sides])
    share = fill_the_floor(usual, fixed, side, size)
    game, part, rows = cut_into_stints(share, side, size)
    assert_allclose(np.bincount(side, share), size)
    assert_allclose(np.bincount(rows.ravel(), part.repeat(2 * size), len(share)), share, atol=1e-7)
    assert (np.diff(rows) > 0).all()
    assert (side[rows] == 2 * game[:, None, None] + [[0], [1]]).all()


@pytest.fixture
def home(ridge, tonight):
    """Tonight's first home team, with its expected minutes."""
    table = br.expected_minutes(ridge, tonight[:1]).reset_index()
    return table[table["team"] == tonight["home_team"].iloc[0]][["team", "player_id", "minutes"]]


def minutes_of(ridge, tonight, rosters, **options):
    table = br.expected_minutes(ridge, tonight[:1], rosters, **options).droplevel("game_id")
    return table["minutes"].reindex(rosters["player_id"], fill_value=0).to_numpy()


def test_given_minutes_are_kept_and_the_others_share_the_rest(ridge, tonight, home):
    rosters = home.assign(minutes=["40:00", "0", "7.5", *[None] * (len(home) - 3)])
    for length in (40, 48):
        minutes = minutes_of(ridge, tonight, rosters, game_minutes=length)
        assert_allclose([*minutes[:3], minutes.sum()], [40, 0, 7.5, 5 * length])


def test_minutes_that_cannot_add_up_are_scaled_but_never_past_the_game(ridge, tonight, home):
    rosters = home[:6].assign(minutes=[40, 20, 20, 20, 20, 20])
    assert_allclose(minutes_of(ridge, tonight, rosters), [48, *[38.4] * 5])


def test_a_short_roster_plays_throughout_and_a_shorter_is_refused(ridge, tonight, home):
    five = home.drop(columns="minutes")[:5]
    assert_allclose(minutes_of(ridge, tonight, five), 48)
    with pytest.raises(br.InputError, match="has 4 players for game G.*needs 5"):
        br.forecast(ridge, tonight, five, out=five["player_id"].iloc[0])


def test_the_narrowest_row_of_a_player_counts(ridge, tonight, home):
    star = home[:1].drop(columns="minutes")
    rows = [
        home.drop(columns="minutes"),
        star.assign(season="2002", minutes=10),
        star.assign(season="2001-02", minutes=20),
        star.assign(game_id="another", minutes=30),
    ]
    assert_allclose(minutes_of(ridge, tonight, pd.concat(rows))[0], 10)
    rows.append(star.assign(game_id=tonight.index[0], minutes=5))
    assert_allclose(minutes_of(ridge, tonight, pd.concat(rows))[0], 5)


def test_without_rosters_a_team_has_those_who_last_played_for_it(walk, halves, schedule):
    played = who_played(halves[0])
    last, found = played.groupby("player_id").last(), br.expected_minutes(walk, schedule)
    for team, rows in found.reset_index().groupby("team"):
        tenth_last = played.loc[played["team"] == team, "date"].unique()[-10]
        recent = last.index[(last["team"] == team) & (last["date"] >= tenth_last)]
        assert set(rows["player_id"]) == set(recent)


def test_a_player_listed_for_one_team_leaves_the_others_recent_players(ridge, tonight, home):
    visitor = br.expected_minutes(ridge, tonight[:1]).index[-1][1]
    rosters = pd.concat([home, home[:1].assign(player_id=visitor)]).drop(columns="minutes")
    teams = br.expected_minutes(ridge, tonight[:1], rosters).droplevel("game_id")["team"]
    assert teams[[visitor]].tolist() == [home["team"].iloc[0]]


def test_one_who_has_been_missing_games_is_doubted_unless_he_is_listed(halves, tonight, home):
    star, played = home["player_id"].iloc[0], who_played(halves[0])
    his_last = played.loc[played["player_id"] == star, "game_id"].iloc[-4:]
    frame = halves[0].frame
    places = frame.filter(regex=r"_\d$")
    hurt = places.eq(star).mul(frame["game_id"].isin(his_last), axis=0)
    stints = br.Stints.from_frame(frame.assign(**places.mask(hurt, 10**6)))
    idata = br.RidgeRAPM(0.05).fit(stints, draws=0)
    assert br.expected_minutes(idata, tonight[:1]).droplevel("game_id")["minutes"][star] < 12
    assert minutes_of(idata, tonight, home.drop(columns="minutes"))[0] > 25


def test_minutes_are_nearer_to_what_follows_than_equal_shares_are(walk, halves, schedule):
    played = who_played(halves[1])
    actual = (
        240
        * played["possessions"]
        / played.groupby(["game_id", "team"])["possessions"].transform("sum")
    )
    rosters = played[["game_id", "team", "player_id"]]
    expected = rosters.merge(br.expected_minutes(walk, schedule, rosters).reset_index())["minutes"]
    assert np.std(expected - actual) < 0.8 * np.std(actual)


def test_pace_follows_the_league_and_the_teams(halves, schedule):
    frame = halves[0].frame
    quick = (frame[["home_team", "away_team"]] == "Team 01").any(axis=1)
    counts = frame.filter(like="possessions").mul(np.where(quick, 0.9, 0.7), axis=0)
    idata = br.RidgeRAPM(0.05).fit(br.Stints.from_frame(frame.assign(**counts)), draws=0)
    pace = br.forecast(idata, schedule)["possessions"]
    theirs = (schedule[["home_team", "away_team"]] == "Team 01").any(axis=1)
    assert pace[theirs].between(82, 92).all() and pace[~theirs].between(66, 76).all()


@pytest.mark.parametrize(("pace", "length"), [(100, 48), (90, 48), (81, 40), (68, 40)])
def test_the_length_of_a_game_follows_from_the_leagues_pace(season, pace, length):
    slower = replace(season, possessions=season.possessions * pace / season.game_weight.mean())
    earlier, later = slower.split()
    minutes = br.expected_minutes(br.RidgeRAPM(0.1).fit(earlier, draws=0), later.games[:1])
    assert minutes["minutes"].sum() == pytest.approx(10 * length)
