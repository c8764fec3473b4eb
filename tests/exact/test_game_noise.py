"""The noise of a game's margin, against simulated leagues where it is known."""

from dataclasses import replace

import numpy as np
import pytest

import bayesrapm as br
from bayesrapm.exact import game_noise

WALK = br.RandomWalkRAPM(scales={"entry_sd": 2.3, "drift_sd": 0.8, "persistence": 0.9})


def typical_sd(fitted, ahead, model=WALK):
    return br.predict(model.fit(fitted, draws=0), ahead)["sd"].mean()


def with_shocks(stints, games):
    """Each stint of these games gives four more points to one side, the same all game."""
    rows = np.flatnonzero(np.isin(stints.game, games))
    points = stints.points.copy()
    points[rows, stints.game[rows] % 2] += 4
    return replace(stints, points=points)


def test_noise_follows_the_latest_games_and_not_those_before(monkeypatch):
    monkeypatch.setattr(game_noise, "RECENT_GAMES", 300)
    league = br.simulate(teams=10, games=80, roster=8, random_seed=5).stints
    fitted, ahead = league.split(test=0.05)
    count = len(fitted.games)
    calm = typical_sd(fitted, ahead)
    assert typical_sd(with_shocks(fitted, range(20)), ahead) == pytest.approx(calm, rel=0.1)
    assert typical_sd(with_shocks(fitted, range(count - 20, count)), ahead) > 1.5 * calm


def test_a_fit_with_few_games_a_player_is_not_flattered_by_its_own_misses():
    """Its misses in its own games are far below those in later ones, which its sds must match."""
    loose = replace(WALK, scales={**WALK.scales, "entry_sd": 30}, covariates=[])
    misses = []
    for seed in range(4):
        league = br.simulate(teams=40, games=60, roster=6, entry_sd=1, random_seed=seed).stints
        fitted, ahead = league.split(test=2 / 3)
        forecast = br.predict(loose.fit(fitted, draws=0), ahead)
        misses.append((np.bincount(ahead.game, ahead.margin) - forecast["mean"]) / forecast["sd"])
    assert np.mean(np.square(misses)) == pytest.approx(1, abs=0.08)
