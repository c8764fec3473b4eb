import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayesrapm import InputError, Stints, concat


def next_season(table):
    dates = table["date"].str.replace("2022", "2023")
    return table.assign(season="2023-24", date=dates, game_id="n" + table["game_id"])


def test_arrays_have_the_promised_types(table):
    stints = Stints.from_frame(table)
    assert stints.lineups.shape == (40, 2, 5)
    assert stints.lineups.dtype == stints.game.dtype == np.int32
    for values in (stints.points, stints.possessions):
        assert values.dtype == np.float64 and values.flags.c_contiguous
    assert (stints.player_ids.name, stints.player_ids.dtype) == ("player_id", "int64")
    assert (stints.games.index.name, stints.games.index[0]) == ("game_id", "0022200001")
    assert set(stints.games["year"]) == {2022}
    assert stints.players.empty


def test_the_callers_frame_is_not_changed(table):
    table = table.rename(columns={"home_1": " Home 1"}).assign(note="1")
    before = table.copy()
    Stints.from_frame(table)
    pd.testing.assert_frame_equal(table, before)


def test_polars_and_pandas_agree(table):
    assert Stints.from_frame(pl.from_pandas(table)).digest == Stints.from_frame(table).digest


def test_games_are_sorted_and_keep_their_rows_in_order(table):
    table["turn"] = np.tile(np.arange(10), 4)
    interleaved = table.sort_values(["turn", "date"], ascending=[True, False], kind="stable")
    assert Stints.from_frame(interleaved).digest == Stints.from_frame(table).digest


def test_the_order_within_a_lineup_does_not_matter(table):
    swapped = table.rename(columns={"home_1": "home_4", "home_4": "home_1"})
    assert Stints.from_frame(swapped).digest == Stints.from_frame(table).digest


def test_lineup_size_follows_from_the_columns(table):
    three = table.drop(columns=["home_4", "home_5", "away_4", "away_5"])
    assert Stints.from_frame(three).lineups.shape == (40, 2, 3)


def test_one_text_id_makes_all_ids_text(table, players):
    stints = Stints.from_frame(
        table.astype({"home_1": str}).replace("200001", "x"), players=players
    )
    assert stints.player_ids[[0, -1]].tolist() == ["100001", "x"]
    assert stints.players.loc["100001", "name"] == "Ana Žiga"


@pytest.mark.parametrize(
    ("labels", "years"),
    [(["2022", "2020"], [2020, 2022]), ([10, 9], [9, 10]), (["spring", "fall"], [1, 2])],
)
def test_seasons_are_numbered_in_time_order(table, labels, years):
    stints = Stints.from_frame(table.assign(season=np.repeat(labels, 20)))
    assert stints.games["year"].unique().tolist() == years


def test_back_to_backs_are_found_across_joined_parts(table):
    stints = concat([Stints.from_frame(table[10:]), Stints.from_frame(table[:10])])
    assert stints.digest == Stints.from_frame(table).digest
    assert stints.games["away_back_to_back"].tolist() == [False, True, False, False]
    assert not stints.games["home_back_to_back"].any()


def test_frame_round_trips(table, players):
    stints = Stints.from_frame(table.assign(period=1, has_home=False), players=players)
    again = Stints.from_frame(stints.frame, players=stints.players)
    assert again.digest == stints.digest and not again.has_home
    for name in ("games", "extra", "players"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(stints, name))


def test_a_table_for_prediction_needs_no_points(table):
    assert Stints.from_frame(table.drop(columns=["home_points", "away_points"])).points is None
    assert Stints.from_frame(table.assign(home_points=None, away_points=None)).points is None


def test_selection_by_season_date_and_game(table):
    stints = Stints.from_frame(pd.concat([next_season(table), table]))
    assert stints.seasons == ["2022-23", "2023-24"]
    assert stints.select(season="2022-23").digest == Stints.from_frame(table).digest
    assert len(stints.select(start="2022-10-19", end="2022-11-02").games) == 3
    assert len(stints.select(games=[22200001, "0022200003"])) == 20
    assert len(Stints.from_frame(table.assign(season=2022)).select(season=2022)) == 40


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"season": 2030}, "no season 2030; the seasons are 2022-23"),
        ({"games": "7"}, "no game 7"),
        ({"start": "2030-01-01"}, "No games match.*2022-10-18 to 2022-11-02"),
        ({"end": "soon"}, "must be dates"),
    ],
)
def test_a_bad_selection_says_what_there_is(table, choice, message):
    with pytest.raises(InputError, match=message):
        Stints.from_frame(table).select(**choice)


def test_split_keeps_dates_whole(table):
    train, test = Stints.from_frame(table).split(0.25)
    assert (len(train.games), len(test.games)) == (2, 2)
    train, test = Stints.from_frame(table.drop(columns="date")).split(0.25)
    assert test.games.index.tolist() == ["0022200004"]


def test_split_needs_two_dates_and_a_share(table):
    with pytest.raises(InputError, match="at least two dates"):
        Stints.from_frame(table[20:]).split()
    with pytest.raises(InputError, match="between 0 and 1; got 15"):
        Stints.from_frame(table).split(15)


def test_assign_adds_columns_by_position(table):
    stints = Stints.from_frame(table)
    added = stints.assign(turn=pd.Series(range(40), index=range(40, 0, -1)))
    assert added.extra["turn"].tolist() == list(range(40)) and stints.extra.empty
    with pytest.raises(InputError, match="each of the 40 stints"):
        stints.assign(turn=[1, 2])
    with pytest.raises(InputError, match="part of the stint layout"):
        stints.assign(home_points=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(game_id=22200001)[:10], "Game 0022200001 is given twice"),
        (lambda t: t.drop(columns=["home_5", "away_5"]), "4 players a side"),
        (lambda t: t.assign(has_home=False), "no home side"),
        (lambda t: t.drop(columns="season"), "no seasons"),
    ],
)
def test_unlike_parts_are_not_joined(table, change, message):
    with pytest.raises(InputError, match=message):
        concat([Stints.from_frame(table), Stints.from_frame(change(next_season(table)))])


def test_joining_numbers_with_text_ids_keeps_lineups_sorted(table):
    table = table.replace({200002: 9})
    text = table[20:].astype({"home_1": str}).replace("100001", "x")
    joined = concat([Stints.from_frame(table[:20]), Stints.from_frame(text)])
    assert (np.diff(joined.lineups) > 0).all()
