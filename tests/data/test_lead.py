import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayesrapm import DataWarning, InputError, Stints, concat, read_stints, write_stints
from tests.tables import one_row_per_possession


def scoreboard(rows):
    margin = rows["home_points"] - rows["away_points"]
    return (margin.groupby(rows["game_id"]).cumsum() - margin).to_numpy()


def test_the_lead_is_the_score_before_each_stint(league, rows):
    assert_array_equal(league.lead, scoreboard(rows))
    assert "lead" not in rows and league.blind().lead is None


def test_rows_that_are_left_out_still_count_towards_the_lead(rows):
    rows.loc[1, ["home_possessions", "away_possessions", "home_points"]] = [0, 0, 9]
    rows.loc[3, ["home_1", "away_points"]] = [np.nan, 7]
    with pytest.warns(DataWarning):
        stints = Stints.from_frame(rows)
    assert_array_equal(stints.lead, np.delete(scoreboard(rows), [1, 3]))
    assert_array_equal(Stints.from_frame(stints.frame).lead, stints.lead)


@pytest.mark.parametrize(("slips", "counted"), [([99], [0]), ([999], [0]), ([52, -50], [52, -50])])
def test_a_slip_counts_only_with_its_correction(rows, slips, counted):
    where = [2, 3][: len(slips)]
    rows.loc[where, ["home_points", "away_points"]] = [[slip, 0] for slip in slips]
    with pytest.warns(DataWarning):
        stints = Stints.from_frame(rows)
    rows.loc[where, "home_points"] = counted
    assert_array_equal(stints.lead, np.delete(scoreboard(rows), where))


def test_possessions_without_players_count_towards_the_lead(possessions, schedule, table):
    possessions.loc[:5, possessions.filter(like="player").columns] = np.nan
    possessions.loc[0, "points"] = table.loc[0, "home_points"] = 7
    shuffled = possessions.assign(possession_number=range(240)).sample(frac=1, random_state=0)
    stints = Stints.from_frame(shuffled, schedule=schedule).select(games=22200001)
    assert_array_equal(stints.lead, scoreboard(table)[1:10])


UNSUPPORTED = {
    "no points": lambda t: t.drop(columns=["home_points", "away_points"]),
    "no games": lambda t: t.drop(columns=["game_id", "date"]),
    "fourth quarters": lambda t: t[t["period"] == 4],
    "fourth quarters, in words": lambda t: t[t["period"] == 4].assign(period="Q4"),
    "no third quarters": lambda t: t[t["period"] != 3],
    "backwards": lambda t: t[::-1],
    "shuffled": lambda t: t.drop(columns="period").sample(frac=1, random_state=0),
    "longest first": lambda t: t.sort_values(["period", "home_possessions", "away_possessions"]),
    "by lineup": lambda t: t.sort_values(["period", *(f"home_{n}" for n in range(1, 6))]),
    "added up": lambda t: t.drop(columns="period").drop_duplicates(
        list(t.filter(regex=r"_\d|game"))
    ),
    "merged matchups": lambda t: one_row_per_possession(t).sort_values(["period", "poss_team"]),
}


@pytest.mark.parametrize("kind", UNSUPPORTED)
def test_a_table_that_cannot_give_the_lead_has_none(rows, kind):
    stints = Stints.from_frame(UNSUPPORTED[kind](rows))
    assert stints.lead is None and Stints.from_frame(stints.frame).lead is None
    with pytest.raises(InputError, match="These stints have no lead"):
        stints.filter("lead > 0")


def with_usual_starters(rows):
    """Each team starts every game with one lineup, and ends each with a new one."""
    rows = rows.drop(columns="period")
    first, last = (~rows.duplicated("game_id", keep=keep) for keep in ("first", "last"))
    for side in ("home", "away"):
        lineup = [f"{side}_{slot}" for slot in range(1, 6)]
        rows.loc[first, lineup] = rows[first].groupby("home_team")[lineup].transform("first")
        rows.loc[last, lineup[0]] = rows.index[last] + (10_000 if side == "home" else 20_000)
    return rows.drop(columns=["home_team", "away_team"])


def test_reversed_rows_without_periods_have_no_lead(rows):
    table = with_usual_starters(rows)
    assert_array_equal(Stints.from_frame(table).lead, scoreboard(table))
    assert Stints.from_frame(table[::-1]).lead is None


FILTERS = ["abs(lead) <= 4", "home_possessions + away_possessions >= 4"]


