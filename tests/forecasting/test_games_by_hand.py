"""Minutes, pace, rosters and lineups in scripted leagues, against sums worked out game by game."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import bayesrapm as br
from tests.forecasting.scripted import DAY, TEAMS, fit, rosters_of, round_robin, script, walk

# The quarters that some of team A's players play, in each of its 20 games.
QUARTERS = {
    100: [3] * 20,
    200: [1] * 10 + [2] * 10,
    300: [2] * 10 + [1, 0] * 4 + [1, 1],
    400: [1] * 16 + [0] * 4,
    500: [1] * 9 + [0] * 11,
}


def uneven(season, turn, team, quarter):
    if team:
        return (100 + team, 200 + team) if quarter % 2 else (300 + team, 400 + team)
    places = [player for player, quarters in QUARTERS.items() for _ in range(quarters[turn])]
    places += [600] * (8 - len(places))
    return places[quarter], places[4 + quarter]


@pytest.fixture(scope="module")
def idata():
    return fit(script([20], uneven, noise=1))


@pytest.fixture(scope="module")
def tonight():
    """Team A is in the first game."""
    return round_robin(0, 21)[-3:]


def usual_share(quarters):
    """A player's usual share, and how many games they have just missed."""
    played = np.flatnonzero(quarters)
    weight = 0.5 ** ((39 - 2 * played) / 20)
    missed = 19 - played[-1]
    gaps = weight @ (np.diff(played, prepend=-1) - 1) + missed
    share = np.average(np.take(quarters, played) / 4, weights=weight)
    return share * (1 - gaps / (weight.sum() + gaps) * (1 - share / 0.8)), missed


@pytest.mark.parametrize("listed", [False, True])
def test_minutes_keep_the_odds_of_recent_shares(idata, tonight, listed):
    usual, missed = np.transpose([usual_share(QUARTERS[player]) for player in (100, 200, 300, 400)])
    rosters = pd.DataFrame({"team": "A", "player_id": [100, 200, 300, 400, 999]})
    if listed:
        with pytest.warns(br.DataWarning, match="forecast as newcomers"):
            minutes = br.expected_minutes(idata, tonight, rosters)["minutes"].droplevel(0)
        # A newcomer starts at 0.2, and has missed every game.
        usual = np.append(usual, 0.2 * 0.2 / 0.8)
    else:
        minutes = br.expected_minutes(idata, tonight)["minutes"].droplevel(0)
        usual *= np.exp(-np.sqrt(missed))
    shifts = logit(minutes[rosters["player_id"][: len(usual)]] / 48 / 0.8) - logit(usual / 0.8)
    assert np.ptp(shifts) < 0.002
    # Player 500 has missed more than ten games.
    assert 500 not in minutes


def test_minutes_do_not_fade_while_no_games_are_played(idata, tonight):
    later = tonight.assign(date=tonight["date"] + 40 * DAY)
    pd.testing.assert_frame_equal(*(br.expected_minutes(idata, each) for each in (tonight, later)))


def test_a_days_roster_outranks_a_seasons_and_takes_a_player_from_his_last_team(idata, tonight):
    rosters = (
        rosters_of(100, 200, 300).query("team == 'C'").assign(season="2000-01", minutes=np.nan)
    )
    rosters.loc[rosters["player_id"] == 102, "minutes"] = 30
    today = pd.DataFrame({"team": "C", "player_id": [102, 101], "minutes": [12, 20]})
    today["date"] = tonight["date"].iloc[0]
    table = br.expected_minutes(idata, tonight, pd.concat([rosters, today]), out=[201]).droplevel(0)
    assert table["team"][[101, 102]].tolist() == ["C", "C"] and 201 not in table.index
    assert_allclose(table["minutes"][[101, 102]], [20, 12])


