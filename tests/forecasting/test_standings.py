from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm.analysis.predict import result_game_noise
from bayesrapm.data.league import League
from bayesrapm.forecasting.minutes import SEASON, Outlook
from bayesrapm.forecasting.resolve import Resolver
from bayesrapm.forecasting.simulation import MERIT, home_wins, turnover_sd, wins_by_team
from bayesrapm.model.index import group_sum_matrix
from bayesrapm.results.format_2 import read_result
from tests.tables import who_played

# Simulated games can be tied, which leaves their winners unknown.
pytestmark = pytest.mark.filterwarnings("ignore:Games with no known winner")


def real_wins(stints):
    """A tie is half a win."""
    won = (1 + np.sign(np.bincount(stints.game, stints.margin))) / 2
    teams = pd.concat([stints.games["home_team"], stints.games["away_team"]])
    return pd.Series(np.append(won, 1 - won)).groupby(teams.to_numpy()).sum()


@pytest.fixture(scope="module")
def table(walk, schedule):
    return br.standings(walk, schedule)


def test_wins_add_up_to_the_games_in_every_draw(schedule, table):
    won = np.random.default_rng(0).random((len(schedule), 50)) < 0.5
    wins = wins_by_team(schedule, won)
    winners = np.where(won, schedule[["home_team"]], schedule[["away_team"]])
    assert (wins.sum() == len(schedule)).all()
    assert (wins.loc["Team 03"] == (winners == "Team 03").sum(0)).all()
    assert_allclose(table["mean"].sum(), 8 * 30 / 2)


def test_expected_wins_are_the_record_and_the_chances_of_the_games_left(halves, ridge, schedule):
    rosters = br.expected_minutes(ridge, schedule)
    chance = br.forecast(ridge, schedule, rosters)["p_home_win"]
    left = (
        chance.groupby(schedule["home_team"]).sum()
        + (1 - chance).groupby(schedule["away_team"]).sum()
    )
    expected = real_wins(halves[0].select(season="2002-03")) + left
    assert_allclose(
        br.standings(ridge, schedule, rosters)["mean"][expected.index], expected, atol=0.2
    )


def test_wins_spread_as_they_do_under_draws_of_every_rating(halves, schedule):
    """Rosters change from game to game, so no one strength for each team gives every margin."""
    played = halves[0].select(season="2002-03")
    idata = br.RidgeRAPM(0.01).fit(played, draws=5000, random_seed=1)
    result, rng = read_result(idata), np.random.default_rng(0)
    rosters = who_played(halves[1]).query("player_id in @played.player_ids")
    resolver = Resolver(League(played), rosters[["game_id", "team", "player_id"]])
    ahead = Outlook.of(result, resolver, resolver.games(schedule))
    ratings = br.ratings(idata)["mean"]
    stints = replace(ahead, recency=SEASON).stints(lambda ids: MERIT * ratings[ids].to_numpy())
    posterior = idata["posterior"].to_dataset().stack(sample=["chain", "draw"])
    home, away = posterior["rating"].sel(player=stints.player_ids).values[stints.lineups.T].sum(0)
    margin = group_sum_matrix(stints.game, stints.weight / 100) @ (
        home - away + posterior["home_advantage"].values
    )
    margin += rng.normal(
        0, np.sqrt(result_game_noise(result)[0] * stints.game_weight), margin.T.shape
    ).T
    expected = wins_by_team(ahead.games, margin > 0)
    wins = wins_by_team(ahead.games, home_wins(result, ahead, 1e-3, 20_001, rng))
    assert wins.shape == (8, 20_001)
    assert_allclose(wins.mean(axis=1), expected.mean(axis=1), atol=0.08)
    assert_allclose(wins.std(axis=1), expected.std(axis=1), rtol=0.03)


def test_played_games_in_the_schedule_count_once(league, walk, table):
    whole = league.stints.select(season="2002-03").games.reset_index()
    for games in (whole, whole.drop(columns="game_id")):
        assert_allclose(br.standings(walk, games), table)
    postponed = whole.assign(date=whole["date"].mask(whole.index == 0, whole["date"].max()))
    assert br.standings(walk, postponed)["games"].eq(30).all()


