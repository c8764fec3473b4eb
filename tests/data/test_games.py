import numpy as np
import pandas as pd
import pytest

from bayesrapm import InputError, Stints, concat
from bayesrapm.data.games import mark_rest_after

SECOND = np.repeat([False, True, False, False], 10)


@pytest.mark.parametrize(
    "column",
    [{"neutral": SECOND}, {"has_home": ~SECOND}, {"Neutral Site": np.where(SECOND, "Y", None)}],
)
def test_neutral_sites_go_by_game(table, column):
    stints = Stints.from_frame(table.assign(**column))
    for each in (stints, Stints.from_frame(stints.frame), concat(stints.split(0.5)[::-1])):
        assert each.has_home and each.at_home.tolist() == [True, False, True, True]
    assert Stints.from_frame(stints.select(games=22200002).frame).at_home.tolist() == [False]


def test_a_schedule_or_one_part_can_mark_neutral_sites(table, possessions, schedule):
    stints = Stints.from_frame(possessions, schedule=schedule.assign(neutral=SECOND[::10]))
    assert stints.at_home.tolist() == [True, False, True, True]
    parts = [Stints.from_frame(part) for part in (table[:20], table[20:].assign(neutral=True))]
    assert "neutral" not in parts[0].games
    assert concat(parts).at_home.tolist() == [True, True, False, False]
    assert not Stints.from_frame(table.assign(has_home=False)).at_home.any()


@pytest.mark.parametrize(
    "marked",
    [
        lambda t: t.assign(game_id=t["game_id"].str.replace("00222", "00422")),
        lambda t: t.assign(game_id=t["game_id"].str.replace("00222", "10422"), season="2023"),
        lambda t: t.assign(game_id="p" + t["game_id"], playoffs=True, season="2023"),
        lambda t: t.assign(game_id="p" + t["game_id"], season="2023 Playoffs"),
        lambda t: t.assign(game_id="p" + t["game_id"], seasonType="Playoffs"),
    ],
)
def test_playoffs_follow_their_regular_season_under_its_label(table, marked):
    stints = concat([Stints.from_frame(marked(table[20:])), Stints.from_frame(table[:20])])
    assert stints.seasons == ["2022-23"] and set(stints.games["year"]) == {2022}
    assert stints.games["playoffs"].tolist() == [False, False, True, True]
    assert stints.select(playoffs=False).digest == Stints.from_frame(table[:20]).digest
    assert len(Stints.from_frame(stints.frame).select(playoffs=True)) == 20


def test_without_dates_playoffs_still_come_last(table):
    labels = np.repeat(["2022-23 Playoffs", "2022-23 Regular Season"], [10, 30])
    stints = Stints.from_frame(table.drop(columns="date").assign(season=labels))
    assert stints.seasons == ["2022-23"] and stints.games.index[-1] == "0022200001"


def test_a_later_years_playoffs_keep_their_own_season(table):
    later = table[20:].assign(playoffs=True, season="2023-24", date="2024-05-01")
    stints = concat([Stints.from_frame(table[:20]), Stints.from_frame(later)])
    assert stints.seasons == ["2022-23", "2023-24"]


def test_other_ids_do_not_say_which_games_are_playoffs(table):
    stints = Stints.from_frame(table.assign(game_id=np.repeat(range(40139165, 40139169), 10)))
    with pytest.raises(InputError, match="add a playoffs column"):
        stints.select(playoffs=True)


def test_the_users_back_to_backs_win(table, possessions, schedule):
    given = np.repeat([True, False, False, True], 10)
    stints = Stints.from_frame(table.assign(away_back_to_back=given, back_to_back=7))
    assert set(stints.extra["back_to_back"]) == {7}
    for each in (
        stints,
        Stints.from_frame(stints.frame),
        concat(stints.split(0.5)),
        Stints.from_frame(table).assign(away_back_to_back=given),
        Stints.from_frame(possessions, schedule=schedule.assign(away_back_to_back=given[::10])),
    ):
        assert each.games["away_back_to_back"].tolist() == [True, False, False, True]


def test_earlier_games_add_only_their_own_back_to_backs(table):
    rested = Stints.from_frame(table.assign(away_back_to_back=False)).games
    long_ago = Stints.from_frame(table[:10].assign(game_id="g", date="2021-01-01")).games
    assert not mark_rest_after(rested, long_ago)["away_back_to_back"].any()
    assert mark_rest_after(rested[1:], rested[:1])["away_back_to_back"].iloc[0]


def test_a_table_without_games_keeps_its_rows_and_says_what_needs_them(league, rows):
    rows = rows.drop(columns=["game_id", "date"]).assign(row=range(len(rows)))
    stints = concat([Stints.from_frame(rows[:400]), Stints.from_frame(rows[400:])])
    assert not stints.has_games and Stints.from_frame(stints.frame).digest == stints.digest
    in_order = stints.frame.sort_values("row", ignore_index=True)
    pd.testing.assert_frame_equal(in_order, rows, check_like=True)
    with pytest.raises(InputError, match=r"Splitting needs games.*game_id"):
        stints.split()
    with pytest.raises(InputError, match="Selecting games needs games"):
        stints.select(games="rows")
    with pytest.raises(InputError, match="given twice"):
        concat([stints, stints])


def test_a_date_and_two_teams_make_a_game(league, rows):
    stints = Stints.from_frame(rows.drop(columns="game_id"))
    assert stints.has_games and np.array_equal(stints.game, league.game)


def test_neutral_rows_need_no_games(table):
    stints = Stints.from_frame(table.filter(regex=r"_(\d|po)").assign(has_home=~SECOND))
    assert stints.at_home[stints.game].sum() == 30
