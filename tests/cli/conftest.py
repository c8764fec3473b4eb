import pytest

from bayesrapm.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, seasons):
    """Runs a command line in a folder that holds stints.csv and players.csv."""
    monkeypatch.chdir(tmp_path)
    seasons.frame.to_csv("stints.csv", index=False)
    seasons.players.to_csv("players.csv")

    def command(line, *more):
        return main([*line.split(), *map(str, more)]), *capsys.readouterr()

    return command
