"""Terms under NUTS, against the exact engine; and a term from outside, through every tool."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests import planted
from tests.sampling.harness import assert_engines_agree

QUIET = {"engine": "pymc", "random_seed": 1, "progressbar": False}
TERMS = [
    br.Effect("team", sd=2, over_time="drift", drift_sd=1),
    br.Effect("home_team", name="arena", sd=1.5, over_time="fresh"),
    br.Pairs(700, sd=2),
    br.Group("position", sd=1),
    planted.Tired(sd=2, over_time="drift", drift_sd=0.5),
]
MODELS = {
    "ridge": br.RidgeRAPM(0.1, terms=TERMS, offense_defense=True, player_covariates=["position"]),
    "nail": br.NailRAPM(0.1, terms=TERMS),
    "walk": br.RandomWalkRAPM(
        terms=TERMS,
        entry_sd=2.5,
        drift_sd=1,
        persistence=0.9,
        player_covariates=(),
        entry_sd_by=["draft"],
        drift_sd_by=["playing_time"],
        scales={"entry_ratio[draft]": 0.7, "drift_ratio[playing_time]": 1.3},
    ),
}


@pytest.fixture(scope="module")
def league():
    stints = br.simulate(teams=4, games=20, seasons=3, roster=8, random_seed=3).stints
    return planted.with_positions(stints)


@pytest.fixture(scope="module", params=MODELS)
def fits(request, league):
    """A model, with its fits to two seasons on both engines, which agree."""
    model, train = MODELS[request.param], league.select(season=league.seasons[:2])
    return (
        model,
        assert_engines_agree(model, train, draws=1000, target_accept=0.8),
        model.fit(train, draws=100),
    )


@pytest.mark.slow
def test_both_engines_give_the_same_answers(fits, league):
    model, sampled, exact = fits
    ahead = league.select(season=league.seasons[2])
    questions = [lambda idata: br.predict(idata, ahead)]
    questions += [lambda idata, term=term: br.effects(idata, term.name) for term in model.terms]
    questions += [br.projection] * (not isinstance(model, br.RidgeRAPM))
    error = 5 / np.sqrt(sampled.sample_stats.attrs["min_ess_bulk"])
    for question in questions:
        ours, theirs = question(sampled), question(exact)
        assert ((ours[["mean", "sd"]] - theirs[["mean", "sd"]]).abs().T / theirs.sd).max(
            axis=None
        ) < error
    assert br.loo(sampled, by="stint").elpd == pytest.approx(br.loo(exact, by="stint").elpd, abs=1)


@pytest.mark.slow
def test_a_saved_sample_answers_as_it_did_and_reports_its_terms(fits, league, tmp_path):
    assert_saved_fit_answers(fits[1], league, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_a_saved_fit_answers_as_it_did_and_reports_its_terms(name, league, tmp_path):
    idata = MODELS[name].fit(league.select(season=league.seasons[:2]), draws=100)
    assert_saved_fit_answers(idata, league, tmp_path)


def assert_saved_fit_answers(idata, league, tmp_path):
    br.save(idata, tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    for question in (br.ratings, lambda f: br.effects(f, "tired")):
        pd.testing.assert_frame_equal(question(loaded), question(idata))
    assert_allclose(br.predict(loaded, league), br.predict(idata, league))
    br.report(loaded, tmp_path / "report.html")
    assert "tired" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", MODELS)
def test_a_backtest_scores_the_forecasts_of_the_terms(name, league):
    model = MODELS[name]
    exact = model.fit(league.select(season=league.seasons[:2]), draws=100)
    scored = br.backtest({"ours": model}, league, seasons=league.seasons[2], progressbar=False)
    expected = br.predict(exact, league.select(season=league.seasons[2]))
    assert_allclose(scored.forecasts.loc["ours", "mean"], expected["mean"])


FRESH_PROCESS = """
import sys, pytest, bayesrapm as br
from tests.planted import Tired

stints, idata = br.simulate(teams=4, games=4, roster=8, random_seed=3).stints, br.load(sys.argv[1])
print(br.loo(idata).elpd, br.effects(idata, "tired")["mean"].iloc[0])
with pytest.raises(br.InputError, match=r"load\\(path, code=\\[Tired"):
    br.predict(idata, stints)
print(br.predict(br.load(sys.argv[1], code=[Tired()]), stints)["mean"].iloc[0])
"""


@pytest.mark.slow
def test_a_fresh_process_needs_a_terms_code_only_for_new_stints(league, tmp_path, pytestconfig):
    idata = br.RandomWalkRAPM(terms=[planted.Tired()]).fit(league, draws=0, progressbar=False)
    br.save(idata, tmp_path / "fit.nc")
    command = [sys.executable, "-c", FRESH_PROCESS, tmp_path / "fit.nc"]
    printed = subprocess.check_output(command, cwd=pytestconfig.rootpath)
    stints = br.simulate(teams=4, games=4, roster=8, random_seed=3).stints
    firsts = [
        table["mean"].iloc[0] for table in (br.effects(idata, "tired"), br.predict(idata, stints))
    ]
    assert_allclose(np.array(printed.split(), float), [br.loo(idata).elpd, *firsts])

    class Other(br.Term):
        def columns(self, stints):
            return pd.get_dummies(stints.extra["period"])

    with pytest.raises(br.InputError, match="gives other columns than the term tired"):
        br.load(tmp_path / "fit.nc", code=[Other(name="tired")])


@pytest.mark.slow
def test_scales_near_zero_and_large_mix_and_follow_the_marginal_likelihood():
    stints = br.simulate(teams=12, games=30, roster=8, random_seed=1).stints
    arenas = planted.dummies(stints.frame.home_team)
    stints = planted.planted(stints, arenas @ np.random.default_rng(0).normal(0, 25, 12))
    terms = [br.Effect("home_team", name="arena"), br.Pairs(600)]
    idata = br.RidgeRAPM(0.1, terms=terms).fit(stints, **QUIET)
    assert idata.sample_stats.attrs["min_ess_bulk"] > 800

    for name, other in (("arena_sd", "pairs_sd"), ("pairs_sd", "arena_sd")):
        draws, fixed = idata.posterior[name].values, {other: float(idata.posterior[other].mean())}
        edges = np.linspace(draws.min() / 2, draws.max() * 1.3, 31)
        grid = (edges[1:] + edges[:-1]) / 2
        fits = [br.RidgeRAPM(0.1, terms=terms, scales=fixed | {name: sd}) for sd in grid]
        log_mass = [
            f.fit(stints, draws=0).attrs["log_marginal_likelihood"] for f in fits
        ] - grid / 2
        mass = np.exp(log_mass - log_mass.max())
        mean = np.average(grid, weights=mass)
        sd = np.sqrt(np.average((grid - mean) ** 2, weights=mass))
        assert [draws.mean(), draws.std()] == pytest.approx([mean, sd], abs=4 * sd / np.sqrt(800))


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        (lambda stints: pd.DataFrame({"a": [1.0]}), "need a row for each of"),
        (lambda stints: pd.DataFrame({"a": stints.weight * np.nan}), "'a' of own is not a number"),
        (lambda stints: stints.games.home_team, "must be a frame of numbers"),
    ],
)
def test_bad_columns_are_explained(league, columns, complaint):
    term = type("Own", (br.Term,), {"columns": staticmethod(columns)})()
    with pytest.raises(br.InputError, match=complaint):
        br.RidgeRAPM(terms=[term]).fit(league)
