"""An author's term gets all that a built-in one does, and its code lives only as long as needed."""

import copy
import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import bayesrapm as br
from bayesrapm import code_registry

SCALES = {"entry_sd": 2.3, "drift_sd": 0.8, "persistence": 0.9}
TIGHT = br.Prior("Normal", mu=0, sigma=1e-4)


class Teams(br.Term):
    """`Effect("team")` written by hand, with its labels against their sorted order."""

    def columns(self, stints):
        home, away = (
            pd.get_dummies(stints.games[f"{s}_team"], dtype=int) for s in ("home", "away")
        )
        return home.sub(away, fill_value=0).iloc[stints.game, ::-1]


class Busy(br.Term):
    """Counts those who play most in the stints given, so a day's columns depend on other days."""

    def columns(self, stints):
        played = np.bincount(stints.lineups.ravel())
        home, away = (played > np.median(played))[stints.lineups].sum(axis=2).T
        return pd.DataFrame({"each": home - away})


class Drafted(br.Term):
    """A group mean that counts in ratings, as `Group("drafted")` is."""

    def columns(self, stints):
        group = stints.players["drafted"].reindex(stints.player_ids).to_numpy()[stints.lineups]
        return pd.DataFrame({each: (group == each).sum(2) @ [1, -1] for each in ("no", "yes")})

    def loadings(self, ids, context):
        member = pd.get_dummies(context.players["drafted"], dtype=float)
        played = context.latest_roster["possessions"]
        return member.loc[ids] - np.average(member.loc[played.index], 0, played)


@pytest.fixture(scope="module")
def league():
    stints = br.simulate(teams=6, games=8, seasons=2, roster=9, random_seed=5).stints
    drafted = np.where(stints.players["draft_pick"].notna(), "yes", "no")
    return br.Stints.from_frame(stints.frame, players=stints.players.assign(drafted=drafted))


def walk(term):
    return br.RandomWalkRAPM(terms=[term], scales=SCALES)


def daily(term, league):
    return br.backtest({"a": walk(term)}, league, refit=1).forecasts.loc["a"]


def test_a_daily_backtest_takes_one_pass_as_for_the_built_in_term(league, monkeypatch):
    monkeypatch.setattr(br.RandomWalkRAPM, "fit", None)
    assert_frame_equal(daily(Teams(sd=1), league), daily(br.Effect("team", sd=1), league))


READ_OTHER_DAYS = {
    "own": {"terms": [Busy(sd=3)]},
    "pairs": {"terms": [br.Pairs(150, sd=3)]},
    "last teams": {"terms": [br.Group("team", sd=3)]},
    "own outcome": {"covariates": [br.Covariate("ahead", outcome=True)]},
}


@pytest.mark.parametrize("name", READ_OTHER_DAYS)
def test_a_daily_forecast_sees_no_later_game_through_a_term_that_reads_other_days(league, name):
    """Two teams exchange names after the third day, so each one's players end with the other."""
    days = league.select(season=league.seasons[-1]).games["date"].unique()
    frame = league.frame.assign(ahead=abs(league.lead)).query("date <= @days[5]")
    later, teams = frame["date"] > days[2], ["home_team", "away_team"]
    frame.loc[later, teams] = frame[teams].replace({"Team 01": "Team 02", "Team 02": "Team 01"})
    model = br.RandomWalkRAPM(scales=SCALES, **READ_OTHER_DAYS[name])
    early, whole = (
        br.backtest({"a": model}, br.Stints.from_frame(each), refit=1).forecasts.loc["a"]
        for each in (frame[~later], frame)
    )
    assert_frame_equal(whole.loc[early.index], early)


def test_ratings_by_day_are_those_of_the_built_in_term(league):
    ours, built_in = (
        br.history(br.RidgeRAPM(0.1, terms=[term]).fit(league, draws=0))
        for term in (Teams(sd=3), br.Effect("team", sd=3))
    )
    assert_allclose(ours, built_in, atol=1e-7)


