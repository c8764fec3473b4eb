"""The scripts in examples/ run as they are written."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("default:Games with no known winner")  # simulated ties

SCRIPTS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
PRINTED = {
    "careers": "p_positive",
    "nightly_update": "Games corrected: 1 (",
    "own_term": "Game RMSE against plain",
    "rate_a_season": "coverage",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({*PRINTED, *(script.stem for script in SCRIPTS)}))
def test_an_example_runs_and_prints_its_answer(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(SCRIPTS[0].with_stem(name)))
    assert PRINTED[name] in capsys.readouterr().out
