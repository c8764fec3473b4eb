"""Priors hold the effects that a little data barely sees, and give way to evidence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import Solution, by_id, net_rows, possession_noise, with_margins

OVER_TIME = [br.RandomWalkRAPM, br.NailRAPM]
SCALES = {"entry_sd": 2.5, "drift_sd": 1, "persistence": 0.9}


def unit(stints):
    """The league's noise over the usual, in a model with no stint covariates."""
    _, target, weight = net_rows(stints)
    return possession_noise(np.ones((len(target), 1)), target, weight) / 170


def with_births(stints, births):
    return replace(stints, players=stints.players.assign(birth_date=births))


@pytest.mark.parametrize("college", [False, True])
@pytest.mark.parametrize("model", OVER_TIME)
def test_one_season_gives_the_usual_aging_in_a_league_of_any_ages(model, college, season):
    if college:
        born = season.players["birth_date"]
        season = with_births(season, pd.Timestamp("1982-06-01") - (born.max() - born) / 4)
    ages = np.array([19, 22, 27, 37])
    curve = br.aging_curve(model(covariates=()).fit(season, draws=0), ages)
    assert_allclose(curve["mean"], unit(season) * -0.08 * (ages - 27), atol=1e-9)


@pytest.mark.parametrize("model", OVER_TIME)
def test_offense_and_defense_add_up_to_the_usual_aging(model, season):
    # With spare possessions allowed for, the two observations have nearly the same noise.
    models = (model(offense_defense=s, covariates=["possession_imbalance"]) for s in (False, True))
    net, sides = (br.aging_curve(each.fit(season, draws=0)) for each in models)
    assert_allclose(sides[["mean", "sd"]], net[["mean", "sd"]], rtol=0.05, atol=1e-9)


def test_with_no_age_known_nobody_is_expected_to_improve(season):
    unknown = with_births(season, season.players["birth_date"].where(lambda born: born.isna()))
    table = br.effects(br.RandomWalkRAPM().fit(unknown, draws=0), "player_effect")
    assert table.loc["drift constant", "mean"] == pytest.approx(0, abs=1e-9)


def test_a_column_named_age_has_no_direction(season):
    players = season.players.drop(columns="birth_date").assign(age=season.players.index % 7)
    model = br.RandomWalkRAPM(player_covariates=["age"])
    table = br.effects(model.fit(replace(season, players=players), draws=0), "player_effect")
    assert_allclose(table.loc[["entry age", "drift age"], "mean"], 0, atol=1e-9)


def test_another_count_may_go_either_way_by_as_much_in_its_own_units(season):
    home, away = season.points.T / 10
    model = br.RandomWalkRAPM(target=br.Target("tenths"), covariates=(), **SCALES)
    idata = model.fit(season.assign(home_tenths=home, away_tenths=away), draws=0)
    table = br.effects(idata, "player_effect").filter(regex="entry|drift", axis=0)
    assert_allclose(table["mean"], 0, atol=1e-9)
    expected = unit(season) / 10 * np.hypot(0.7, 1)
    assert table.loc["entry constant", "sd"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("model", OVER_TIME)
def test_a_prior_of_ones_own_replaces_the_usual_one(model, season):
    priors = {"player_effect": br.Prior("Normal", mu=0, sigma=1)}
    assert_allclose(br.aging_curve(model(priors=priors).fit(season, draws=0))["mean"], 0, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [br.RandomWalkRAPM(persistence=1), br.NailRAPM(0.05, process_variance=1, persistence=1)],
    ids=["walk", "nail"],
)
def test_evidence_overrules_it_where_the_old_improve_and_the_young_decline(model):
    stints = br.simulate(seasons=10, aging=False, draft=False, random_seed=5).stints
    born = stints.players.loc[stints.player_ids, "birth_date"].dt.year.to_numpy()
    age = stints.games["year"].to_numpy()[stints.game, None, None] + 0.25 - born[stints.lineups]
    edge = (0.05 * (age - 27.5) ** 2).sum(2) @ [1, -1]  # a year adds 0.1 (age − 27)
    stints = with_margins(stints, stints.margin + edge * stints.weight / 100)
    curve = br.aging_curve(model.fit(stints, draws=0, progressbar=False), [22, 32])["mean"]
    assert (curve[32] - curve[22]) / 10 == pytest.approx(0.1, abs=0.05)


def test_rest_equals_the_dense_solve_unless_the_column_is_ones_own(season):
    lineups, target, weight = net_rows(season)
    tired = season.games[["home_back_to_back", "away_back_to_back"]].to_numpy(float) @ [1, -1]
    context = np.column_stack([np.ones(len(target)), tired[season.game]])
    usual = -2 * possession_noise(context, target, weight) / 170, (170 / 1.5) ** 2
    weak = 0, np.mean(weight * context[:, 1] ** 2)
    own = season.assign(back_to_back=context[:, 1])
    for stints, (mean, precision) in ((season, usual), (own, weak)):
        prior = np.r_[0, precision, np.full(lineups.shape[1], 0.1 * weight.sum())]
        centre = np.r_[0, mean, np.zeros(lineups.shape[1])]
        rows = np.hstack([context, lineups])
        dense = Solution.of(rows, target, weight, np.diag(prior), centre=centre)
        idata = br.RidgeRAPM(0.1, covariates=["back_to_back"]).fit(stints, draws=0)
        found = br.effects(idata, "covariate_effect").iloc[0]
        assert_allclose(found[["mean", "sd"]], [dense.mean[1], dense.sd[1]])


def test_the_walks_home_advantage_has_the_stated_prior_even_once_saved(season, tmp_path):
    stated = br.Prior("Normal", mu=3 * unit(season), sigma=2 * unit(season))
    default, explicit = (
        br.RandomWalkRAPM(covariates=(), priors=priors, **SCALES).fit(season, draws=0)
        for priors in ({}, {"home_advantage": stated})
    )
    br.save(default, tmp_path / "fit.nc")
    loaded, day = br.load(tmp_path / "fit.nc"), season.games["date"].iloc[6]
    for ask in (
        lambda idata: br.effects(idata, "home_advantage")[["mean", "sd"]],
        lambda idata: by_id(idata, date=day)[["mean", "sd"]],
        lambda idata: br.loo(idata).elpd_i,
    ):
        assert_allclose(ask(loaded), ask(explicit), atol=1e-8)


@pytest.mark.parametrize("model", OVER_TIME)
def test_any_two_real_seasons_find_that_the_young_improve_and_the_old_decline(model, nba):
    for pair in zip(nba.seasons, nba.seasons[1:], strict=False):
        idata = model().fit(nba.select(season=list(pair)), draws=0, progressbar=False)
        young, old = br.aging_curve(idata, [20, 37])["mean"]
        assert 0.2 < young < 1.4, pair
        assert -1.3 < old < -0.2, pair


def test_a_real_leagues_first_days_give_a_plausible_context(nba):
    for label in nba.seasons:
        season = nba.select(season=label)
        idata = br.RandomWalkRAPM().fit(
            season.select(end=season.games["date"].unique()[2]), draws=0
        )
        effects = br.effects(idata, "covariate_effect")["mean"]
        assert 0 < br.effects(idata, "home_advantage")["mean"].item() < 6, label
        assert -1 < effects["running_lead"] < 0, label
        assert -4 < effects.get("back_to_back", -2) < 0, label