def test_a_finished_seasons_scores_count_only_as_far_as_the_fit(league, halves, walk, table):
    games = league.stints.select(season="2002-03").games.assign(home_points=1, away_points=0)
    hosts = halves[0].select(season="2002-03").games["home_team"]
    with pytest.warns(br.DataWarning, match="60 later games are forecast"):
        official = br.standings(walk, games)
    assert official["won"].to_dict() == hosts.value_counts().to_dict()
    left = halves[1].games.assign(home_points=1, away_points=0)
    with pytest.warns(br.DataWarning, match="later games are forecast|no known winner"):
        pd.testing.assert_frame_equal(br.standings(walk, left), table)


def test_places_are_within_groups(walk, schedule, table):
    groups = {f"team 0{n}": "East" if n < 4 else "West" for n in range(1, 9)}
    grouped = br.standings(walk, schedule, groups=groups)
    chances = grouped.filter(like="p_place").groupby(grouped["group"]).sum()
    assert_allclose(chances, [[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
    assert_allclose(table.filter(like="p_place").sum(axis=1), 1)
    assert table["p_place_1"].idxmax() == table.index[0]


def test_a_finished_season_is_its_record(league):
    season = league.stints.select(season="2002-03")
    table = br.standings(br.RidgeRAPM(0.1).fit(season, draws=0), season.games)
    assert_allclose(table["mean"].sort_index(), real_wins(season), atol=0.05)


@pytest.mark.slow
def test_preseason_intervals_hold_simulated_wins_and_independent_games_would_not():
    errors, sds = [], []
    for seed in range(4):
        stints = br.simulate(teams=20, games=70, seasons=3, roster=10, random_seed=seed).stints
        earlier, target = stints.select(season=stints.seasons[:2]), stints.select(season="2002-03")
        model = br.RandomWalkRAPM(entry_sd=2.3, drift_sd=0.8, persistence=1)
        opening = who_played(target).drop_duplicates("player_id")[["team", "player_id"]]
        table = br.standings(model.fit(earlier, draws=0), target.games, opening, draws=500)
        errors += (real_wins(target) - table["mean"]).sort_index().tolist()
        sds += table["sd"].sort_index().tolist()
    assert 0.8 < np.std(np.divide(errors, sds)) < 1.2 < np.std(errors) / np.sqrt(70 / 4)


def test_the_doubt_is_learned_from_past_seasons_and_widens_the_intervals(halves, schedule):
    """In one league, players are dealt out again in the middle of each past season."""
    frame, rng = halves[0].frame, np.random.default_rng(0)
    late = frame["date"] > frame.groupby("season")["date"].transform("median")
    names = frame["home_team"].unique()
    swapped = frame[["home_team", "away_team"]].replace(
        dict(zip(names, rng.permutation(names), strict=True))
    )
    frame.loc[late & (frame["season"] < "2002"), list(swapped)] = swapped
    model = br.RidgeRAPM(0.02)
    calm, wild = (model.fit(each, draws=0) for each in (halves[0], br.Stints.from_frame(frame)))
    assert turnover_sd(read_result(wild), 0.5, False) > 1.5 * turnover_sd(
        read_result(calm), 0.5, False
    )
    assert (
        br.standings(wild, schedule)["sd"].mean() > 1.1 * br.standings(calm, schedule)["sd"].mean()
    )


def test_bad_standings_are_clear_errors(league, walk, schedule):
    for games, options, message in [
        (league.stints.games, {}, "one regular season; got those starting in 2000, 2001, 2002"),
        (league.stints.select(season="2001-02").games, {}, "runs past the season"),
        (schedule, {"groups": {"Team 01": "East"}}, "no group for Team 02"),
        (schedule, {"draws": 0.5}, "draws must be a whole number"),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.standings(walk, games, **options)
