"""Predicted margins and their spread, in leagues whose noise and effects are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.forecasting.scripted import TEAMS, fit, script


def test_a_games_noise_is_that_of_the_latest_games():
    """An old season of 400 games was three times as noisy."""
    table = script([80] * 4, teams=10, noise=6)
    old = table["season"] == "2000-01"
    table.loc[old, ["home_points", "away_points"]] = 3 * table.filter(like="_points")[old] - 56
    idata = fit(table)
    assert_allclose(br.predict(idata, br.Stints.from_frame(table[-40:]))["sd"], 6, rtol=0.07)


def test_a_stints_spread_includes_what_only_its_outcome_explains():
    table = script([20])
    margin = table["home_points"] - table["away_points"]
    stints = br.Stints.from_frame(table.assign(won=np.sign(margin)))
    model = br.RidgeRAPM(1.0, covariates=[br.Covariate("won", outcome=True)])
    predicted = br.predict(model.fit(stints, draws=0), stints, by="stint")
    assert_allclose(predicted["sd"], 4 * margin.std(), rtol=0.05)


def test_another_targets_games_add_up_its_stints_over_their_chances():
    """Each side has ten chances in a stint of 25 possessions."""
    table, rng = script([20]), np.random.default_rng(0)
    for side in ("home", "away"):
        table[f"{side}_fg3a"] = 10
        table[f"{side}_fg3m"] = rng.binomial(10, 0.2 + 0.2 * (table[f"{side}_team"] == "A"))
    stints = br.Stints.from_frame(table)
    idata = br.RidgeRAPM(0.1, target=br.Target("fg3m", per="fg3a")).fit(stints, draws=0)
    by_stint = br.predict(idata, stints, by="stint")
    games = by_stint["mean"].groupby(stints.game).sum() * 10 / 100
    assert_allclose(br.predict(idata, stints)["mean"], games)
    misses = 10 * (table["home_fg3m"] - table["away_fg3m"]) - by_stint["mean"]
    assert_allclose(by_stint["sd"], misses.std(), rtol=0.1)


def test_a_team_effect_is_found_under_another_spelling():
    table = script([10], rating=lambda player, _: 10 * (player == 100))
    idata = fit(table, br.RidgeRAPM(10.0, terms=[br.Effect("team", sd=5)]))
    lower = table.assign(**{team: table[team].str.lower() for team in TEAMS})
    assert_allclose(*(br.predict(idata, br.Stints.from_frame(each)) for each in (table, lower)))


def test_a_newcomers_biography_may_come_with_the_stints_to_predict(seasons):
    earlier, later = (seasons.select(season=label) for label in seasons.seasons[:2])
    model = br.RidgeRAPM(0.3, player_covariates=["draft_pick"])
    veterans = seasons.players.loc[earlier.player_ids].reset_index()
    unaware = br.Stints.from_frame(earlier.frame, players=veterans)
    assert_allclose(*(br.predict(model.fit(each, draws=0), later) for each in (earlier, unaware)))


def test_early_in_a_season_nail_joins_a_covariates_effect_with_last_seasons():
    table = script([20, 2]).assign(late=lambda rows: 1.0 * (rows["period"] > 2))
    idata = fit(table, br.NailRAPM(0.5, process_variance=1, persistence=1, covariates=["late"]))
    both = [br.effects(idata, "covariate_effect", season=s) for s in ("2000-01", "2001-02")]
    joined = sum(e["mean"] / e["sd"] ** 2 for e in both) / sum(e["sd"] ** -2 for e in both)
    predicted = br.predict(idata, br.Stints.from_frame(table[-4:]), by="stint")["mean"]
    assert predicted[3] - predicted[0] == pytest.approx(joined.item())
