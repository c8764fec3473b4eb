import datetime

import pandas as pd
import pyarrow.parquet as pq
import pytest

from bayesrapm import DataWarning, download, read_stints
from bayesrapm.io.download import download_files


def unplay(files, rows):
    """Turn these games of the schedule back into ones that are yet to come."""
    files.schedules.loc[rows, ["home_pts", "away_pts"]] = None
    unplayed = files.possessions["game_id"].isin(files.schedules.loc[rows, "game_id"])
    files.possessions = files.possessions[~unplayed]


def test_saved_stints_keep_playoffs_apart_and_carry_names(files, tmp_path):
    regular, *others = download_files("nba", 2022, tmp_path / "data")
    playoffs, *_ = download_files("nba", 2022, tmp_path / "data", playoffs=True)
    assert (regular.name, playoffs.name) == ("nba-2022-23.parquet", "nba-2022-23-playoffs.parquet")
    assert others == [tmp_path / "data/players.csv", tmp_path / "data/nba/game-logs.parquet"]
    stints = read_stints((tmp_path / "data").glob("*.parquet"))
    assert stints.games["playoffs"].tolist() == [False] * 4 + [True]
    assert stints.players.loc[1000, ["name", "draft_pick"]].tolist() == ["Ana Žiga", 41]


def test_an_existing_players_file_is_added_to(files, tmp_path):
    (tmp_path / "players.csv").write_text("player_id,name,draft_pick\n1000,Ana,2\nx,Bo,\n")
    stints, players, _ = download_files("nba", "2022-23", tmp_path)
    assert "x,Bo" in players.read_text()
    ana = read_stints(stints, players=players).players.loc[1000]
    assert (ana["name"], ana["draft_pick"], ana["birth_date"].year) == ("Ana", 2, 1995)


def test_game_logs_have_a_line_for_each_player_who_played(server, files, tmp_path):
    files.player_boxscores.loc[files.player_boxscores["team_id"] == 30, "position"] = "G"
    server.publish(files)
    download("nba", 2022, folder=tmp_path)
    logs = pd.read_parquet(tmp_path / "nba/game-logs.parquet")
    assert len(logs) == 4 * 12
    assert logs["starter"].equals(logs["player_id"] % 100 < 5)
    assert set(logs["minutes"]) == {34.5, 7.25}
    assert logs.query("player_id == 1005").iloc[0].to_dict() == {
        **{"season": "2022-23", "date": datetime.date(2022, 10, 18), "game_id": "0022200001"},
        **{"team": "Ants", "player_id": 1005, "minutes": 7.25, "starter": False},
        **{"fg2a": 20, "fg2m": 3, "fg3a": 10, "fg3m": 9, "fta": 8, "ftm": 7, "oreb": 6},
        **{"dreb": 5, "tov": 4, "ast": 3, "stl": 2, "blk": 1, "pf": 0},
    }


def test_game_logs_are_in_the_layout_of_the_real_ones(files, tmp_path, real_data):
    download("nba", 2022, folder=tmp_path)
    ours, real = (pq.read_schema(f / "game-logs.parquet") for f in (tmp_path / "nba", real_data))
    assert ours.equals(real.remove(real.get_field_index("pfd")))


def test_game_logs_gather_seasons_and_a_second_run_changes_nothing(professional, tmp_path):
    professional("nba", 2022), professional("nba", 2023)
    download_files("nba", 2021, tmp_path)
    written = {path: path.read_bytes() for path in download_files("nba", 2022, tmp_path)}
    assert {path: path.read_bytes() for path in download_files("nba", 2022, tmp_path)} == written
    logs = pd.read_parquet(tmp_path / "nba/game-logs.parquet")
    assert logs["season"].value_counts().to_dict() == {"2021-22": 48, "2022-23": 48}


def test_missing_box_scores_matter_only_to_a_folder(server, files, tmp_path):
    del server.files[files.paths["player_boxscores"]]
    download("nba", 2022)
    with pytest.warns(DataWarning, match="box scores: .*404.* game logs will lack that season"):
        download("nba", 2022, folder=tmp_path)


def test_games_to_come_are_saved_until_they_are_played(server, professional, tmp_path):
    files = professional()
    unplay(files, [1, 4])  # The first was called off.
    files.schedules.loc[4, "home_team_name"] = "Boston Bees"
    server.publish(files)
    schedule = download_files("nba", 2022, tmp_path)[-1]
    assert schedule.read_text().splitlines() == [
        "game_id,season,date,home_team,away_team,neutral,playoffs",
        "0022200004,2022-23,2022-10-24,Bees,Cats,False,False",
    ]
    professional()
    download_files("nba", 2022, tmp_path)
    assert pd.read_csv(schedule).empty


def test_before_opening_night_there_is_only_a_schedule(server, professional, tmp_path):
    professional("nba", 2022)
    files = professional()
    unplay(files, files.schedules.index)
    files.possessions = None
    server.publish(files)
    with pytest.warns(DataWarning, match="no whole games of NBA 2022-23"):
        (schedule,) = download_files("nba", 2022, tmp_path)
        assert download("nba", "2021..2022").seasons == ["2021-22"]
    download_files("nba", 2021, tmp_path)
    assert pd.read_csv(schedule)["home_team"].tolist() == ["Bees", "Cats", "Ants", "Bees"]
