"""Wins vary by as much as teams changed in past seasons, at the same point and knowing as much."""

import numpy as np
import pytest
from scipy.special import exprel

import bayesrapm as br
from tests.forecasting.scripted import NAMES, TEAMS, fit, rosters_of, round_robin, script, walk

# Each team's strength with its stand-ins, 300 + t and 400 + t. Its regulars are all average, and
# team A never changes, so that the two sets of players are rated on one scale.
STAND_INS = np.array([0, 4, 8, 16, 20, 24])


def with_stand_ins(when):
    def lineup(season, turn, team, quarter):
        first = 300 if team and when(season, turn) else 100
        return first + team, first + 100 + team

    return lineup


def rating(player, season):
    return STAND_INS[player % 100] / 2 if player >= 300 else 0


def fitted_changes(idata, season=None):
    """What the stand-ins add to each team, as the one row of a past season."""
    mean, teams = br.ratings(idata, season=season)["mean"], np.arange(1, 6)
    by_first = {first: mean[first + teams].to_numpy() for first in (100, 200, 300, 400)}
    return np.array([[0, *(by_first[300] + by_first[400] - by_first[100] - by_first[200])]])


def assert_turnover(idata, schedule, rosters, changes, doubt):
    """Against seasons that are played out here. `changes` are by (past season, team).

    Five more teams that changed by 1 are assumed. `doubt` is the variance of a team's ratings: for
    n games of the same players, about 12² / n.
    """
    changes = changes - np.mean(changes, axis=1, keepdims=True)
    turnover = (np.sum(changes**2) + 5) / (changes.size + 5)
    games, rng = br.forecast(idata, schedule, rosters), np.random.default_rng(0)
    strengths = rng.normal(0, np.sqrt(turnover + doubt), (2000, 6))
    home, away = (np.equal.outer(games[team].to_numpy(), NAMES[:6]) * 1.0 for team in TEAMS)
    noise_sd = np.sqrt(games["sd"] ** 2 - 2 * doubt)
    won = rng.normal(games["mean"].to_numpy() + strengths @ (home - away).T, noise_sd) > 0
    expected = (won @ home + ~won @ away).std(axis=0).mean()
    table = br.standings(idata, schedule, rosters, draws=2000)
    assert table["sd"].mean() == pytest.approx(expected, rel=0.07)


def test_summer_moves_are_turnover_unless_rosters_are_given():
    idata = fit(script([40, 40], with_stand_ins(lambda season, turn: season == 0), rating))
    schedule = round_robin(2, 40)
    assert_turnover(idata, schedule, None, fitted_changes(idata), 144 / 40)
    assert_turnover(idata, schedule, rosters_of(100, 200), np.zeros((1, 6)), 144 / 40)


def test_a_move_after_opening_day_counts_for_its_part_of_the_season_as_a_scoreboard_shows_it():
    lineup = with_stand_ins(lambda season, turn: season == 0 or 15 <= turn < 45)
    model = br.RidgeRAPM(0.001, covariates=["running_lead"])
    idata = fit(script([20, 60], lineup, rating, lead=-1.5), model)
    share = exprel(br.effects(idata, "covariate_effect")["mean"].item())
    changes = share * fitted_changes(idata) / 2
    assert_turnover(idata, round_robin(2, 60), rosters_of(100, 200), changes, share**2 * 144 / 50)


def test_in_mid_season_only_the_second_halves_of_finished_seasons_count():
    lineup = with_stand_ins(lambda season, turn: season == 0 and turn < 40)
    idata = fit(script([80, 40], lineup, rating))
    left = round_robin(1, 80)[120:]
    assert_turnover(idata, left, rosters_of(100, 200), fitted_changes(idata), 144 / 80)


def test_only_the_last_four_seasons_count():
    lineup = with_stand_ins(lambda season, turn: season == 1 and turn >= 5)
    idata = fit(script([5, 20, 5, 5, 5, 40], lineup, rating))
    assert_turnover(idata, round_robin(6, 50), rosters_of(100, 200), np.zeros((4, 6)), 144 / 65)


def test_a_move_is_measured_by_that_seasons_ratings_or_else_by_the_last_known():
    """Each 100 + t retires, and each 200 + t loses all their skill and joins the team before."""

    def lineup(season, turn, team, quarter):
        return (300 + team, 200 + (team + 1) % 6) if season else (100 + team, 200 + team)

    def first_season_only(player, season):
        return 0 if season else STAND_INS[player % 100] * (-1) ** player

    idata = fit(script([60, 60], lineup, first_season_only), walk(entry_sd=5, drift_sd=3))
    before, after = (br.ratings(idata, season=s)["mean"] for s in ("2000-01", "2001-02"))
    changes = [
        after[list(lineup(1, 0, team, 0))].sum() - before[100 + team] - after[200 + team]
        for team in range(6)
    ]
    assert_turnover(idata, round_robin(2, 60), None, np.array([changes]), 2 * 3**2 + 144 / 60)


def test_a_move_that_mattered_in_one_season_need_not_in_the_next():
    """Stand-ins play the second half of each season, and differ from the regulars only at first."""
    lineup = with_stand_ins(lambda season, turn: turn >= 30)
    table = script([60, 60, 30], lineup, lambda player, season: 0 if season else rating(player, 0))
    idata = fit(table, walk(drift_sd=8))
    changes = np.vstack([fitted_changes(idata, season) for season in ("2000-01", "2001-02")])
    assert_turnover(idata, round_robin(2, 60)[90:], None, changes, 144 / 30)
