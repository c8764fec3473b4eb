"""Neutral sites, weights, filters and tables without games, from the stints to the forecast."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import Solution, by_id, edited, net_rows, possession_noise

PRESETS = [
    br.RidgeRAPM(0.1),
    br.NailRAPM(0.1, process_variance=1, persistence=0.9),
    br.RandomWalkRAPM(
        entry_sd=2.5, drift_sd=1, persistence=0.9, covariates=(), player_covariates=()
    ),
]


def with_neutral(stints, chosen):
    return edited(
        stints, lambda frame: frame.assign(neutral=frame.game_id.isin(stints.games.index[chosen]))
    )


def dense(stints, penalty, home=1.0, extra=None, counts=1.0):
    lineups, target, weight = net_rows(stints)
    extra = np.empty((len(target), 0)) if extra is None else extra[:, None]
    counts = np.broadcast_to(counts, len(target))
    players = np.full(lineups.shape[1], penalty * weight @ counts)
    prior = np.r_[0, (weight * counts) @ extra**2 / counts.sum(), players]
    rows = np.column_stack([home * np.ones(len(target)), extra, lineups])
    return rows, Solution.of(rows, target, weight, np.diag(prior), counts=counts)


def test_a_neutral_site_has_no_home_advantage_in_the_fit_or_the_forecast(season):
    stints = with_neutral(season, slice(None, None, 3))
    rows, solution = dense(stints, 0.1, home=stints.game % 3 > 0)
    idata = br.RidgeRAPM(0.1).fit(stints, draws=0)
    assert_allclose(by_id(idata)["mean"], solution.mean[1:], atol=1e-9)
    assert_allclose(br.predict(idata, stints, by="stint")["mean"], rows @ solution.mean, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [br.RidgeRAPM(covariates=["running_lead"]), br.NailRAPM(), br.RandomWalkRAPM()],
    ids=repr,
)
def test_which_team_is_listed_first_at_a_neutral_site_does_not_matter(seasons, model):
    stints, swap = with_neutral(seasons, slice(None, None, 4)), {"home": "away", "away": "home"}

    def swapped(frame):
        other = frame.rename(columns=lambda c: swap.get(c[:4], c[:4]) + c[4:])
        return frame.mask(frame.neutral, other[frame.columns], axis=0)

    fits = [model.fit(each, draws=0) for each in (stints, edited(stints, swapped))]
    assert_allclose(*(by_id(fit)["mean"] for fit in fits), atol=1e-7)


@pytest.mark.parametrize("model", PRESETS[1:], ids=repr)
@pytest.mark.parametrize("bubble", ["2000-01", "2003-04"])
def test_a_whole_season_at_neutral_sites_fits(seasons, model, bubble):
    stints = with_neutral(seasons, (seasons.games["season"] == bubble).to_numpy())
    assert br.predict(model.fit(stints, draws=0), seasons)["sd"].between(10, 25).all()


@pytest.mark.parametrize("model", [PRESETS[0], PRESETS[2]], ids=repr)
def test_a_weight_of_two_is_the_row_twice(seasons, model):
    twice = seasons.extra["period"].to_numpy() == 1
    repeated = seasons.take_rows(np.arange(len(seasons)).repeat(1 + twice))
    fits = [model.fit(each, draws=0) for each in (seasons.weighted(1.0 + twice), repeated)]
    assert_allclose(*(by_id(fit)[["mean", "sd"]] for fit in fits), atol=1e-8)


def test_loo_with_weights_equals_a_refit_without_the_game(season, tmp_path):
    counts = np.where(np.abs(season.lead) > 10, 0.3, 1)
    br.save(br.RidgeRAPM(0.1).fit(season.weighted(counts), draws=0), tmp_path / "fit.nc")
    rows, (_, target, weight), out = dense(season, 0.1)[0], net_rows(season), season.game == 2
    prior = np.diag(np.r_[0, np.full(rows.shape[1] - 1, 0.1 * weight @ counts)])
    rest = Solution.of(rows[~out], target[~out], weight[~out], prior, counts=counts[~out])
    assert len(set(counts[out])) == 2
    expected = rest.predictive(rows[out], weight[out]).logpdf(target[out])
    assert br.loo(br.load(tmp_path / "fit.nc")).elpd_i[2] == pytest.approx(expected, abs=1e-8)


def test_a_fit_of_fourth_quarters_reads_the_real_lead(season):
    frame = season.frame.assign(margin=season.margin)
    lead = (frame.groupby("game_id").margin.cumsum() - frame.margin)[frame.period == 4].to_numpy()
    late = season.filter("period == 4")
    rows = dense(late, 0.1, extra=lead - np.average(lead, weights=late.weight))[0]
    (_, target, weight), players = net_rows(late), np.ones(len(late.player_ids))
    noise = possession_noise(rows[:, :2], target, weight)
    prior = np.diag(np.r_[0, (noise / 0.3) ** 2, 0.1 * weight.sum() * players])
    solution = Solution.of(rows, target, weight, prior, centre=np.r_[0, -0.5, 0 * players])
    idata = br.RidgeRAPM(0.1, covariates=["running_lead"]).fit(late, draws=0)
    assert_allclose(by_id(idata)["mean"], solution.mean[2:], atol=1e-9)


def test_the_lead_is_no_default_where_a_table_cannot_give_it(season):
    unordered = replace(season, lead=None)
    assert (
        "running_lead"
        not in br.effects(br.RandomWalkRAPM().fit(unordered, draws=0), "covariate_effect").index
    )
    with pytest.raises(br.InputError, match="needs whole games whose rows are in play order"):
        br.RidgeRAPM(covariates=["running_lead"]).fit(unordered)


def test_ones_own_back_to_back_column_is_the_covariate(season):
    own = (season.game % 3 - 1).astype(float)
    idata = br.RidgeRAPM(0.1, covariates=["back_to_back"]).fit(
        season.assign(back_to_back=own), draws=0
    )
    assert_allclose(by_id(idata)["mean"], dense(season, 0.1, extra=own)[1].mean[2:], atol=1e-9)


def test_without_game_ids_the_ratings_stand_and_what_needs_games_says_so(season, tmp_path):
    stints = br.Stints.from_frame(
        season.frame.drop(columns=["game_id", "date", "home_team", "away_team"])
    )
    br.save(br.RidgeRAPM(0.1).fit(stints), tmp_path / "fit.nc")
    idata = br.load(tmp_path / "fit.nc")
    assert_allclose(by_id(idata)["mean"], dense(season, 0.1)[1].mean[1:], atol=1e-9)
    assert 1.8 < br.RidgeRAPM().fit(stints, draws=0).attrs["prior_sd"] < 4
    for job in (
        lambda: br.loo(idata),
        lambda: br.predict(idata, season),
        lambda: br.bootstrap(br.RidgeRAPM(0.1), stints),
    ):
        with pytest.raises(br.InputError, match="needs games"):
            job()


def test_real_playoffs_update_their_season(nba, real_data):
    playoffs = br.read_stints(real_data / "playoffs.parquet").select(season="2022-23")
    regular, model = (
        nba.select(season=nba.seasons[-2:]),
        br.NailRAPM(process_variance=1, persistence=0.8),
    )
    together = br.ratings(model.fit(br.concat([regular, playoffs]), draws=0))
    pd.testing.assert_frame_equal(
        br.ratings(model.update(model.fit(regular, draws=0), playoffs)), together
    )
    assert together["possessions"].max() > 6000