@pytest.mark.parametrize("keep", FILTERS)
def test_rows_that_were_filtered_before_reading_have_no_lead(league, rows, keep):
    kept = rows.assign(lead=league.lead).eval(keep)
    table = rows.drop(columns="period")
    assert Stints.from_frame(table[kept]).lead is None
    for whole in (
        Stints.from_frame(table).filter(keep),
        Stints.from_frame(table.assign(importance=1.0 * kept)),
    ):
        assert_array_equal(Stints.from_frame(whole.frame).lead, league.lead[kept])


@pytest.mark.parametrize("spread", [0, 1.5])
def test_a_league_that_plays_fixed_shifts_keeps_its_lead(rows, spread):
    shifts = rows.groupby("game_id").head(12).drop(columns="period")
    length = np.random.default_rng(0).normal(8, spread, len(shifts)).round()
    points = np.random.default_rng(1).poisson(length, (2, len(shifts)))
    shifts[["home_possessions", "away_possessions"]] = np.column_stack([length, length])
    shifts[["home_points", "away_points"]] = points.T
    assert_array_equal(Stints.from_frame(shifts).lead, scoreboard(shifts))


@pytest.mark.parametrize("kind", ["whole", "reversed", *FILTERS])
def test_a_real_season_without_periods_has_a_lead_only_if_whole(nba_season, kind):
    table = nba_season.frame.drop(columns=["period", "lead"], errors="ignore")
    if kind in FILTERS:
        table = table[table.assign(lead=nba_season.lead).eval(kind)]
    stints = Stints.from_frame(table[::-1] if kind == "reversed" else table)
    assert (stints.lead is not None) == (kind == "whole")


def test_play_order_needs_no_periods(league, rows):
    assert_array_equal(Stints.from_frame(rows.drop(columns="period")).lead, league.lead)


def test_a_filter_keeps_the_lead_through_joining_and_files(league, rows, tmp_path):
    late = league.filter("period == 4 and abs(lead) < 10")
    expected = scoreboard(rows)[(rows["period"] == 4) & (abs(scoreboard(rows)) < 10)]
    assert_array_equal(late.lead, expected)
    assert_array_equal(concat(late.split()[::-1]).lead, expected)
    write_stints(late, tmp_path / "late.csv")
    assert_array_equal(read_stints(tmp_path / "late.csv").lead, expected)


def test_weights_drop_zeros_and_survive_joining_and_files(league, rows, tmp_path):
    weighted = league.weighted("(period - 1) / 2")
    kept = rows["period"] > 1
    write_stints(weighted, tmp_path / "a.parquet")
    for stints in (weighted, concat(weighted.split()[::-1]), read_stints(tmp_path / "a.parquet")):
        assert_array_equal(stints.importance, (rows["period"][kept] - 1) / 2)
        assert_array_equal(stints.lead, league.lead[kept])
        assert stints.digest == weighted.digest != league.filter(kept).digest
    given = Stints.from_frame(rows.assign(importance=(rows["period"] - 1) / 2))
    assert given.digest == weighted.digest


def test_unweighted_parts_count_once_beside_weighted_ones(league):
    early, late = league.split()
    joined = concat([early, late.weighted(np.full(len(late), 2))])
    assert joined.importance.tolist() == [1] * len(early) + [2] * len(late)
    assert concat([early, late]).importance is None


@pytest.mark.parametrize(
    ("method", "values", "message"),
    [
        ("weighted", "period - 2", "zero or positive; got -1 for stint 0"),
        ("weighted", "lead / lead", "zero or positive; got nan"),
        ("weighted", [1, 2], "one value for each of the"),
        ("filter", "period", "true or false"),
        ("filter", "quarter == 4", "Cannot work out 'quarter == 4'"),
        ("filter", "period == (4", "Cannot work out"),
        ("filter", "period > 9", "No stint is left"),
    ],
)
def test_bad_filters_and_weights_are_refused(league, method, values, message):
    with pytest.raises(InputError, match=message):
        getattr(league, method)(values)


def test_one_part_without_a_lead_leaves_the_whole_without(league):
    early, late = league.split()
    assert concat([early, Stints.from_frame(late.frame.assign(lead=None))]).lead is None


def test_possessions_of_different_importance_are_not_merged(possessions, schedule):
    stints = Stints.from_frame(possessions.assign(importance=[1, 1, 2, 2, 2, 2] * 40))
    assert stints.importance.tolist() == [1, 2] * 40 and stints.weight.tolist() == [1, 2] * 40
