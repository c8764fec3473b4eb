import numpy as np
import pandas as pd
import pytest

import bayesrapm as br

SLOTS = [f"{side}_{slot}" for side in ("home", "away") for slot in range(1, 6)]


def read(players, **when):
    """The players table of a game between players 0 to 9."""
    counts = {"home_possessions": 90, "away_possessions": 90, "home_points": 99, "away_points": 95}
    game = pd.DataFrame([range(10)], columns=SLOTS).assign(game_id=1, **counts, **when)
    return br.Stints.from_frame(game, players=players).players


def aged(youngest, oldest, year):
    """Player 10 does not play."""
    born = [f"{year - age:.0f}-03-01" for age in np.linspace(youngest, oldest, 11)]
    return pd.DataFrame({"player_id": range(11), "birth_date": born})


@pytest.mark.parametrize("when", [{"date": "2016-01-10"}, {"season": "2015-16"}])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("birth_date", "1900-01-01"),
        ("birth_date", "1970-01-01"),
        ("birth_date", "1941-06-05"),
        ("birth_date", "2009-06-05"),
        ("birth_date", "2091-06-05"),
        ("draft_pick", 999),
        ("draft_pick", 2.5),
        ("draft_year", 1900),
        ("draft_year", 9999),
        ("draft_year", 1995),
        ("height_in", 0),
        ("height_in", 201),
    ],
)
def test_an_impossible_detail_is_missing_and_the_rest_stay(column, value, when):
    players = aged(20, 34, 2016).assign(draft_pick=7.0, draft_year=2014, height_in=79)
    wrong, blank = players.copy(), players.copy()
    wrong.loc[3, column], blank.loc[3, column] = value, None
    with pytest.warns(br.DataWarning, match=f"count as missing: {column} {value} of player 3\\."):
        pd.testing.assert_frame_equal(read(wrong, **when), read(blank, **when))


@pytest.mark.parametrize(
    ("youngest", "oldest", "year"), [(8, 11, 2024), (20, 48, 1925), (55, 80, 2024), (19, 45, 2007)]
)
def test_youth_historic_and_veterans_leagues_pass(youngest, oldest, year):
    players = read(aged(youngest, oldest, year), date=f"{year}-11-01")
    assert players["birth_date"].notna().all()


def test_a_day_that_often_stands_for_none_can_be_a_birthday():
    players = aged(20, 34, 1925)
    players.loc[3, "birth_date"] = "1900-01-01"
    assert read(players, date="1925-11-01").loc[3, "birth_date"] == pd.Timestamp("1900-01-01")


def test_many_placeholders_do_not_pass_for_the_usual_age():
    players = aged(20, 34, 2016)
    players.loc[:5, "birth_date"] = "1900-01-01"
    with pytest.warns(br.DataWarning, match="of player 0 and 5 more"):
        assert read(players, season=2016)["birth_date"].count() == 5


def test_someone_who_does_not_play_is_judged_by_the_calendar_alone():
    players = aged(20, 34, 2016)
    players.loc[10, "birth_date"] = "1936-08-21"
    assert read(players, season=2016)["birth_date"].notna().all()
    players.loc[10, "birth_date"] = "1899-12-30"
    with pytest.warns(br.DataWarning, match="1899-12-30 of player 10"):
        assert read(players, season=2016)["birth_date"].count() == 10


def test_ways_to_say_undrafted_need_no_warning():
    players = pd.DataFrame({"id": range(3), "draft_pick": ["0", "Undrafted", "41"]})
    np.testing.assert_array_equal(read(players)["draft_pick"], [0, np.nan, 41])


def test_real_biographies_are_all_kept(real_data, nba):
    given = pd.read_csv(real_data / "players.csv", index_col="player_id")
    assert nba.players.count().to_dict() == given.count().to_dict()


def test_a_stray_space_does_not_make_another_position():
    players = pd.DataFrame({"id": range(2), "position": ["G", " G"]})
    assert read(players)["position"].tolist() == ["G", "G"]
