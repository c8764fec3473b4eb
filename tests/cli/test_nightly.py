import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.tables import who_played

OWN_MODEL = """
import bayesrapm as br
class Steady(br.Term):
    def columns(self, stints):
        return stints.games[["home_back_to_back"]].iloc[stints.game]
model = br.RidgeRAPM(0.1, terms=[Steady(sd=1)])
"""


@pytest.fixture
def nights(run, seasons):
    """Files as they were yesterday and are today, and the games to come."""
    today, later = seasons.split(0.1)
    yesterday = today.split(0.05)[0]
    for name, stints in {"yesterday": yesterday, "today": today}.items():
        br.write_stints(stints, f"{name}.parquet")
    later.games[["season", "date", "home_team", "away_team"]].to_csv("schedule.csv")
    return yesterday, today, later


def means(path):
    return br.ratings(br.load(path))["mean"].sort_index()


@pytest.mark.slow
def test_update_rebuilds_the_model_and_a_second_run_changes_nothing(run, nights):
    who_played(nights[1]).eval("minutes = possessions / 2").eval("ast = player_id % 7").drop(
        columns="possessions"
    ).to_parquet("logs.parquet")
    options = "--model ridge --penalty 0.1 --offense-defense --box-scores logs.parquet --draws 0"
    run(f"fit yesterday.parquet {options} --out fit.nc")
    run(f"fit today.parquet {options} --out whole.nc")
    assert "--box-scores" in run("update fit.nc today.parquet")[2]
    assert run("update fit.nc today.parquet --box-scores logs.parquet")[0] == 0
    assert_allclose(means("fit.nc"), means("whole.nc"), atol=1e-8)
    saved = Path("fit.nc").read_bytes()
    code, _, said = run("update fit.nc today.parquet --box-scores logs.parquet")
    assert code == 0 and "already has every game" in said and Path("fit.nc").read_bytes() == saved


@pytest.mark.filterwarnings("default:.*seasons before the result")
def test_a_game_that_arrives_late_is_added_and_earlier_seasons_are_not(run, nights):
    season = nights[1].select(season="2003-04")
    br.write_stints(season.select(games=season.games.index.delete(10)), "gap.parquet")
    run("fit gap.parquet --penalty 0.1 --draws 0 --out fit.nc")
    said = run("update fit.nc today.parquet --draws 0")[2]
    assert "first are left out: 180." in said and "Games added: 1 (" in said
    expected = br.ratings(br.RidgeRAPM(0.1).fit(season, draws=0))["mean"].sort_index()
    assert_allclose(means("fit.nc"), expected, atol=1e-8)


def test_a_failed_update_leaves_yesterdays_result(run, nights, monkeypatch):
    run("fit yesterday.parquet --draws 0 --out fit.nc")
    saved, files = Path("fit.nc").read_bytes(), set(Path().iterdir())

    def fill_the_disk(file):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_the_disk)
    code, _, said = run("update fit.nc today.parquet")
    assert code == 1 and "disk is full" in said
    assert Path("fit.nc").read_bytes() == saved and set(Path().iterdir()) == files


def test_a_model_of_ones_own_needs_its_file(run, nights):
    Path("own.py").write_text(OWN_MODEL)
    run("fit yesterday.parquet --model own.py --draws 0 --out fit.nc")
    assert "with --model" in run("update fit.nc today.parquet")[2]
    assert run("update fit.nc today.parquet --model own.py")[0] == 0
    assert run("forecast fit.nc schedule.csv --model own.py")[0] == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Games with no known winner")
