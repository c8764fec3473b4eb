"""Writing the report, for every kind of result."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm import code_registry
from bayesrapm.plots import report_data
from bayesrapm.results.format_2 import read_result
from tests.plots.reader import written

FORMAT_1 = Path(__file__).parents[1] / "results" / "format_1"


def assert_shows_its_leader(reader, idata):
    assert reader.text("#card-name") == br.ratings(idata)["name"].iloc[0]
    assert not re.search(r"NaN|undefined|\bnull\b", reader.text("body"))


@pytest.mark.parametrize("name", ["nail_sides", "ridge_pooled_sides", "walk_pymc", "own_model"])
def test_a_format_1_result_has_a_report(name, visit, tmp_path):
    idata = br.load(FORMAT_1 / f"{name}.nc")
    reader = visit(written(idata, tmp_path))
    assert_shows_its_leader(reader, idata)
    assert "Files read Not recorded" in reader.text("#sources")
    assert ("R-hat up to" in reader.text("#about")) == (name == "walk_pymc")


def test_stints_with_no_names_teams_dates_or_games_have_a_report(season, visit, tmp_path):
    bare = br.Stints.from_frame(season.frame.filter(regex=r"_\d$|_points|_possessions").head(40))
    idata = br.RidgeRAPM(penalty=1).fit(bare, draws=0)
    reader = visit(written(idata, tmp_path))
    assert_shows_its_leader(reader, idata)
    assert not {"Team", "Likely rank", "Offense"} & set(reader.copy("ratings"))
    assert "no path through the season" in reader.text("#card")
    assert reader.page.locator("#teams").count() == 0
    for name in bare.player_ids[bare.player_ids < 10].astype(str):
        reader.pick("card-player", name)
        assert reader.text("#card-name") == name
    assert "not read from a file" in reader.text("#sources")


def test_a_term_whose_code_is_absent_is_still_shown(stints, visit, tmp_path, monkeypatch):
    class Quarter(br.Term):
        def columns(self, stints):
            return pd.get_dummies(stints.extra["period"])

    idata = br.RandomWalkRAPM(terms=[Quarter(sd=1)]).fit(stints, draws=0, progressbar=False)
    br.save(idata, tmp_path / "fit.nc")
    monkeypatch.setattr(code_registry, "_LIVE", {})  # as in another process
    idata = br.load(tmp_path / "fit.nc")
    reader = visit(written(idata, tmp_path))
    assert_shows_its_leader(reader, idata)
    assert_allclose(
        reader.save("effect-0")["Effect"], br.effects(idata, "quarter")["mean"], 0, 0.01
    )


def test_the_page_says_where_its_numbers_came_from(season, visit, tmp_path):
    frame = season.frame
    frame.loc[:2, frame.filter(regex="_possessions|_points").columns] = 0
    frame.to_csv(tmp_path / "<i>games.csv", index=False)
    stints = br.read_stints(tmp_path / "<i>games.csv")
    idata = br.RidgeRAPM().fit(stints, draws=0)
    reader, dates = visit(written(idata, tmp_path)), stints.games["date"].dt.date
    assert re.match(
        rf"Files read <i>games.csv Rows left out 3 for no possessions Games used {dates.min()} to "
        rf"{dates.max()} Fitted [-\d :]+ UTC Page written [-\d :]+ UTC",
        reader.text("#sources"),
    )
    assert str(tmp_path) not in reader.page.content()
    for share in br.coverage(idata, stints, by="game")["coverage"]:
        assert f"{share:.1%}" in reader.text("#coverage")
    assert "Penalty" in reader.text("#glossary") and "orange point" in reader.text("#plots")


@pytest.mark.parametrize("most_pairs", [report_data.MOST_PAIRS, 10])
def test_every_differences_sd_is_within_the_error_that_the_page_states(
    season, most_pairs, monkeypatch
):
    model = br.RidgeRAPM(0.02, offense_defense=True, player_covariates=["age"])
    idata = model.fit(season, draws=0)
    monkeypatch.setattr(report_data, "MOST_PAIRS", most_pairs)
    kept = report_data.differences(read_result(idata))
    shared = dict(zip(np.cumsum(kept["gaps"]), np.divide(kept["shared"], 1000), strict=True))
    assert len(shared) <= most_pairs and (kept["error"] < 0.011) == (most_pairs > 10)
    for j, i in combinations(range(0, len(season.player_ids), 3), 2):
        variance = kept["variance"][i] + kept["variance"][j]
        sd = np.sqrt(variance * (1 - shared.get(i * (i - 1) // 2 + j, 0)))
        exact = br.contrast(idata, *season.player_ids[[i, j]])["sd"]
        assert sd == pytest.approx(exact, rel=kept["error"])


@pytest.mark.slow
def test_a_failed_write_leaves_the_earlier_report_whole(ridge, tmp_path, monkeypatch):
    def fill_the_disk(path, text, **_):
        path.write_bytes(text[:10].encode())
        raise OSError(28, "No space left on device")

    path = tmp_path / "report.html"
    path.write_text("earlier")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="Cannot write"):
        br.report(ridge, path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]
