import numpy as np
import pandas as pd
import pytest

from bayesrapm import DataWarning, InputError, Stints, read_stints
from tests.tables import matchup_totals, renamed


@pytest.fixture
def clean(table):
    return Stints.from_frame(table)


def test_short_lineup_names(table, clean):
    assert Stints.from_frame(renamed(table, r"^(.).*_(\d)$", r"\1\2")).digest == clean.digest


@pytest.mark.parametrize(
    "pack", [list, str, "-".join, ", ".join, " ".join, lambda ids: f"-{'-'.join(ids)}-"]
)
def test_lineups_in_one_column(table, clean, pack):
    packed = table.drop(columns=table.filter(regex=r"_\d").columns)
    for side in ("home", "away"):
        lineups = table.filter(regex=rf"{side}_\d").astype(str).to_numpy().tolist()
        packed[f"{side}_lineup"] = [pack(lineup) for lineup in lineups]
    assert Stints.from_frame(packed).digest == clean.digest
    if pack is not list:
        assert Stints.from_frame(packed.astype("category")).digest == clean.digest


def test_any_column_can_be_mapped(table, clean):
    theirs = table.rename(columns={"game_id": "Match", "home_points": "hs"}).assign(home_points=9)
    stints = Stints.from_frame(theirs, columns={"game_id": "match", "home_points": "hs"})
    assert stints.digest == clean.digest
    with pytest.raises(InputError, match=r"ours are game_id, .*; got 'Match'"):
        Stints.from_frame(theirs, columns={"Match": "game_id"})
    with pytest.raises(InputError, match="no column 'fixture'"):
        Stints.from_frame(theirs, columns={"game_id": "fixture"})


@pytest.mark.parametrize(
    "spelling",
    [r"\1\2_player_\3", r"\1\2ensePlayer\3Id", r"\1\3"],
)
def test_possessions_in_play_order_become_the_same_stints(possessions, schedule, clean, spelling):
    possessions = renamed(possessions, r"^(.)(..)_player_(\d)", spelling)
    stints = Stints.from_frame(possessions, schedule=schedule)
    pd.testing.assert_frame_equal(stints.frame, clean.frame)


def test_a_flag_can_give_the_home_side(possessions, clean):
    flagged = possessions.drop(columns="offense_team_id").assign(at_home=["TRUE", "false"] * 120)
    stints = Stints.from_frame(flagged, columns={"offense_is_home": "at_home"})
    assert stints.has_home and stints.digest == clean.digest


def test_a_schedule_matches_ids_that_lost_their_zeros(possessions, schedule, clean, tmp_path):
    schedule.astype({"game_id": int}).to_csv(tmp_path / "schedule.csv", sep=";", index=False)
    stints = Stints.from_frame(possessions, schedule=tmp_path / "schedule.csv")
    pd.testing.assert_frame_equal(stints.games, clean.games)


def test_a_clock_restores_play_order(possessions, schedule, clean):
    shuffled = possessions.assign(possession_number=range(240)).sample(frac=1, random_state=0)
    stints = Stints.from_frame(shuffled, schedule=schedule)
    assert stints.select(games=22200001).digest == clean.select(games=22200001).digest


def test_without_an_order_each_matchup_is_one_stint(possessions, schedule, clean):
    stints = Stints.from_frame(possessions.sample(frac=1, random_state=0), schedule=schedule)
    assert len(stints) == 4 * 6
    pd.testing.assert_frame_equal(matchup_totals(stints), matchup_totals(clean))


def test_a_pair_of_rows_per_stint(possessions, schedule, clean):
    pairs = possessions[possessions.index % 6 < 2].assign(poss=3, seconds=90)
    stints = Stints.from_frame(pairs, schedule=schedule)
    assert stints.digest == clean.digest and set(stints.extra["seconds"]) == {90}
    with pytest.raises(InputError, match="too many points to be one possession each"):
        Stints.from_frame(pairs.drop(columns="poss").assign(points=7))


@pytest.mark.parametrize("dropped", [[], ["offense_team_id"]])
def test_with_no_home_side_each_team_keeps_one_side(possessions, clean, dropped):
    stints = Stints.from_frame(possessions.drop(columns=dropped))
    assert not stints.has_home
    lower_id_at_home = clean.lineups[:, 0, 0] < clean.lineups[:, 1, 0]
    np.testing.assert_array_equal(stints.margin, np.where(lower_id_at_home, 1, -1) * clean.margin)


def test_only_columns_that_hold_for_a_whole_stint_are_kept(possessions):
    stints = Stints.from_frame(possessions.assign(period=1, seconds=10, shots=range(240)))
    assert stints.extra.drop_duplicates().to_dict("records") == [{"period": 1, "seconds": 60}]


def test_an_uncounted_possession_keeps_its_points(possessions, schedule, clean):
    possessions.loc[0, "points"] = 1
    possessions["count_as_possession"] = ~possessions.index.isin([0, 2])
    stints = Stints.from_frame(possessions, schedule=schedule)
    assert (stints.possessions[0, 0], stints.points[0, 0]) == (1, 1)
    assert stints.left_out == {"no possessions": 1}


def test_rows_without_players_warn_only_when_many(possessions):
    def without_players(count):
        gaps = possessions.filter(like="player")[count:]
        return Stints.from_frame(possessions.assign(**gaps))

    assert without_players(3).left_out == {"no players": 3}
    with pytest.warns(DataWarning, match="30 with no players"):
        without_players(30)


def test_a_schedule_that_does_not_fit_is_refused(possessions, schedule):
    with pytest.raises(InputError, match="60 with a game not in the schedule"):
        Stints.from_frame(possessions, schedule=schedule[1:])
    with pytest.raises(InputError, match="neither the home nor the away team"):
        Stints.from_frame(possessions, schedule=schedule.assign(home_team_id=1))


def test_real_possessions_add_up_to_the_real_stints(real_data):
    folder = real_data / "layouts"
    paired = read_stints(
        folder / "possessions-2022-23.parquet", schedule=folder / "schedule-2022-23.csv"
    )
    stints = read_stints(real_data / "nba/2022-23.parquet")
    assert (len(stints), len(stints.player_ids)) == (36_133, 539)
    pd.testing.assert_frame_equal(matchup_totals(paired), matchup_totals(stints))


def test_the_tutorials_file_needs_no_options(real_data):
    stints = read_stints(real_data / "layouts/nba-tutorials-2021-22.csv.gz")
    assert (len(stints.games), stints.possessions.sum(), stints.has_home) == (70, 13_957, False)
    assert stints.games["date"].iloc[0] == pd.Timestamp("2021-10-19")


def test_the_wnba_file_reports_its_impossible_rows(real_data):
    with pytest.warns(DataWarning, match="83 with negative counts"):
        stints = read_stints(real_data / "wnba/2022.csv", players=real_data / "wnba/players.csv")
    assert stints.player_ids.isin(stints.players.index).all()


def test_a_blank_period_does_not_split_a_stint(possessions, schedule, clean):
    possessions["period"] = np.where(possessions.index == 2, np.nan, 1)
    assert Stints.from_frame(possessions, schedule=schedule).digest == clean.digest
