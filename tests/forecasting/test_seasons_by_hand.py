"""Standings of scripted leagues, whose records and chances can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.forecasting.scripted import DAY, NAMES, TEAMS, fit, rosters_of, round_robin, script, walk
from tests.leagues import scored, wins


@pytest.fixture(scope="module")
def table():
    """Ten games each of a season of 15, between equal teams."""
    return script([10])


@pytest.fixture(scope="module")
def idata(table):
    return fit(table)


@pytest.fixture(scope="module")
def played(table):
    return scored(br.Stints.from_frame(table)).reset_index()


@pytest.fixture(scope="module")
def season():
    return round_robin(0, 15)


def test_fitted_playoff_games_are_not_in_the_record(table, played):
    late = table["date"] > played["date"][23]
    record = br.standings(fit(table.assign(playoffs=late)), played[:24], draws=2)
    assert record["won"].to_dict() == wins(played[:24]) and record["games"].eq(8).all()


def test_games_that_the_schedule_calls_playoffs_are_neither_counted_nor_forecast(
    idata, played, season
):
    record = br.standings(idata, season.assign(playoffs=season.index >= 24), draws=2)
    assert record["won"].to_dict() == wins(played[:24]) and record["games"].eq(8).all()


def test_games_without_a_result_are_neither_won_nor_lost(table, played, season):
    """The stints miss a game of the first day, and end another level."""
    table = table[table["game_id"] != "0-0-0"].copy()
    table.loc[table["game_id"] == "0-4-1", ["home_points", "away_points"]] = 28
    with pytest.warns(br.DataWarning, match="no known winner: 2,"):
        record = br.standings(fit(table), season, draws=2)
    unknown = played.set_index("game_id").loc[["0-0-0", "0-4-1"], TEAMS].stack().value_counts()
    assert record["unknown"][lambda count: count > 0].to_dict() == unknown.to_dict()
    assert record.eval("won + lost + unknown").eq(10).all()


def test_a_postponed_game_is_dropped_only_while_its_teams_have_one_too_many(idata, season):
    """A game was put off, and then put off again from its new date."""
    last = season[season[TEAMS].isin(["A", "B"]).all(axis=1)][-1:]
    again = last.assign(game_id="again", date=season["date"].max() + 2 * DAY)
    listed = pd.concat([season, again], ignore_index=True)
    listed["status"] = np.where(listed.index.isin([*last.index, len(season)]), "Postponed", "")
    assert br.standings(idata, listed, draws=2)["games"].eq(15).all()


def test_places_go_by_the_share_of_games_won_and_ties_by_lot():
    table = script([2])[:16]
    # A and D win their one game, as B does the first of its two.
    games = [("A", "E"), ("D", "F"), ("B", "C"), ("B", "E")]
    table[TEAMS] = np.repeat(games, 4, axis=0)
    table["home_points"] = np.repeat([30, 30, 30, 20], 4) + np.tile([0, 1, 2, 4], 4)
    table["away_points"] = 28
    idata = fit(table, br.RidgeRAPM(1.0))
    groups = dict.fromkeys("ABCDEF", "All")
    record = br.standings(idata, table[["date", *TEAMS]][::4], groups=groups)
    assert_allclose(record.loc[["A", "D"], ["p_place_1", "p_place_2"]], 0.5, atol=0.03)
    assert record["p_place_3"]["B"] == pytest.approx(0.5, abs=0.03)


def test_members_do_as_well_against_unseen_visitors_as_against_those_so_far(table, season):
    """Ten visitors have each beaten A. They are most of the teams, but have few of the games."""
    visits = table[:4].assign(home_team="A", home_1=100, home_2=200, away_1=901, away_2=902)
    visits = [
        visits.assign(
            game_id=f"v{n}", away_team=f"Guest {n}", date=visits["date"] + (2 * n + 1) * DAY
        )
        for n in range(10)
    ]
    visits = pd.concat(visits).assign(home_points=20, away_points=30)
    idata = fit(pd.concat([table, visits], ignore_index=True))
    days = visits["date"].max() + DAY * np.arange(1, 4)
    schedule = pd.DataFrame({"date": days, "home_team": "B", "away_team": ["X", "Y", "Z"]})
    schedule = pd.concat([season[:30].drop(columns="game_id"), schedule])
    with pytest.warns(br.DataWarning, match="taken for visitors"):
        record = br.standings(idata, schedule, ci_prob=0.2)
    assert sorted(record.index) == NAMES[:6]
    # Before any is seen, members are taken to have won 4.5 games of 5.
    gained = record.loc["B", ["mean", "lower", "upper"]] - record["won"]["B"]
    chances = stats.betabinom(3, 4.5, 10.5)
    assert_allclose(gained.astype(float), [chances.mean(), *chances.ppf([0.4, 0.6])], atol=0.05)


def test_a_team_that_played_all_last_season_is_a_member_however_few_its_games_now():
    schedule = round_robin(1, 10)
    schedule = schedule[~schedule[TEAMS].eq("F").any(axis=1) | (schedule.index < 3)]
    assert br.standings(fit(script([10])), schedule, draws=2)["games"]["F"] == 1


def test_a_season_far_longer_than_the_last_is_a_warning(idata):
    with pytest.warns(br.DataWarning, match="would play 15 games, and no team had over 10"):
        br.standings(idata, round_robin(1, 15), draws=2)


def test_over_a_season_better_players_get_more_minutes_and_absent_ones_none():
    """Every team has shared its minutes equally among four players. A has a star and a dud."""

    def halves(season, turn, team, quarter):
        return (100 + team, 200 + team) if quarter % 2 else (300 + team, 400 + team)

    def rating(player, season):
        return {100: 4, 300: -4}.get(player, 0)

    prior = {100: 4.0, 300: -4.0}
    idata = fit(script([10], halves, rating), walk(entry_sd=0.01, prior_mean=prior))
    schedule, rosters = round_robin(0, 110)[30:], rosters_of(100, 200, 300, 400)
    noise = br.forecast(idata, schedule[:1])["sd"].item()

    def edge(**options):
        row = br.standings(idata, schedule, rosters, **options).loc["A"]
        return noise * stats.norm.ppf((row["mean"] - row["won"]) / 100)

    # Shares are 0.8 times a logistic function, whose argument gains 0.4 for each point of rating.
    shifts = np.linspace(-5, 5, 1001)[:, None]
    for out, ratings in ((), np.array([4, 0, 0, -4])), ([100], np.array([0, 0, -4])):
        shares = 0.8 * stats.logistic.cdf(shifts + 0.4 * ratings)
        expected = shares[np.abs(shares.sum(axis=1) - 2).argmin()] @ ratings
        assert edge(out=out) == pytest.approx(expected, abs=0.25)


def test_a_team_with_a_group_is_a_member_however_few_its_games(season):
    once = season[~season[TEAMS].eq("F").any(axis=1) | (season.index < 3)]
    idata = fit(script([10]).merge(once[["game_id"]]))
    assert "F" not in br.standings(idata, once, draws=2).index
    assert "F" in br.standings(idata, once, groups=dict.fromkeys("ABCDEF", "All"), draws=2).index


def test_a_newcomers_doubt_is_shared_by_all_of_a_teams_games():
    """Team A is two new players, and nothing shows the average of the twelve old ones either."""
    players = pd.DataFrame({"player_id": [100, 998, 999]})
    idata = fit(script([40]), walk(entry_sd=5, drift_sd=0.01), players=players)
    rosters, schedule = rosters_of(100, 200).replace({100: 998, 200: 999}), round_robin(1, 40)
    games = br.forecast(idata, schedule, rosters)
    noise = games["sd"][~games[TEAMS].eq("A").any(axis=1)].mean()
    rng = np.random.default_rng(0)
    won = rng.binomial(
        40, stats.norm.cdf(rng.normal(0, 5 * np.sqrt(2 + 2**2 / 12), 20_000) / noise)
    )
    assert br.standings(idata, schedule, rosters)["sd"]["A"] == pytest.approx(won.std(), rel=0.07)


def test_another_time_zone_may_put_two_of_a_teams_games_on_one_date(idata, season):
    dates = (season["date"] + DAY).mask(season.index >= 42, season["date"] - DAY)
    assert br.standings(idata, season.assign(date=dates), draws=2)["games"].eq(15).all()


def test_a_star_who_has_missed_a_month_is_expected_back_for_the_season_but_not_tonight():
    def lineup(season, turn, team, quarter):
        return (300 if team == 0 and turn >= 15 else 100) + team, 200 + team

    idata = fit(script([30], lineup), walk(entry_sd=0.01, prior_mean={100: 10.0}))
    schedule = round_robin(0, 70)[90:]
    assert br.forecast(idata, schedule[:1])["mean"].abs().item() < 2
    row = br.standings(idata, schedule, draws=500).loc["A"]
    assert row["mean"] - row["won"] > 0.6 * 40