def test_given_minutes_are_shares_of_the_given_length_of_a_game(idata, tonight):
    rosters = pd.DataFrame({"team": "A", "player_id": [100, 200, 300], "minutes": [30, None, None]})
    short = br.forecast(idata, tonight, rosters, game_minutes=40)
    assert_allclose(short["mean"], br.forecast(idata, tonight, rosters.replace(30, 36))["mean"])


def test_just_after_a_trade_both_teams_may_list_a_player_for_the_day(idata, tonight):
    rosters = rosters_of(100, 200, 300).assign(date=tonight["date"].iloc[0], status="Available")
    both = pd.concat([rosters, rosters[:1].assign(team="B", status="Out")])
    assert br.expected_minutes(idata, tonight, both).xs(100, level=1)["team"].tolist() == ["A"]


def test_the_absence_of_a_player_who_has_moved_to_an_idle_team_is_reported(idata, tonight):
    rosters = pd.DataFrame({"team": [tonight["home_team"].iloc[1]], "player_id": [100]})
    with pytest.warns(br.DataWarning, match="changes nothing that .*100"):
        br.expected_minutes(idata, tonight[:1], rosters, out=[100])


def test_postponed_games_are_left_out_and_two_in_a_day_are_a_warning(idata, tonight):
    games = br.forecast(idata, tonight.assign(status=["", "Postponed", ""]))
    assert games.index.tolist() == ["0-20-0", "0-20-2"]
    with pytest.warns(br.DataWarning, match="has A play twice on 2000-11-10"):
        br.expected_minutes(idata, tonight.replace(tonight["home_team"].iloc[1], "A"))


def test_who_played_when_shows_that_rosters_name_seasons_by_their_end():
    def lineup(season, turn, team, quarter):
        return 100 + 200 * season + team, 200 + 200 * season + team

    idata = fit(script([3, 3], lineup))
    rosters = pd.concat(
        rosters_of(100 + 200 * season, 200 + 200 * season).assign(season=2001 + season)
        for season in (0, 1)
    )
    minutes = br.expected_minutes(idata, round_robin(1, 4)[-3:], rosters)
    assert set(minutes.index.get_level_values(1)) == set(rosters_of(300, 400)["player_id"])


def test_pace_is_the_leagues_of_late_plus_both_teams_own():
    """The second season is a day old, so it is padded with how the first one opened."""
    table = script([30, 1])
    turn = table["game_id"].str.split("-").str[1].astype(int)
    pace = 28 - turn // 5 + 2 * table[TEAMS].isin(["A", "B"]).sum(axis=1)
    table = table.assign(home_possessions=pace, away_possessions=pace)
    games = table[::4].assign(pace=4 * pace).reset_index(drop=True)

    def league(day):
        earlier = games[games["date"] < day]
        weight = 0.5 ** (((earlier["date"].max() - earlier["date"]).dt.days + 1) / 20)
        # The first 9 games stand for an opening. They count as 10 more, less 1/9 for each since.
        padding = 10 * (1 - 2 / 9) if len(earlier) == 93 else 0
        total = weight @ earlier["pace"] + padding * games["pace"][:9].mean()
        return total / (weight.sum() + padding)

    by_day = {day: league(day) for day in games["date"].unique()[1:]}
    excess = (games["pace"] - games["date"].map(by_day)).fillna(0)

    def own(team):
        weight = 0.5 ** (np.arange(31, 0, -1) / 13.5)
        return weight @ excess[games[TEAMS].eq(team).any(axis=1)] / (weight.sum() + 5)

    next_games = round_robin(1, 2)[3:]
    expected = league(next_games["date"].min()) + next_games[TEAMS].map(own).sum(axis=1)
    assert_allclose(br.forecast(fit(table), next_games)["possessions"], expected)


