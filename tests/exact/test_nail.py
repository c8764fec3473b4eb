from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import bayesrapm as br
from tests.textbook import (
    by_id,
    net_rows,
    ridge,
    with_margins,
    with_new_outcomes,
    with_shrinking_leads,
)


def test_a_first_season_is_ridge(season):
    train, test = season.split()
    nail, plain = (model.fit(train, draws=0) for model in (br.NailRAPM(), br.RidgeRAPM()))
    assert nail.attrs["penalty"] == plain.attrs["penalty"]
    assert_allclose(by_id(nail)[["mean", "sd"]], by_id(plain)[["mean", "sd"]], atol=1e-12)
    assert_allclose(br.predict(nail, test)["mean"], br.predict(plain, test)["mean"], atol=1e-12)


def test_a_first_season_of_offense_and_defense_takes_ridges_penalties():
    season = br.simulate(teams=16, random_seed=0).stints
    nail, plain = (
        m(offense_defense=True).fit(season, draws=0) for m in (br.NailRAPM, br.RidgeRAPM)
    )
    assert_allclose(nail.attrs["penalty"], plain.attrs["penalty"], rtol=1e-4)


def test_uniform_precision_is_prior_centred_ridge_to_the_last_bit_over_ten_seasons():
    stints = br.simulate(teams=4, games=12, seasons=10, roster=9, random_seed=2).stints
    replay = br.NailRAPM(0.1, precision="uniform").fit(stints, draws=0)
    for number, label in enumerate(stints.seasons):
        table, season = by_id(replay, season=label), stints.select(season=label)
        alone = br.RidgeRAPM(0.1, prior_mean=table["prior_mean"]).fit(season, draws=0)
        assert_array_equal(replay[f"exact/{number}"].location, alone["exact/0"].location)
        assert_allclose(
            br.predict(replay, season)["mean"], br.predict(alone, season)["mean"], atol=1e-12
        )
    assert table["prior_mean"].std() > 0.1


def test_a_replay_equals_the_textbook_recursion(seasons):
    stints = seasons.select(season=["2000-01", "2001-02", "2003-04"])
    idata = br.NailRAPM(0.05, process_variance=0.7, player_covariates=()).fit(stints, draws=0)
    state = pd.DataFrame(np.nan, stints.player_ids, ["mean", "variance", "year"])
    for label in stints.seasons:
        season, year = stints.select(season=label), int(label[:4])
        last = state.loc[season.player_ids]
        variance = (last["variance"] + 0.7 * (year - last["year"])).fillna(9).to_numpy()
        relative, mean = np.median(variance) / variance, last["mean"].fillna(0).to_numpy()
        dense = ridge(season, 0.05, relative, mean)
        columns = [
            "prior_mean",
            "prior_variance",
            "relative_precision",
            "mean",
            "posterior_variance",
        ]
        expected = [mean, variance, relative, dense.mean[1:], dense.sd[1:] ** 2]
        assert_allclose(by_id(idata, season=label)[columns].T, expected, atol=1e-9)
        state.loc[season.player_ids] = np.column_stack([*expected[3:], np.full(len(mean), year)])
    ahead = br.projection(idata, stints.player_ids).sort_index()
    assert_allclose(ahead["mean"], state["mean"], atol=1e-9)
    assert_allclose(ahead["sd"] ** 2, state["variance"] + 0.7 * (2004 - state["year"]), atol=1e-9)


def test_one_player_matches_the_analytic_posterior():
    """Player 1 meets player 2, who is pinned at zero, with no home side."""
    points = np.array([3.0, 1, 4, 1, 5, 9])
    frame = pd.DataFrame(
        {"game_id": 1, "home_1": 1, "away_1": 2, "home_points": points, "away_points": 2}
    )
    stints = br.Stints.from_frame(
        frame.assign(home_possessions=10, away_possessions=10, has_home=False)
    )
    variances = {1: 4.0, 2: 4e-12}
    table = br.ratings(
        br.NailRAPM(0.5, prior_mean={1: 3.0}, prior_variance=variances).fit(stints, draws=0)
    )
    target, strength = 10 * (points - 2), 6 * 0.5 * (2.0 / 4.0)
    mean = (target.sum() + strength * 3) / (6 + strength)
    squares = ((target - mean) ** 2).sum() + strength * (mean - 3) ** 2
    assert_allclose(
        table.loc[1, ["mean", "sd"]].astype(float), [mean, np.sqrt(squares / 4 / (6 + strength))]
    )


def test_variance_grows_between_seasons_and_sets_a_precision_with_median_one(seasons):
    idata = br.NailRAPM().fit(seasons, draws=0)
    for earlier, later in zip(seasons.seasons, seasons.seasons[1:], strict=False):
        before, table = by_id(idata, season=earlier), by_id(idata, season=later)
        assert (table["prior_variance"] - before["posterior_variance"]).dropna().min() > 0
        assert table.sort_values("prior_variance")["relative_precision"].is_monotonic_decreasing
        assert table["relative_precision"].median() == pytest.approx(1, abs=1e-3)


def test_the_diagonal_variance_ignores_teammates(season):
    table = by_id(br.NailRAPM(0.05, variance="diagonal").fit(season, draws=0))
    dense, (lineups, _, weight) = ridge(season, 0.05), net_rows(season)
    diagonal = weight @ lineups**2 / weight.mean() + len(weight) * 0.05
    assert_allclose(table["posterior_variance"], dense.squares / (dense.df - 2) / diagonal)
    assert (table["posterior_variance"] < table["sd"] ** 2).all()


