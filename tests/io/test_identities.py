import numpy as np
import pandas as pd
import pytest

from bayesrapm import DataWarning, InputError, Stints, read_stints, write_stints
from tests.tables import matchup_totals, one_row_per_possession

SLOTS = [f"{side}_{slot}" for side in ("home", "away") for slot in range(1, 6)]


def regular(rows, team):
    """The team's most used player."""
    return rows.loc[rows["home_team"] == team, SLOTS[:5]].stack().mode()[0]


def with_ids(rows, changes):
    return rows.assign(**rows[SLOTS].replace(changes))


@pytest.mark.parametrize("filler", [0, -1])
def test_a_filler_is_not_a_player(league, rows, filler):
    padded = rows.index % 50 == 0
    rows.loc[padded, "home_5"] = filler
    with pytest.warns(DataWarning, match=f"{padded.sum()} with 0 or -1 in place of a player"):
        assert Stints.from_frame(rows).digest == league.filter(~padded).digest


def test_a_zero_who_stays_with_one_team_is_a_player(league, rows):
    stints = Stints.from_frame(with_ids(rows, {regular(rows, "Team 01"): 0}), strict=True)
    assert len(stints) == len(league) and stints.player_ids[0] == 0


def test_namesakes_on_two_teams_are_named(rows):
    one, other = regular(rows, "Team 01"), regular(rows, "Team 02")
    apart = rows[rows[["home_team", "away_team"]].isin(["Team 01", "Team 02"]).sum(axis=1) < 2]
    for table in (apart, apart.drop(columns="date")):
        with pytest.warns(DataWarning, match=rf"player: {one} \(Team 0[12] and Team 0[12]\)\."):
            Stints.from_frame(with_ids(table, {other: one}))


def test_a_traded_player_is_not_a_namesake(rows):
    one, other = regular(rows, "Team 01"), regular(rows, "Team 02")
    later = rows["date"] > rows["date"].median()
    traded = pd.concat([rows[~later], with_ids(rows[later], {one: other, other: one})])
    assert len(Stints.from_frame(traded)) == len(rows)  # and warnings are errors


def test_namesakes_on_one_team_are_named(rows):
    one, other = sorted(
        rows.loc[rows["home_team"] == "Team 01", SLOTS[:5]].stack().value_counts().index[:2]
    )
    with pytest.raises(InputError, match=f"player {one}; namesakes need ids of their own"):
        Stints.from_frame(with_ids(rows, {other: one}))


@pytest.fixture
def college(rows):
    """Names as stats.ncaa.org writes them. Every team has the same ten."""
    names = rows[SLOTS].map(lambda player: f"JO.O'NEIL{player % 10}")
    return rows.assign(**names)


def as_published(table):
    names = {"game_id": "contest_id", "date": "game_date", "home_team": "home", "away_team": "away"}
    return table.rename(columns=names)


def test_both_college_layouts_agree_and_keep_namesakes_apart(league, college):
    by_possession = one_row_per_possession(college)
    by_possession["home_1_player_id"] = by_possession["away_1_player_id"] = None
    by_possession["home_1_clean_name"] = "Josephine " + by_possession["home_1"].str[-1]
    by_stint = college.filter(regex="^(?!.*possessions)").assign(n_possessions=2 * league.weight)
    first, second = (Stints.from_frame(as_published(t)) for t in (by_possession, by_stint))

    assert len(first.player_ids) == len(league.player_ids)
    pd.testing.assert_index_equal(first.player_ids, second.player_ids)
    totals = [matchup_totals(stints) for stints in (first, second)]
    pd.testing.assert_frame_equal(*(total.filter(like="points") for total in totals))
    assert np.array_equal(first.game_weight, second.game_weight)
    assert first.players.loc["JO.O'NEIL1 (Team 03)", "name"] == "Josephine 1"
    assert second.players.loc["JO.O'NEIL1 (Team 03)"].tolist() == ["Jo O'Neil1", "Team 03"]


def test_a_college_roster_adds_to_the_names_and_all_are_saved(college, tmp_path):
    roster = {"player_id": [77], "player": ["JO.O'NEIL1"], "team": ["Team 03"], "name": ["Jo"]}
    stints = Stints.from_frame(as_published(college), players=pd.DataFrame(roster))
    write_stints(stints, tmp_path / "a.parquet")
    for each in (stints, read_stints(tmp_path / "a.parquet")):
        names = each.players["name"][each.player_ids]
        assert names["JO.O'NEIL1 (Team 03)"] == "Jo" and names.notna().all()


def test_real_college_layouts_agree(real_data):
    first = read_stints(real_data / "ncaa/ncaa_mbb_possessions_2010.parquet")
    with pytest.warns(DataWarning, match="2 with negative counts"):
        second = read_stints(real_data / "ncaa/ncaa_mbb_matchup_stints_2010.parquet")
    assert (len(first.games), first.points.sum(axis=0).tolist()) == (179, [15_403, 10_811])
    pd.testing.assert_index_equal(first.player_ids, second.player_ids)
    assert np.sum(first.game_weight != second.game_weight) == 2


def test_a_zero_that_fills_two_places_is_not_a_player(table):
    table.loc[[0, 1], ["home_possessions", "away_possessions"]] = 1
    table.loc[0, "home_5"] = table.loc[1, "home_5"] = table.loc[1, "home_4"] = 0
    with pytest.warns(DataWarning, match="1 with 0 or -1"):
        assert 0 not in Stints.from_frame(table).player_ids


def test_one_day_with_two_teams_shows_namesakes(table):
    table.loc[30:, "home_5"] = 100006  # who plays for the Ants that day
    with pytest.warns(DataWarning, match=r"100006 \(Ants and Bees\)"):
        Stints.from_frame(table)


def test_teams_that_are_picked_afresh_have_no_namesakes(rows):
    assert len(Stints.from_frame(rows.assign(home_team="Light", away_team="Dark"))) == len(rows)
