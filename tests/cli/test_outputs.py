import io
import sys

import pytest

import bayesrapm as br
from bayesrapm.cli import main


def test_any_name_can_be_printed_to_redirected_output(season, tmp_path, monkeypatch):
    br.write_stints(season, tmp_path / "a.parquet")
    br.write_table(season.players.assign(name="Jokić"), tmp_path / "players.csv")
    printed = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed, "cp1252"))
    monkeypatch.chdir(tmp_path)
    assert main(["fit", "a.parquet", "--players", "players.csv"]) == 0
    assert "Jokić" in printed.getvalue().decode()


@pytest.mark.parametrize(
    ("name", "cause"), [("kept.csv", "it is read-only"), ("a.json", "a table is written as .csv")]
)
def test_an_output_is_refused_before_anything_is_read(tmp_path, capsys, name, cause):
    (tmp_path / "kept.csv").touch(0o444)
    assert main(["fit", "missing.csv", "--csv", str(tmp_path / name)]) == 1
    assert f"{name}: {cause}" in capsys.readouterr().err
