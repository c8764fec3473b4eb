"""Results that earlier releases saved stand for users' files. They are never written again."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm.forecasting import pace
from bayesrapm.model import forward
from bayesrapm.model.terms import context
from tests.results.released import answers, format_2_answers, format_2_models, nail_models

FORMAT_1 = Path(__file__).parent / "format_1"
EXPECTED = json.loads((FORMAT_1 / "league_answers.json").read_text())
FORMAT_2 = Path(__file__).parent / "format_2"
EXPECTED_2 = json.loads((FORMAT_2 / "answers.json").read_text())
# Importance sampling from so few draws is doubtful, and says so.
pytestmark = pytest.mark.filterwarnings("ignore::bayesrapm.SamplingWarning")


@pytest.fixture(scope="module")
def league():
    return br.read_stints(FORMAT_1 / "league.csv", players=FORMAT_1 / "players.csv")


@pytest.fixture
def released_priors(monkeypatch):
    """An update is a fit of all the games, and these were recorded with no usual priors."""
    monkeypatch.setattr(forward, "USUAL_EFFECTS", {})
    monkeypatch.setattr(context, "USUAL_CONTEXT", {})


def assert_answers(idata, league, expected, ask=answers):
    found = ask(idata, league)
    assert set(found) == set(expected)
    for question, values in found.items():
        assert_allclose(values, np.array(expected[question]), rtol=0, atol=1e-8, err_msg=question)


@pytest.mark.parametrize("name", ["ridge", "ridge_pymc", "nail", "random_walk"])
def test_each_default_model_of_format_1_opens_and_answers(name):
    idata = br.load(FORMAT_1 / f"{name}.nc")
    expected = json.loads((FORMAT_1 / "answers.json").read_text())[name]
    games = br.read_stints(FORMAT_1 / "next_games.csv")
    assert_allclose(br.ratings(idata)[["mean", "sd"]].head(3), expected["ratings"], atol=1e-9)
    assert_allclose(br.predict(idata, games)[["mean", "sd"]], expected["predict"], atol=1e-7)
    assert br.loo(idata, by="stint").elpd == pytest.approx(expected["loo"])


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPECTED if not name.endswith("updated")])
def test_a_format_1_result_answers_as_it_did_and_again_once_saved_anew(name, league, tmp_path):
    idata = br.load(FORMAT_1 / f"{name}.nc")
    assert_answers(idata, league, EXPECTED[name])
    br.save(idata, tmp_path / "again.nc")
    assert_answers(br.load(tmp_path / "again.nc"), league, EXPECTED[name])


def test_a_format_1_result_that_xarray_opened_answers_too(league):
    idata = xr.load_datatree(FORMAT_1 / "walk_sides.nc", engine="h5netcdf")
    assert_answers(idata, league, EXPECTED["walk_sides"])


@pytest.mark.parametrize("name", ["nail_default", "nail_sides"])
def test_a_format_1_replay_is_updated_as_it_was(name, league, released_priors):
    last = league.select(season=league.seasons[-1])
    updated = nail_models(league)[name].update(br.load(FORMAT_1 / f"{name}.nc"), last, draws=0)
    assert_answers(updated, league, EXPECTED[f"{name} updated"])


@pytest.mark.parametrize("name", [name for name in EXPECTED_2 if not name.endswith("updated")])
def test_a_format_2_result_answers_as_it_did(name, league, monkeypatch):
    monkeypatch.setattr(pace, "OPENING_PADDING", 0)  # as when the forecasts were recorded
    assert_answers(br.load(FORMAT_2 / f"{name}.nc"), league, EXPECTED_2[name], format_2_answers)


def test_a_format_2_replay_is_updated_as_it_was(league, released_priors):
    model, saved = format_2_models(league)["nail_sides"], br.load(FORMAT_2 / "nail_sides.nc")
    updated = model.update(saved, league.select(season=league.seasons[-1]), draws=0)
    assert_answers(updated, league, EXPECTED_2["nail_sides updated"])


def test_an_update_of_a_released_walk_is_a_new_fit(league):
    model, saved = format_2_models(league)["walk_logs"], br.load(FORMAT_2 / "walk_logs.nc")
    updated = model.update(saved, league.select(season=league.seasons[-1]), draws=0)
    whole = model.fit(league, draws=0)
    assert_answers(updated, league, answers(whole, league))
