import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from bayesrapm import DataWarning, InputError, Stints, read_stints
from bayesrapm.io import source
from bayesrapm.io.download import download, download_files

POSSESSIONS = "/nba_stats_possessions/nba_possessions_2023.parquet"
SCHEDULE = "/nba_stats_schedules/nba_schedule_2023.parquet"
ROSTERS = "/nba_stats_rosters/rosters_2023.parquet"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        cut = self.server.cuts_left > 0
        self.server.cuts_left -= cut
        self.wfile.write(body[:100] if cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(possessions, schedule, tmp_path, monkeypatch):
    """A mirror on the loopback interface. The last of its four games is a playoff game."""
    playoff = {"game_id": {"0022200004": "0042200004"}}
    possessions = possessions.assign(
        period=1, possession_number=range(240), count_as_possession=True
    )
    roster = {"player_id": 100001, "player": "Ana Žiga", "birth_date": "FEB 19, 1995"}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.cuts_left = [], 0
        server.files = {
            POSSESSIONS: possessions.replace(playoff).to_parquet(),
            SCHEDULE: schedule.replace(playoff)
            .assign(season=2023, home_team_abbreviation="X")
            .to_parquet(),
            ROSTERS: pd.DataFrame([roster | {"team_id": team} for team in (10, 20)]).to_parquet(),
        }
        monkeypatch.setenv("BAYESRAPM_SOURCE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("BAYESRAPM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(source, "RETRIES", 0)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def backdate_to_midseason(folder):
    for path in folder.rglob("*.parquet"):
        os.utime(path, (pd.Timestamp("2023-01-15 12:00").timestamp(),) * 2)


def test_a_season_comes_with_dates_teams_and_names(table, capsys):
    stints = download("nba", "2022-23")
    pd.testing.assert_frame_equal(stints.games, Stints.from_frame(table[:30]).games)
    assert stints.digest == Stints.from_frame(table[:30]).digest
    assert stints.players.loc[100001].tolist() == ["Ana Žiga", pd.Timestamp("1995-02-19")]
    printed = capsys.readouterr()
    assert printed.err and not printed.out


def test_saved_files_keep_playoffs_apart_and_carry_names(tmp_path):
    regular, _ = download_files("nba", 2022, tmp_path / "data")
    playoffs, _ = download_files("nba", 2022, tmp_path / "data", playoffs=True)
    assert (regular.name, playoffs.name) == ("nba-2022-23.parquet", "nba-2022-23-playoffs.parquet")
    assert read_stints(playoffs).games.index.tolist() == ["0042200004"]
    assert read_stints([playoffs, regular]).players.loc[100001, "name"] == "Ana Žiga"


def test_an_existing_players_file_is_added_to(tmp_path):
    (tmp_path / "players.csv").write_text("player_id,name,draft_pick\n100001,Ana,41\nx,Bo,\n")
    stints, players = download_files("nba", "2022-23", tmp_path)
    assert "x,Bo" in players.read_text()
    ana = read_stints(stints, players=players).players.loc[100001]
    assert (ana["name"], ana["draft_pick"], ana["birth_date"].year) == ("Ana", 41, 1995)


def test_a_wnba_season_needs_no_roster(server, possessions, schedule, tmp_path):
    for name, frame in {
        "possessions/wnba_possessions": possessions,
        "schedules/wnba_schedule": schedule,
    }.items():
        frame["game_id"] = "1" + frame["game_id"].str[1:]
        server.files[f"/wnba_stats_{name}_2022.parquet"] = frame.to_parquet()
    with pytest.warns(DataWarning, match="WNBA 2022 rosters.*go by their ids"):
        (path,) = download_files("wnba", 2022, tmp_path)
    assert read_stints(path).seasons == ["2022"]


def test_only_a_copy_from_after_the_season_is_trusted(server, tmp_path):
    download("nba", "2022-23")
    download("nba", "2022-23")
    assert server.asked.count(POSSESSIONS) == 1
    backdate_to_midseason(tmp_path)
    download("nba", "2022-23")
    assert server.asked.count(POSSESSIONS) == 2


def test_an_old_copy_is_used_with_a_warning_when_the_source_fails(server, tmp_path):
    download("nba", "2022-23")
    backdate_to_midseason(tmp_path)
    server.cuts_left = 1
    with pytest.warns(DataWarning, match="copy from 2023-01-15, which may lack later games"):
        assert len(download("nba", "2022-23")) == 30


def test_a_missing_season_is_not_retried(server, monkeypatch):
    monkeypatch.setattr(source, "RETRIES", 2)
    with pytest.raises(InputError, match=r"NBA 2023-24 possessions: .*404"):
        download("nba", "2023-24")
    assert len(server.asked) == 1


def test_a_cut_transfer_is_retried(server, monkeypatch):
    monkeypatch.setattr(source, "RETRIES", 1)
    server.cuts_left = 1
    assert len(download("nba", "2022-23")) == 30


def test_a_bad_transfer_leaves_earlier_files_whole(server, tmp_path):
    download_files("nba", "2022-23", tmp_path / "data")
    before = contents(tmp_path)
    server.cuts_left = 1
    for body in (server.files[POSSESSIONS], b"<html>Please sign in</html>"):
        server.files[POSSESSIONS] = body
        with pytest.raises(InputError, match="cut short or damaged"):
            download_files("nba", "2022-23", tmp_path / "data", refresh=True)
        assert contents(tmp_path) == before


def test_being_offline_is_explained(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BAYESRAPM_SOURCE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(InputError, match="Are you offline"):
            download("nba", "2022-23")


@pytest.mark.parametrize(
    ("league", "season", "message"),
    [
        ("nfl", 2022, "league must be one of 'nba', 'wnba'"),
        ("nba", "2022-24", "written like 2022-23, from 1996-97 on; got '2022-24'"),
        ("nba", "1990-91", "from 1996-97 on"),
        ("wnba", "2022-23", "written like 2022, from 1997 on"),
        ("nba", [], "at least one season"),
    ],
)
def test_bad_requests_never_reach_the_source(server, league, season, message):
    with pytest.raises(InputError, match=message):
        download(league, season)
    assert not server.asked
