"""Targets other than points, against dense formulas on the tallies."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.planted import SIDES, detailed
from tests.textbook import Solution, by_id, net_rows, on_floor

# The count and the chances of the side `us`, with the sign that makes higher better.
FORMULAS = {
    "shooting": lambda us, them: (us("fg2m") + 1.5 * us("fg3m"), us("fg2a") + us("fg3a")),
    "turnovers": lambda us, them: (-us("tov"), us("possessions")),
    "rebounding": lambda us, them: (us("oreb"), us("oreb") + them("dreb")),
    "free_throws": lambda us, them: (us("ftm"), us("possessions")),
    "threes": lambda us, them: (us("fg3a"), us("fg2a") + us("fg3a")),
}
OWN = {"threes": br.Target("fg3a", per=["fg2a", "fg3a"])}


@pytest.fixture(scope="module")
def real(nba_season):
    return nba_season.take_games(np.arange(len(nba_season.games)) < 100)


@pytest.fixture(scope="module")
def league():
    return br.simulate(teams=6, games=60, seasons=2, roster=9, entry_sd=5, random_seed=4)


def tallies(stints, target):
    """Counts and chances, each by (side, stint)."""
    frame = stints.frame
    home, away = (lambda name, side=s: frame[f"{side}_{name}"].to_numpy(float) for s in SIDES)
    return np.swapaxes([FORMULAS[target](home, away), FORMULAS[target](away, home)], 0, 1)


@pytest.mark.parametrize("target", FORMULAS)
def test_each_sides_count_per_100_chances_is_a_ridge_regression(real, target):
    counts, chances = tallies(real, target)
    home, away = (on_floor(real.frame, real.player_ids, side) for side in SIDES)
    level, half = np.ones(len(real)), real.at_home[real.game] / 2
    rows = np.vstack([np.c_[level, half, home, -away], np.c_[level, -half, away, -home]])
    had = chances.ravel() > 0
    weight, players = chances.ravel()[had], len(real.player_ids)
    prior = np.diag(np.r_[0, 0, np.full(2 * players, 0.1 * weight.sum() / 2)])
    dense = Solution.of(rows[had], 100 * counts.ravel()[had] / weight, weight, prior, flat=2)
    model = br.RidgeRAPM(0.1, offense_defense=True, target=OWN.get(target, target))
    table = by_id(model.fit(real, draws=0))
    assert_allclose(table[["offense", "defense"]].T.values.ravel(), dense.mean[2:], atol=1e-8)
    assert_allclose(table[["offense_sd", "defense_sd"]].T.values.ravel(), dense.sd[2:], atol=1e-8)


def test_a_net_rating_earns_nothing_for_having_more_chances(real):
    counts, chances = tallies(real, "rebounding")
    surplus, weight = counts - counts.sum() / chances.sum() * chances, chances.mean(0)
    rows, had = np.c_[real.at_home[real.game], net_rows(real)[0]], weight > 0
    prior = np.diag(np.r_[0, np.full(len(real.player_ids), 0.1 * weight.sum())])
    target = 100 * (surplus[0] - surplus[1])[had] / weight[had]
    dense = Solution.of(rows[had], target, weight[had], prior)
    idata = br.RidgeRAPM(0.1, target="rebounding").fit(real, draws=0)
    assert_allclose(by_id(idata)[["mean", "sd"]].T, [dense.mean[1:], dense.sd[1:]], atol=1e-8)
    expected = rows @ dense.mean * real.weight * weight.sum() / real.weight.sum() / 100
    assert_allclose(br.predict(idata, real)["mean"], np.bincount(real.game, expected), atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("model", [br.RidgeRAPM, br.NailRAPM, br.RandomWalkRAPM])
@pytest.mark.parametrize("target", ["rebounding", "turnovers"])
def test_higher_is_better_on_both_sides(league, model, target):
    table = br.ratings(model(offense_defense=True, target=target).fit(detailed(league), draws=0))
    truth = league.truth.groupby("player_id").last()
    assert min(table[side].corr(truth[side]) for side in ("offense", "defense")) > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("model", [br.RidgeRAPM, br.NailRAPM, br.RandomWalkRAPM])
def test_default_priors_follow_the_targets_units(league, model):
    stints, settings = detailed(league), {"terms": [br.Effect("team")], "covariates": ()}
    targets = br.Target("tov"), br.Target({"tov": 10})
    fits = [model(target=target, **settings).fit(stints, draws=0) for target in targets]
    for question in (by_id, lambda idata: br.effects(idata, "team")):
        small, large = (question(fit)[["mean", "sd"]] for fit in fits)
        assert_allclose(10 * small, large, atol=1e-3)


def test_luck_adjustment_takes_out_half_of_a_hot_night_at_the_line(league):
    stints = detailed(league)
    frame, hot = stints.frame, (stints.game == len(stints.games) - 1)
    more = hot * (frame.home_fta - frame.home_ftm)
    lucky = frame.assign(home_ftm=frame.home_ftm + more, home_points=frame.home_points + more)
    moved = {}
    for target in ("points", "luck_adjusted"):
        model = br.RidgeRAPM(0.1, target=target)
        before, after = (by_id(model.fit(br.Stints.from_frame(f), draws=0)) for f in (frame, lucky))
        moved[target] = (after["mean"] - before["mean"]).abs().max()
    assert moved["luck_adjusted"] == pytest.approx(moved["points"] / 2, rel=0.01)


def test_a_missing_tally_is_named(season):
    with pytest.raises(br.InputError, match="needs the columns home_oreb and away_oreb"):
        br.RidgeRAPM(target="rebounding").fit(season)
