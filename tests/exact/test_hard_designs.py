from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import by_id, edited, net_rows, ridge

SLOTS = {side: [f"{side}_{slot}" for slot in range(1, 6)] for side in ("home", "away")}
# The running lead and recent roles depend on the order of a game's rows, so they are left out.
MODELS = [
    br.RidgeRAPM(),
    br.RidgeRAPM(0.05, offense_defense=True, covariates=["possession_imbalance"]),
    br.NailRAPM(0.05, process_variance=1, persistence=0.9),
    br.RandomWalkRAPM(
        penalty=0.05,
        drift_sd=1,
        persistence=0.9,
        covariates=["back_to_back"],
        player_covariates=["age", "playing_time"],
    ),
]
seeded = settings(max_examples=8, deadline=None, derandomize=True, database=None)
leagues = st.integers(0, 10_000).map(
    lambda seed: br.simulate(teams=4, games=14, seasons=2, roster=8, random_seed=seed).stints
)


def summary(model, stints):
    return by_id(model.fit(stints, draws=0))[["mean", "sd"]]


@seeded
@given(leagues, st.sampled_from(MODELS))
def test_the_order_of_rows_in_a_game_and_of_players_in_a_lineup_does_not_matter(stints, model):
    def shuffle(frame):
        for slots in SLOTS.values():
            frame[slots] = np.random.default_rng(0).permuted(frame[slots], axis=1)
        return frame.iloc[np.lexsort([np.random.default_rng(1).random(len(frame)), stints.game])]

    assert_allclose(summary(model, edited(stints, shuffle)), summary(model, stints), atol=1e-8)


@pytest.mark.slow
@seeded
@given(leagues, st.sampled_from(MODELS))
def test_renaming_players_does_not_matter(stints, model):
    names = {player: f"p{player * 7919 % 1009}" for player in stints.players.index}
    frame = stints.frame.assign(
        **{c: stints.frame[c].map(names) for c in SLOTS["home"] + SLOTS["away"]}
    )
    renamed, expected = (
        br.Stints.from_frame(frame, players=stints.players.rename(names)),
        summary(model, stints),
    )
    assert_allclose(summary(model, renamed).loc[expected.index.map(names)], expected, atol=1e-8)


@pytest.mark.slow
@seeded
@given(leagues, st.sampled_from(MODELS))
def test_swapping_home_and_away_only_negates_the_margins(stints, model):
    swap = {"home": "away", "away": "home"}
    swapped = edited(
        stints, lambda frame: frame.rename(columns=lambda c: swap.get(c[:4], c[:4]) + c[4:])
    )
    assert_allclose(summary(model, swapped), summary(model, stints), atol=1e-8)
    forecasts = [br.predict(model.fit(each, draws=0), each)["mean"] for each in (stints, swapped)]
    assert_allclose(forecasts[0], -forecasts[1], atol=1e-8)


@seeded
@given(leagues, st.floats(0.01, 100), st.sampled_from(["ridge", "sides", "nail", "walk"]))
def test_scaling_the_points_scales_the_ratings(stints, factor, kind):
    def model(unit):
        return {
            "ridge": br.RidgeRAPM(),
            "sides": br.RidgeRAPM(0.05, offense_defense=True),
            "nail": br.NailRAPM(0.05, process_variance=unit**2, newcomer_variance=9 * unit**2),
            # Recent play is left out, since its prior and its idea of a close game are in points.
            "walk": br.RandomWalkRAPM(
                entry_sd=2 * unit,
                drift_sd=unit,
                persistence=0.9,
                home_drift_sd=unit,
                player_covariates=["age", "draft", "playing_time"],
            ),
        }[kind]

    scaled = replace(stints, points=stints.points * factor, lead=stints.lead * factor)
    assert_allclose(summary(model(factor), scaled) / factor, summary(model(1), stints), atol=1e-7)


def test_two_players_never_apart_share_their_credit(season):
    def twins(frame):
        for side in SLOTS:
            frame[f"{side}_6"] = frame[f"{side}_1"] + 10_000
            frame[f"{side}_7"] = frame[f"{side}_1"] + 20_000
        return frame

    stints = edited(season, twins)
    idata, player = br.RidgeRAPM(0.05).fit(stints, draws=0), season.player_ids[0]
    difference = br.contrast(idata, player + 10_000, player + 20_000)
    assert difference["mean"] == pytest.approx(0, abs=1e-10)
    assert difference["sd"] == pytest.approx(np.sqrt(2) * idata.attrs["prior_sd"])


def test_leagues_that_never_meet_keep_their_own_levels(season):
    other = season.frame.assign(
        game_id=lambda f: "b" + f.game_id, home_points=lambda f: f.home_points + 1
    )
    other[SLOTS["home"] + SLOTS["away"]] += 10_000
    stints = br.Stints.from_frame(pd.concat([season.frame, other]))
    table = summary(br.RidgeRAPM(0.05), stints)
    assert_allclose(table["mean"], ridge(stints, 0.05).mean[1:], atol=1e-9)
    assert_allclose(table["mean"].groupby(table.index > 10_000).sum(), 0, atol=1e-8)


def test_a_player_with_one_possession_keeps_the_prior(season):
    cameo = season.frame.iloc[[-1]].assign(
        home_1=9999, home_possessions=1, away_possessions=1, home_points=3
    )
    idata = br.RidgeRAPM(0.3).fit(br.Stints.from_frame(pd.concat([season.frame, cameo])), draws=0)
    row = br.ratings(idata).loc[9999]
    assert abs(row["mean"]) < 0.15
    assert row["sd"] == pytest.approx(idata.attrs["prior_sd"], rel=1e-3)


def test_a_single_game_fits(season):
    game = season.select(games=season.games.index[0])
    dense = ridge(game, 2)
    assert_allclose(summary(br.RidgeRAPM(2), game).T, [dense.mean[1:], dense.sd[1:]], atol=1e-9)
    for model in (br.NailRAPM(), br.RandomWalkRAPM(), br.RandomWalkRAPM(offense_defense=True)):
        idata = model.fit(game, draws=10)
        assert br.ratings(idata)["sd"].between(1, 10).all()  # about the prior, and finite
        assert br.predict(idata, season)["sd"].between(5, 100).all()


def test_extreme_penalties_reach_their_limits(season):
    lineups, target, weight = net_rows(season)
    rows = np.sqrt(weight)[:, None] * np.column_stack([np.ones(len(target)), lineups])
    least_squares = np.linalg.lstsq(rows, np.sqrt(weight) * target)[0][1:]
    assert_allclose(summary(br.RidgeRAPM(1e-8), season)["mean"], least_squares, atol=1e-3)
    with pytest.warns(br.DataWarning, match="shrinks every rating to nothing"):
        idata = br.RidgeRAPM(1e6).fit(season, draws=0)
    assert br.ratings(idata)["mean"].abs().max() < 1e-4
    assert_allclose(br.ratings(idata)["sd"], idata.attrs["prior_sd"], rtol=1e-5)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_every_margin_zero_is_a_clear_error(season, model):
    with pytest.raises(br.InputError, match="Every margin is zero"):
        model.fit(edited(season, lambda frame: frame.assign(home_points=0, away_points=0)))