def test_questions_write_what_the_api_gives_rounded(run, nights):
    run("fit today.parquet --model random-walk --draws 0 --out fit.nc")
    idata, games = br.load("fit.nc"), nights[2].games
    best, tonight = br.ratings(idata).index[0], games[games["date"] == games["date"].min()]
    for line, expected in {
        f"forecast fit.nc schedule.csv --days 1 --minutes minutes.csv --without {best}": (
            br.forecast(idata, tonight, out=best)
        ),
        "standings fit.nc schedule.csv --plot wins.svg": br.standings(idata, games),
        "value fit.nc --ahead 0 1": br.value(idata, ahead=[0, 1]),
        f"projection fit.nc {best} --ahead 2": br.projection(idata, best, ahead=2),
        f"trade fit.nc {best}=": br.trade(idata, {best: None}),
        "lineups fit.nc --size 2 --plot pairs.png": br.lineups(idata, "Team 01", 2),
    }.items():
        code, out, _ = run(f"{line} --csv answer.csv", *["Team 01"] * line.startswith("lineups"))
        assert code == 0 and f"{expected['mean'].iloc[0]:z.1f}" in out.splitlines()[1]
        assert_allclose(pd.read_csv("answer.csv")["mean"], expected["mean"].round(3))
    assert all(Path(name).stat().st_size for name in ("minutes.csv", "wins.svg", "pairs.png"))
    assert run("forecast fit.nc schedule.csv --rosters minutes.csv --days 1")[0] == 0
    assert "also uses it" in run("forecast fit.nc schedule.csv --csv schedule.csv")[2]
    assert "a picture is" in run("standings fit.nc schedule.csv --plot wins.csv")[2]


@pytest.mark.slow
def test_a_backtest_takes_rosters_and_lines(run, seasons):
    who_played(seasons).to_csv("rosters.csv", index=False)
    seasons.games.assign(opening=1, closing=2).to_csv("lines.csv")
    code, out, _ = run(
        "backtest stints.csv --model ridge --model lines.csv:closing --rosters rosters.csv "
        "--csv games.csv --plot chances.png"
    )
    written = pd.read_csv("games.csv").groupby("model")["mean"]
    expected = br.backtest(
        {"ridge": br.RidgeRAPM()}, br.read_stints("stints.csv"), rosters="rosters.csv"
    )
    assert code == 0 and "log_loss" in out and Path("chances.png").exists()
    assert (written.get_group("lines") == 2).all()
    assert_allclose(written.get_group("ridge"), expected.forecasts.loc["ridge", "mean"], atol=1e-3)


@pytest.mark.slow
def test_update_applies_the_filter_that_the_fit_had_and_no_other(run, nights):
    run("fit yesterday.parquet --penalty 0.1 --filter abs(lead)<15 --draws 0 --out fit.nc")
    code, _, said = run("update fit.nc today.parquet --filter abs(lead)<10")
    assert code == 1 and 'fitted with the filter "abs(lead)<15"' in said
    assert "no --weight" in run("update fit.nc today.parquet --weight 1+period")[2]
    assert run("update fit.nc today.parquet")[0] == 0
    assert "already has" in run("update fit.nc today.parquet --filter abs(lead)<15")[2]
    expected = br.ratings(br.RidgeRAPM(0.1).fit(nights[1].filter("abs(lead) < 15"), draws=0))
    assert_allclose(means("fit.nc"), expected["mean"].sort_index(), atol=1e-8)


@pytest.mark.slow
def test_two_updates_at_once_both_reach_the_file(run, nights):
    run("fit yesterday.parquet --penalty 0.1 --draws 0 --out fit.nc")
    new = nights[1].games.index.difference(nights[0].games.index)
    for half in (0, 1):
        br.write_stints(nights[1].select(games=new[half::2]), f"{half}.parquet")
    files, update = set(Path().iterdir()), [sys.executable, "-m", "bayesrapm", "update", "fit.nc"]
    updates = [subprocess.Popen([*update, f"{half}.parquet"]) for half in (0, 1)]
    assert [each.wait(120) for each in updates] == [0, 0] and set(Path().iterdir()) == files
    expected = br.ratings(br.RidgeRAPM(0.1).fit(nights[1], draws=0))["mean"].sort_index()
    assert_allclose(means("fit.nc"), expected, atol=1e-8)


def test_a_teams_name_can_be_mapped(run, nights):
    run("fit today.parquet --penalty 0.1 --draws 0 --out fit.nc")
    Path("other.csv").write_text(Path("schedule.csv").read_text().replace("Team 01", "Otters"))
    assert "no team 'Otters'" in run("forecast fit.nc other.csv")[2]
    assert run("forecast fit.nc other.csv --team", "Otters=Team 01") == run(
        "forecast fit.nc schedule.csv"
    )