def test_the_projection_is_the_next_seasons_prior(seasons):
    table = by_id(br.NailRAPM().fit(seasons, draws=0))
    before = br.NailRAPM().fit(seasons.select(season=seasons.seasons[:-1]), draws=0)
    ahead = br.projection(before, table.index).sort_index()
    assert_allclose(
        [ahead["mean"], ahead["sd"] ** 2], table[["prior_mean", "prior_variance"]].T, atol=1e-9
    )


def test_a_seasons_outcomes_reach_neither_its_prior_nor_its_settings(seasons):
    changed = with_new_outcomes(seasons, lambda frame: frame.season >= "2002-03")
    ours, theirs = (br.NailRAPM().fit(stints, draws=0) for stints in (seasons, changed))
    priors = [
        by_id(idata, season="2002-03").filter(regex="prior|relative") for idata in (ours, theirs)
    ]
    pd.testing.assert_frame_equal(*priors, check_exact=True)
    for name in ("process_variance", "persistence", "penalty"):
        assert_array_equal(ours["replay"][name][:3], theirs["replay"][name][:3])
    assert not np.allclose(by_id(ours)["prior_mean"], by_id(theirs)["prior_mean"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "covariates", [(), ["running_lead", "back_to_back"]], ids=["plain", "lead"]
)
def test_each_season_takes_the_candidate_whose_forecasts_have_been_best(covariates):
    league = br.simulate(teams=8, games=40, seasons=4, entry_sd=4, persistence=0.4, random_seed=3)
    margin = with_shrinking_leads(league.stints, league.stints.margin)
    stints = with_margins(league.stints, margin)
    settings = {"penalty": 0.1, "process_variance": 1, "covariates": covariates}
    errors = {}
    for persistence in (0.8, 0.7, 0.9):
        model, errors[persistence] = br.NailRAPM(persistence=persistence, **settings), 0
        for number in (1, 2):
            idata = model.fit(stints.select(season=stints.seasons[:number]), draws=0)
            test = stints.select(season=stints.seasons[number])
            neutral = replace(test, games=test.games.assign(neutral=True))
            missed = np.bincount(test.game, test.margin) - br.predict(idata, neutral)["mean"]
            errors[persistence] += len(missed) * missed.var(ddof=0)
    replay = br.NailRAPM(**settings).fit(stints, draws=0)["replay"]
    assert_allclose(replay["forecast_error"], list(errors.values()))
    assert replay["persistence"][-1] == min(errors, key=errors.get) == 0.7


@pytest.mark.slow
def test_the_forward_model_learns_aging_from_stints():
    league = br.simulate(seasons=10, random_seed=4)
    curve = br.aging_curve(
        br.NailRAPM(0.05, process_variance=1, persistence=1).fit(league.stints, draws=0)
    )
    assert_allclose(curve.loc[22:33, "mean"], league.aging.loc[22:33], atol=0.3)


@pytest.mark.parametrize(
    "model",
    [br.NailRAPM(), br.NailRAPM(0.05, offense_defense=True, covariates=["running_lead"])],
    ids=repr,
)
def test_updating_a_saved_result_equals_the_full_replay(model, seasons, tmp_path):
    br.save(model.fit(seasons.select(season=seasons.seasons[:2])), tmp_path / "fit.nc")
    updated = model.update(
        br.load(tmp_path / "fit.nc"), seasons.select(season=seasons.seasons[2:]), random_seed=1
    )
    whole = model.fit(seasons, random_seed=1)
    for group in ("posterior", "replay"):
        xr.testing.assert_allclose(updated[group].dataset, whole[group].dataset, atol=1e-9)
    pd.testing.assert_frame_equal(br.projection(updated), br.projection(whole))
    assert updated.attrs["stints_digest"] == whole.attrs["stints_digest"]


def test_an_update_replays_from_a_missing_season_and_refuses_other_settings(seasons):
    idata = br.NailRAPM().fit(seasons.select(season=["2000-01", "2002-03"]), draws=0)
    updated = br.NailRAPM().update(idata, seasons.select(season="2001-02"))
    whole = br.NailRAPM().fit(seasons.select(season=seasons.seasons[:3]), draws=0)
    pd.testing.assert_frame_equal(br.ratings(updated), br.ratings(whole))
    with pytest.raises(br.InputError, match="fitted with penalty=None"):
        br.NailRAPM(0.1).update(idata, seasons.select(season="2003-04"))


def test_seasons_out_of_order_are_sorted(seasons):
    shuffled = br.concat([seasons.select(season=label) for label in seasons.seasons[::-1]])
    pd.testing.assert_frame_equal(
        *(br.ratings(br.NailRAPM(0.05).fit(s, draws=0)) for s in (seasons, shuffled))
    )


@pytest.mark.parametrize("facet", [0, 1])
def test_one_penalty_can_be_fixed_while_the_other_is_chosen(seasons, facet):
    key = ["penalty[offense]", "penalty[defense]"][facet]
    model = br.NailRAPM(offense_defense=True, scales={key: 0.3})
    penalty = model.fit(seasons, draws=0)["replay"]["penalty"].to_numpy()
    assert (penalty[:, facet] == 0.3).all()
    assert (penalty[:, 1 - facet] > 0.01).all()
