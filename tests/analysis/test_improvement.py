"""A change between seasons, in closed form. tests/exact/test_walk.py has the dense solve."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm import code_registry
from bayesrapm.analysis.careers import _as_fitted
from bayesrapm.exact.kalman import run_filter, season_posteriors
from bayesrapm.results.format_2 import read_result
from tests.textbook import game_logs

SAVED = Path(__file__).parents[1] / "results"
RELEASED = ["format_1/random_walk.nc", "format_1/walk_sides.nc", "format_2/walk_logs.nc"]
FIXED = {"entry_sd": 2.5, "drift_sd": 0.5, "persistence": 0.9}


class Quarter(br.Term):
    def columns(self, stints):
        return pd.get_dummies(stints.extra["period"].clip(upper=4))


def veterans(idata):
    """Those of both the first season and the last, and these two seasons."""
    first, *_, last = read_result(idata).labels
    ids = br.ratings(idata, season=first).index.intersection(br.ratings(idata).index)
    return ids, first, last


@pytest.mark.slow
@pytest.mark.parametrize("sides", [False, True])
def test_a_whole_rating_changes_as_its_draws_do(seasons, sides, tmp_path, monkeypatch):
    terms = [
        br.Group("team", sd=3, over_time="drift", drift_sd=2),
        Quarter(sd=1, over_time="fresh"),
    ]
    model = br.RandomWalkRAPM(
        **FIXED, offense_defense=sides, terms=terms, box_scores=game_logs(seasons)
    )
    drawn = model.fit(seasons, draws=5000, random_seed=1)
    br.save(model.fit(seasons, draws=0), tmp_path / "fit.nc")
    monkeypatch.setattr(code_registry, "_LIVE", {})
    exact = br.load(tmp_path / "fit.nc")
    ids, first, last = veterans(exact)
    for player in ids[:3]:
        ours, theirs = (br.improvement(each, player, first, last) for each in (exact, drawn))
        error = theirs["sd"] / np.sqrt(20_000)
        assert_allclose(ours[["mean", "sd"]], theirs[["mean", "sd"]], atol=4 * error)
        assert ours["p_positive"] == pytest.approx(theirs["p_positive"], abs=0.015)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_walk_is_filtered_again_to_the_posteriors_that_it_saved(name):
    idata = br.load(SAVED / name).drop_nodes("posterior")
    result = read_result(idata)
    refiltered = season_posteriors(
        run_filter(*_as_fitted(result)), [s.index for s in result.seasons]
    )
    for season, again in zip(result.seasons, refiltered, strict=True):
        assert_allclose(again.inverse, season.closed_form.inverse, atol=1e-11)
    (player, *_), first, last = veterans(idata)
    change, career = br.improvement(idata, player, first, last), br.career(idata, player)
    before, after = career.loc[first], career.loc[last]
    assert change["mean"] == pytest.approx(after["mean"] - before["mean"])
    assert abs(after["sd"] - before["sd"]) < change["sd"] < np.hypot(before["sd"], after["sd"])


def test_a_rating_that_cannot_drift_does_not_change(seasons):
    model = br.RandomWalkRAPM(entry_sd=2, drift_sd=0, persistence=1, player_covariates=())
    idata = model.fit(seasons, draws=0)
    ids, first, last = veterans(idata)
    for player in ids[:6]:
        change = br.improvement(idata, player, first, last)
        assert_allclose(change[["mean", "sd", "lower", "upper"]], 0, atol=1e-5)
        assert change["p_positive"] == pytest.approx(0.5, abs=0.01)


def test_a_sampled_walk_without_its_draws_is_refused():
    idata = br.load(SAVED / "format_2/walk_pymc.nc")
    with pytest.raises(br.InputError, match="needs posterior draws"):
        br.improvement(idata.drop_nodes("posterior"), veterans(idata)[0][0])