def test_a_term_that_counts_in_ratings_does_so_in_every_answer(league, tmp_path, monkeypatch):
    built_in = walk(br.Group("drafted", sd=2)).fit(league, draws=0)
    br.save(walk(Drafted(sd=2)).fit(league, draws=0), tmp_path / "fit.nc")
    monkeypatch.setattr(code_registry, "_LIVE", {})  # as in another process
    without_code = br.load(tmp_path / "fit.nc")
    assert_frame_equal(br.ratings(without_code), br.ratings(built_in))
    with pytest.raises(br.InputError, match=r"load\(path, code=\[Drafted"):
        br.projection(without_code)

    ours = br.load(tmp_path / "fit.nc", code=[Drafted()])
    for ask in (br.projection, br.history, br.value, lambda fit: br.lineups(fit, "Team 01")):
        assert_frame_equal(ask(ours), ask(built_in))


def fit_with_local_code(league):
    class Local(Teams):
        pass

    return br.RidgeRAPM(0.1, terms=[Local(sd=1)]).fit(league, draws=10), weakref.ref(Local)


@pytest.mark.parametrize(
    "derive", [copy.deepcopy, lambda fit: fit.copy(), lambda fit: fit.sel(draw=slice(5))]
)
def test_code_lives_as_long_as_a_result_that_needs_it_and_no_longer(league, derive):
    idata, code = fit_with_local_code(league)
    expected = br.predict(idata, league)
    idata = derive(idata)
    gc.collect()
    assert_frame_equal(br.predict(idata, league), expected)
    del idata
    gc.collect()
    assert code() is None


def test_a_result_that_is_loaded_keeps_the_code_that_was_alive(league, tmp_path):
    idata, _ = fit_with_local_code(league)
    expected = br.predict(idata, league)
    br.save(idata, tmp_path / "fit.nc")
    idata = br.load(tmp_path / "fit.nc")
    gc.collect()
    assert_frame_equal(br.predict(idata, league), expected)


def test_an_estimator_that_built_a_model_goes_with_its_stints(league):
    estimator, stints = br.RidgeRAPM(0.1, terms=[Teams(sd=1)]), league.select(season="2000-01")
    estimator.build(stints)
    estimator = weakref.ref(estimator)
    gc.collect()
    assert estimator() is not None  # as_result may yet need it
    del stints
    gc.collect()
    assert estimator() is None


def test_offense_and_defense_each_get_half_of_a_term_that_counts_in_ratings(league):
    """Players' own parts are pinned at zero, so the term is all of each rating."""
    model = br.RidgeRAPM(50, offense_defense=True, terms=[Drafted(sd=5)], priors={"rating": TIGHT})
    idata = model.fit(league, draws=10)
    table, effect = br.ratings(idata), br.effects(idata, "drafted")["mean"]
    by_group = table.groupby(league.players["drafted"])[["mean", "offense", "defense"]].mean()
    gap = effect["yes"] - effect["no"]
    assert abs(gap) > 0.1
    assert_allclose(by_group.loc["yes"] - by_group.loc["no"], [gap, gap / 2, gap / 2], atol=1e-6)


class Duos(br.Pairs):
    pass


class Pooled(br.Group):
    pass


@pytest.mark.parametrize(("own", "setting"), [(Duos, 100), (Pooled, "drafted")])
def test_a_subclass_of_a_built_in_term_answers_as_it_does(
    own, setting, league, tmp_path, monkeypatch
):
    def fit(kind):
        return br.RidgeRAPM(0.1, offense_defense=True, terms=[kind(setting, sd=2)]).fit(
            league, draws=0
        )

    br.save(fit(own), tmp_path / "fit.nc")
    monkeypatch.setattr(code_registry, "_LIVE", {})
    ours, built_in = br.load(tmp_path / "fit.nc", code=[own(setting, sd=2)]), fit(own.__base__)
    for ask in (
        br.value,
        lambda fit: br.predict(fit, league),
        lambda fit: br.lineups(fit, "Team 01"),
    ):
        assert_frame_equal(ask(ours), ask(built_in))
