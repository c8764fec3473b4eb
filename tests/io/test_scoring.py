import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesrapm as br
from bayesrapm import DataWarning, InputError, Stints

POSSESSIONS, POINTS = ["home_possessions", "away_possessions"], ["home_points", "away_points"]


def with_count(rows, **count):
    return rows.drop(columns=POSSESSIONS).assign(**count)


def low_scoring(lineup, share):
    """A third of the possessions and a share of the points, as in 3x3 and children's games."""
    rows = br.simulate(teams=8, games=40, lineup=lineup, random_seed=5).stints.frame
    rows = rows[rows["period"] == 1]
    scored = np.random.default_rng(0).binomial(rows[POINTS].astype(int), share)
    return rows.assign(**dict(zip(POINTS, scored.T, strict=True)))


@pytest.mark.parametrize("name", ["n_pos", "n_possessions", "possessions", "total_possessions"])
def test_one_count_of_both_teams_possessions_is_shared(league, rows, name):
    stints = Stints.from_frame(with_count(rows, **{name: 2 * league.weight}), strict=True)
    assert_array_equal(stints.target, league.target)


def test_one_count_of_a_teams_possessions_serves_both(league, rows):
    assert_array_equal(
        Stints.from_frame(with_count(rows, poss=league.weight)).weight, league.weight
    )


def test_a_third_count_is_the_users_own(league, rows):
    stints = Stints.from_frame(rows.assign(possessions=1, duration=2))
    assert stints.digest == league.digest and {"possessions", "duration"} < set(stints.extra)


def test_both_teams_possessions_mapped_to_each_side_are_halved(league, rows):
    theirs = with_count(rows, trips=2 * league.weight)
    columns = dict.fromkeys(POSSESSIONS, "trips")
    with pytest.warns(DataWarning, match="count both teams"):
        assert_array_equal(Stints.from_frame(theirs, columns=columns).weight, league.weight)
    with pytest.raises(InputError, match="count both teams"):
        Stints.from_frame(theirs, columns=columns, strict=True)


@pytest.mark.parametrize(("lineup", "share"), [(3, 0.5), (5, 0.25)])
def test_low_scoring_games_are_told_from_doubled_ones(lineup, share):
    rows = low_scoring(lineup, share)
    weight = rows[POSSESSIONS].mean(axis=1)
    assert_array_equal(Stints.from_frame(rows, strict=True).weight, weight)
    even = rows.assign(**dict.fromkeys(POSSESSIONS, np.ceil(weight)))
    assert_array_equal(Stints.from_frame(even, strict=True).weight, np.ceil(weight))
    with pytest.raises(InputError, match=r"one team's or both.*total_possessions"):
        Stints.from_frame(with_count(rows, poss=np.ceil(weight)))


def test_doubled_possessions_show_in_short_games_too():
    rows = br.simulate(teams=10, games=80, lineup=3, random_seed=5).stints.frame
    rows = rows[rows["period"] == 1]
    total = rows[POSSESSIONS].sum(axis=1)
    assert_array_equal(Stints.from_frame(with_count(rows, poss=total)).weight, total / 2)


def test_points_per_100_are_turned_back(league, rows):
    rates = (100 * rows[POINTS] / rows[POSSESSIONS].to_numpy()).round(1).fillna(0)
    with pytest.warns(DataWarning, match="per 100 possessions"):
        assert Stints.from_frame(rows.assign(**rates)).digest == league.digest


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.groupby("game_id")[POINTS].cumsum(), "running score"),
        (lambda t: t.groupby("game_id")[POINTS + POSSESSIONS].cumsum(), "running score"),
        (lambda t: t.groupby("game_id")[POINTS].transform("sum"), "nor the game's score"),
        (lambda t: t.groupby("game_id")[POSSESSIONS].cumsum(), "a running count"),
        (lambda t: t[POSSESSIONS] * 29, r"0\.03.*If the possessions are seconds"),
        (lambda t: t[POSSESSIONS] * 0.48, "If the possessions are minutes"),
        (lambda t: t[POSSESSIONS] * 2, "which no game has"),
    ],
)
def test_counts_that_cannot_be_basketball_are_refused(rows, change, message):
    with pytest.raises(InputError, match=message):
        Stints.from_frame(rows.assign(**change(rows)))


@pytest.mark.parametrize(
    ("column", "cause"),
    [("away_points", "more points than the"), ("home_possessions", "too many possessions")],
)
def test_one_cell_of_999_loses_only_its_row(league, rows, column, cause):
    rows.loc[7, column] = 999
    with pytest.warns(DataWarning, match=rf"1 with {cause}.*\(row 7\)"):
        stints = Stints.from_frame(rows[:100])
    assert_array_equal(stints.target, np.delete(league.target[:100], 7))
    with pytest.raises(InputError, match=cause):
        Stints.from_frame(rows, strict=True)


@pytest.mark.parametrize(("name", "unit"), [("duration_seconds", 1), ("minutes", 60)])
def test_time_and_a_pace_stand_in_for_possessions(league, rows, name, unit):
    timed = with_count(rows, **{name: league.weight * 32 / unit})
    assert_allclose(Stints.from_frame(timed, pace=90).weight, league.weight)
    with pytest.raises(InputError, match="per 48 minutes with pace="):
        Stints.from_frame(timed)


def test_games_under_one_id_are_reported(rows):
    pooled = rows.drop(columns=["home_team", "away_team", "period"]).assign(game_id=rows["date"])
    with pytest.warns(DataWarning, match="more than a game can hold"):
        assert Stints.from_frame(pooled).lead is None


def test_a_row_of_totals_is_not_a_stint(league, rows):
    total = rows.select_dtypes("number").sum().to_frame().T.assign(game_id="Total")
    assert Stints.from_frame(pd.concat([rows, total]), strict=True).digest == league.digest


@pytest.mark.parametrize("teams", [1, 2])
def test_without_points_the_pace_shows_whose_possessions_they_are(league, rows, teams):
    table = with_count(rows.drop(columns=POINTS), poss=teams * league.weight)
    assert_array_equal(Stints.from_frame(table).weight, league.weight)
