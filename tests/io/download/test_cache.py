import socket

import pytest

from bayesrapm import DataWarning, InputError, download
from bayesrapm.io.download import download_files


@pytest.fixture
def path(files):
    return files.paths["possessions"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "validator", [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_a_finished_season_is_fetched_again_only_if_republished(server, files, path, validator):
    server.validator = validator
    points = download("nba", 2022).points.sum()
    assert download("nba", 2022).points.sum() == points
    files.possessions.loc[100, "ftm"] += 1
    server.publish(files)
    assert download("nba", 2022).points.sum() == points + 1
    download("nba", 2022, refresh=True)
    assert server.statuses(path) == [200, 304, 200, 200]


def test_a_damaged_copy_is_replaced(server, path, tmp_path):
    digest = download("nba", 2022).digest
    next(tmp_path.rglob("nba_possessions_2023.parquet")).write_bytes(b"PAR1")
    assert download("nba", 2022).digest == digest


def test_in_an_outage_old_copies_are_used_with_one_warning(server, files):
    digest = download("nba", 2022).digest
    server.answers.clear()
    server.faults[files.paths["schedules"]] = [(503, {})] * 3
    with pytest.warns(DataWarning, match="answered 503.* Using the copy from 20") as caught:
        assert download("nba", 2022).digest == digest
    assert (len(caught), len(server.answers)) == (1, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "pause"),
    [
        ("cut", 1),
        ((500, {}), 1),
        ((429, {"Retry-After": "17"}), 17),
        ((403, {"Retry-After": "Thu, 01 Jan 1970 00:00:45 GMT"}), 45),
    ],
)
def test_a_passing_fault_is_waited_out(server, path, fault, pause):
    server.faults[path] = [fault]
    assert len(download("nba", 2022).games) == 4
    assert server.pauses == [pause]


def test_a_long_wait_is_left_to_the_user(server, path):
    server.faults[path] = [(429, {"Retry-After": "3600"})]
    with pytest.raises(InputError, match="answered 429.* Try again in 60 minutes"):
        download("nba", 2022)
    assert (server.pauses, server.statuses(path)) == ([], [429])


def test_a_missing_file_is_not_retried(server, path):
    del server.files[path]
    with pytest.raises(InputError, match="NBA 2022-23 possessions: .*404"):
        download("nba", 2022)
    assert server.statuses(path) == [404]


def test_a_bad_transfer_leaves_earlier_files_whole(server, path, tmp_path):
    download_files("nba", 2022, tmp_path / "data")
    before = contents(tmp_path)
    server.faults[path] = ["cut"] * 3
    for body in (server.files[path], b"<html>Please sign in</html>"):
        server.files[path] = body
        with pytest.raises(InputError, match="cut short or damaged"):
            download_files("nba", 2022, tmp_path / "data", refresh=True)
        assert contents(tmp_path) == before


def test_being_offline_is_explained(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BAYESRAPM_SOURCE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(InputError, match="Are you offline"):
            download("nba", 2022)
