"""Season totals inform the season after, and never their own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import by_id

NAIL = {"process_variance": 1, "persistence": 0.9}
WALK = {"entry_sd": 2.3, "drift_sd": 0.5, "persistence": 0.9}


@pytest.fixture(scope="module")
def scouted():
    """A league whose box scores hold a noisy view of each true rating."""
    league = br.simulate(teams=10, games=40, seasons=3, drift_sd=0.3, random_seed=8)
    rows = []
    for label, truth in league.truth.groupby("season"):
        fit = br.RidgeRAPM(1).fit(league.stints.select(season=label), draws=0)
        played = truth["player_id"].map(br.ratings(fit)["possessions"])
        rate = 30 + truth["rating"] + np.random.default_rng(1).normal(0, 1, len(truth))
        rows.append(
            truth[["season", "player_id"]].assign(hustle=rate * played / 100, possessions=played)
        )
    return league, pd.concat(rows)


def fitted(model, league, totals, **settings):
    stints = league.stints.select(season="2002-03") if model is br.RidgeRAPM else league.stints
    return model(box_scores=totals, **settings).fit(stints, draws=0)


@pytest.mark.parametrize("model", [br.RidgeRAPM, br.NailRAPM, br.RandomWalkRAPM])
def test_informative_box_scores_bring_ratings_nearer_the_truth(scouted, model):
    league, totals = scouted
    errors = [
        (br.ratings(fitted(model, league, t))["mean"] - league.ratings).std()
        for t in (totals, None)
    ]
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.parametrize(
    ("model", "settings"), [(br.RidgeRAPM, {}), (br.NailRAPM, NAIL), (br.RandomWalkRAPM, WALK)]
)
def test_a_seasons_totals_do_not_reach_its_ratings(scouted, model, settings):
    league, totals = scouted
    altered = totals.assign(hustle=totals["hustle"].mask(totals["season"] == "2002-03", 1))
    tables = [
        by_id(fitted(model, league, each, **settings))[["mean", "sd"]] for each in (totals, altered)
    ]
    assert_allclose(*tables, atol=1e-10)


def test_a_first_seasons_totals_do_not_reach_its_ratings_either(scouted):
    league, totals = scouted
    first = league.stints.select(season="2000-01")
    tables = [
        by_id(br.RandomWalkRAPM(box_scores=t, **WALK).fit(first, draws=0))["mean"]
        for t in (totals, None)
    ]
    assert_allclose(*tables, atol=1e-10)


def test_ridge_refuses_totals_of_no_earlier_season(scouted):
    league, totals = scouted
    with pytest.raises(br.InputError, match="no season before 2000-01.*would leak"):
        br.RidgeRAPM(box_scores=totals).fit(league.stints)


def test_totals_of_half_the_games_give_the_same_rates(scouted):
    league, totals = scouted
    whole = totals.drop(columns="possessions")
    half = whole.assign(hustle=whole["hustle"] / np.where(whole["season"] == "2001-02", 2, 1))
    tables = [
        by_id(fitted(br.RandomWalkRAPM, league, each, **WALK))["mean"] for each in (whole, half)
    ]
    assert_allclose(*tables, atol=1e-9)


def test_totals_of_games_beyond_the_stints_are_refused(season):
    points = season.points.sum() / len(season.player_ids)
    totals = pd.DataFrame({"season": "2000-01", "player_id": season.player_ids, "pts": points})
    with pytest.raises(br.InputError, match="would leak other games"):
        br.NailRAPM(box_scores=totals).fit(season.split()[0])


def test_a_refit_leaves_out_the_target_seasons_totals(scouted):
    league, totals = scouted
    model = br.NailRAPM(box_scores=totals.assign(pts=totals["possessions"] / 5), **NAIL)
    scores = br.backtest({"a": model}, league.stints, seasons="2002-03", refit=30)
    assert scores.leaderboard.index[0] == "a"