def test_lineups_of_an_earlier_season_have_its_ratings_and_its_last_players():
    def lineup(season, turn, team, quarter):
        """In the last turn of the first season, A and B exchange their 200s."""
        second = 1 - team if team < 2 and (season or turn == 9) else team
        return 100 + team, (200 + second if quarter % 2 else 300 + team)

    idata = fit(script([10, 10], lineup), walk(drift_sd=5, terms=[br.Effect("team", sd=3)]))
    ratings = br.ratings(idata, season="2000-01")
    above = ratings["mean"] - np.average(ratings["mean"], weights=ratings["possessions"])
    alone = br.lineups(idata, "A", 1, season="2000-01")["mean"]
    assert_allclose(alone, above[alone.index])
    pairs = br.lineups(idata, "A", season="2000-01", min_possessions=0)
    assert set(pairs.index) == {(100, 200), (100, 201), (100, 300), (201, 300)}


class Circumstances(br.Term):
    """Being team A, and being fresh."""

    def columns(self, stints):
        is_a = stints.games[TEAMS].eq("A").to_numpy()[stints.game]
        fresh = stints.extra[["home_fresh", "away_fresh"]].to_numpy()
        return pd.DataFrame({"is_a": is_a @ [1.0, -1.0], "fresh": fresh @ [1.0, -1.0]})


def test_a_whole_lineup_has_its_teams_usual_circumstances_and_a_player_has_none():
    """Team A is fresh in one stint of four, which has two fifths of the possessions."""
    table = script([10])
    first = table["period"] == 1
    for side in ("home", "away"):
        table[f"{side}_possessions"] = np.where(first, 40, 20)
        table[f"{side}_fresh"] = 1.0 * (first & (table[f"{side}_team"] == "A"))
        table[f"{side}_points"] += (8 * table[f"{side}_fresh"]).astype(int)
    idata = fit(table, br.RidgeRAPM(0.5, terms=[Circumstances(sd=20)]))
    ratings, effect = br.ratings(idata)["mean"], br.effects(idata, "circumstances")["mean"]
    above = ratings - ratings.mean()
    expected = above[[100, 200]].sum() + effect["is_a"] + 0.4 * effect["fresh"]
    assert br.lineups(idata, "A")["mean"].item() == pytest.approx(expected, abs=0.01)
    assert br.lineups(idata, "A", 1)["mean"][100] == pytest.approx(above[100])


def test_a_list_of_only_those_who_are_out_leaves_the_rest_of_the_team(idata, tonight):
    rosters = pd.DataFrame({"team": ["B"], "player_id": [101], "status": ["Out"]})
    minutes = br.expected_minutes(idata, tonight, rosters).query("team == 'B'")["minutes"]
    assert minutes.droplevel(0).to_dict() == pytest.approx({201: 32, 301: 32, 401: 32}, abs=1e-3)


def test_questions_about_wins_refuse_a_fit_of_another_target(tonight):
    table = script([2])
    table = table.assign(home_ast=table["home_points"] // 3, away_ast=table["away_points"] // 3)
    idata = fit(table, br.RidgeRAPM(0.5, target=br.Target("ast")))
    with pytest.raises(br.InputError, match="forecast needs a fit of points"):
        br.forecast(idata, tonight)


def test_a_days_players_and_pace_come_from_the_days_before_it():
    """Games are daily. A and B exchange their 200s on the fourth day, and the fifth is fast."""

    def lineup(season, turn, team, quarter):
        return 100 + team, 200 + (1 - team if team < 2 and turn >= 3 else team)

    table = script([5], lineup)
    table["date"] = table["date"].min() + table.index // 12 * DAY
    table.loc[48:, ["home_possessions", "away_possessions"]] = 30
    idata, fifth = fit(table), table[48::4][["date", *TEAMS]]
    with pytest.warns(br.DataWarning, match="may know their outcomes"):
        minutes, games = br.expected_minutes(idata, fifth), br.forecast(idata, fifth)
    assert set(minutes.query("team == 'A'").index.get_level_values(1)) == {100, 201}
    assert_allclose(games["possessions"], 100)
