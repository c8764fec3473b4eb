import csv
import resource
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.planted import detailed

CATALOGUE = sorted((Path(__file__).parents[2] / "models").glob("*.py"))


def test_fit_prints_and_writes_what_the_api_gives(run, seasons):
    code, out, _ = run(
        "fit stints.csv --players players.csv --csv ratings.csv --out fit.nc --top 3"
    )
    expected = br.ratings(br.RidgeRAPM().fit(seasons))
    best, first_row = expected.iloc[0], out.splitlines()[-3]
    assert code == 0 and best["name"] in first_row and best["team"] in first_row
    assert (
        f"{best['mean']:.2f}" in first_row
        and f"[{best['lower']:.2f}, {best['upper']:.2f}]" in first_row
    )
    written = pd.read_csv("ratings.csv", index_col="player_id")
    assert_allclose(written["mean"], expected["mean"].round(3))
    assert "p_top_25" in written and br.load("fit.nc").posterior.sizes["draw"] == 1000
    assert run("report fit.nc")[0] == 0 and best["name"] in Path("fit.html").read_text()


def test_a_formula_for_a_name_stays_text_in_the_csv(run, seasons):
    seasons.players.assign(name="=1+1").to_csv("players.csv")
    run("fit stints.csv --players players.csv --csv ratings.csv")
    with Path("ratings.csv").open(encoding="utf-8-sig") as file:
        assert {row["name"] for row in csv.DictReader(file)} == {"'=1+1"}


def test_columns_can_be_mapped(run, seasons):
    seasons.frame.rename(columns={"home_points": "scored"}).to_csv("theirs.csv", index=False)
    assert run("fit theirs.csv --column home_points=scored")[1] == run("fit stints.csv")[1]


def test_the_demo_says_that_it_is_simulated(run):
    code, out, _ = run("demo --report demo.html")
    assert code == 0 and "simulated" in out and "Truth" in out and Path("demo.html").exists()


def test_simulated_files_can_be_backtested_against_their_truth(run):
    run("simulate league.parquet --teams 6 --games 20 --seasons 3 --truth oracle.csv --seed 1")
    code, out, _ = run(
        "backtest league.parquet --model nail --model oracle.csv:rating "
        "--baseline oracle --csv games.csv --refit 60"
    )
    assert code == 0 and "Game RMSE against oracle" in out
    assert set(pd.read_csv("games.csv")["model"]) == {"nail", "oracle", "home advantage"}


@pytest.mark.slow
@pytest.mark.filterwarnings("default::bayesrapm.SamplingWarning")  # printed, as for a user
@pytest.mark.parametrize("path", CATALOGUE, ids=lambda path: path.stem)
def test_every_model_in_the_catalogue_finds_the_good_players(run, path):
    league = br.simulate(
        teams=4, games=60, seasons=2, roster=9, entry_sd=6, drift_sd=0.5, random_seed=2
    )
    stints = detailed(league)
    stints.frame.to_csv("stints.csv", index=False)
    stints.players.to_csv("players.csv")
    assert (
        run(
            "fit stints.csv --players players.csv --csv out.csv --seed 1 --draws 200 --model", path
        )[0]
        == 0
    )
    assert pd.read_csv("out.csv", index_col="player_id")["mean"].corr(league.ratings) > 0.5
    assert path.read_text().startswith('"""')


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv", "missing.csv"),
        ("fit stints.csv --penalty 0", "penalty must be a positive number"),
        ("fit stints.csv --model lasso", "--model must be ridge, nail"),
        ("fit stints.csv --model empty.py", "empty.py must define `model`"),
        ("fit stints.csv --model broken.py", "broken.py failed to run: ZeroDivisionError"),
        ("fit stints.csv --csv stints.csv", "also uses it for something else"),
        ("fit stints.csv --out nowhere/fit.nc", "there is no folder nowhere"),
        ("fit stints.csv --out ratings.csv", "a result is written as .nc"),
        ("demo --seed -1", "random_seed must be"),
        ("fit players.csv", "players.csv"),
        ("report stints.csv --out page.html", "not a whole result file"),
        ("download nba 1950-51", "1996"),
    ],
)
def test_bad_input_gets_one_sentence_and_a_failing_exit(run, line, message):
    Path("empty.py").write_text("")
    Path("broken.py").write_text("1 / 0")
    code, out, err = run(line)
    assert code == 1 and not out
    assert err.splitlines()[-1].startswith("error: ") and message in err


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", {"numpy", "pandas", "tqdm"}),
        ("fit stints.csv --csv out.csv", {"pymc", "arviz", "numba", "matplotlib", "scipy.stats"}),
    ],
)
def test_a_command_imports_only_what_it_needs(run, line, unwanted):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bayesrapm", *line.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    assert not unwanted & {row.rpartition("|")[2].strip() for row in process.stderr.splitlines()}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_job_past_the_limits_is_refused_under_a_memory_cap(run):
    process = subprocess.run(
        [sys.executable, "-m", "bayesrapm", "fit", "stints.csv", "--draws", "100000000"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
        capture_output=True,
        text=True,
    )
    assert process.returncode == 1 and "This would need about" in process.stderr


def test_real_files_fit_with_no_options(run, real_data):
    code, out, _ = run(
        "fit", real_data / "nba/2022-23.parquet", "--players", real_data / "players.csv"
    )
    assert (
        code == 0
        and "Penalty: 0.03" in out
        and "Nikola Jokić" in out
        and "5.64  [1.43, 9.84]" in " ".join(out.split("\n")).replace("   [", "  [")
    )
    code, out, _ = run("fit", real_data / "layouts/nba-tutorials-2021-22.csv.gz")
    assert code == 0 and "70 games" in out and "Home advantage" not in out
