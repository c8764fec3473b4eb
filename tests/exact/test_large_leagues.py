"""Past 2,000 coefficients, statistics are sparse and the inverse is in single precision."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

import bayesrapm as br
from bayesrapm.exact import gaussian, penalty
from bayesrapm.model import observation
from bayesrapm.results import format_2
from tests.textbook import by_id, net_rows, ridge


@pytest.fixture(scope="module")
def league():
    return br.simulate(teams=160, games=4, roster=14, conferences=8, random_seed=1).stints


@pytest.fixture(scope="module")
def fitted(league):
    idata = br.RidgeRAPM(0.2).fit(league, draws=250, random_seed=1)
    assert idata["exact/0/inverse"].dtype == np.float32
    return idata, ridge(league, 0.2)


def as_if_large(monkeypatch):
    for module, name in (
        (gaussian, "LARGE"),
        (format_2, "LARGE"),
        (observation, "_WIDE"),
        (penalty, "_FEW_PLAYERS"),
    ):
        monkeypatch.setattr(module, name, 0)


@pytest.mark.slow
def test_ratings_and_forecasts_equal_the_dense_formula_once_saved(fitted, league, tmp_path):
    br.save(fitted[0], tmp_path / "fit.nc")
    idata, dense = br.load(tmp_path / "fit.nc"), fitted[1]
    assert_allclose(by_id(idata)["mean"], dense.mean[1:], atol=1e-9)
    assert_allclose(by_id(idata)["sd"], dense.sd[1:], rtol=1e-6)
    game = league.select(games=league.games.index[:1])
    lineups, _, weight = net_rows(game, league.player_ids)
    rows, noise = np.insert(lineups, 0, 1, 1), dense.squares / (dense.df - 2) * league.weight.mean()
    assert_allclose(
        br.predict(idata, game, by="stint")["sd"] ** 2 - noise / weight,
        np.diag(rows @ dense.covariance @ rows.T),
        rtol=1e-5,
    )


@pytest.mark.slow
def test_draws_have_the_posteriors_covariance(fitted):
    idata, dense = fitted
    draws = np.vstack(idata.posterior.rating.values) - dense.mean[1:]
    whitened = np.linalg.solve(np.linalg.cholesky(dense.covariance[1:, 1:]), draws.T)
    # The draws' own σ moves each by about 1/√df.
    assert whitened.var() == pytest.approx(1, abs=4 * np.sqrt(2 / dense.df / len(draws) + 1e-6))
    assert np.abs(whitened.var(1) - 1).max() < 5 * np.sqrt(2 / len(draws))


def test_validation_on_sparse_statistics_equals_refitting(season, monkeypatch):
    as_if_large(monkeypatch)
    path = br.RidgeRAPM().fit(season, draws=0)["validation"].mse
    lineups, target, weight = net_rows(season)
    ends = [len(season.split(test=share)[0]) for share in (0.45, 0.35, 0.25, 0.15)]
    missed = []
    for cut, end in itertools.pairwise(ends):
        peer = Ridge(alpha=0.03 * weight[:cut].sum()).fit(lineups[:cut], target[:cut], weight[:cut])
        missed.extend(target[cut:end] - peer.predict(lineups[cut:end]))
    error = np.average(np.square(missed), weights=weight[ends[0] : ends[-1]])
    assert path.sel(penalty=0.03) == pytest.approx(error, rel=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        br.RidgeRAPM(offense_defense=True, player_covariates=["age"], terms=[br.Effect("team")]),
        br.RidgeRAPM(half_life=1),
        br.NailRAPM(),
        br.RandomWalkRAPM(player_covariates=()),
        br.RandomWalkRAPM(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_model_answers_the_same_either_way(model, seasons, monkeypatch):
    def answers():
        idata = model.fit(seasons, draws=0, progressbar=False)
        tables = by_id(idata), br.predict(idata, seasons), br.history(idata)
        return [*(table[["mean", "sd"]] for table in tables), br.loo(idata).elpd_i]

    usual = answers()
    as_if_large(monkeypatch)
    assert sparse.issparse(model.state_space(seasons).seasons[0].statistics.products)
    for large, small in zip(answers(), usual, strict=True):
        assert_allclose(large, small, rtol=1e-4, atol=1e-4)


def test_a_nearly_singular_precision_is_inverted_in_double(season, monkeypatch):
    as_if_large(monkeypatch)
    idata, dense = br.RidgeRAPM(1e-8).fit(season, draws=0), ridge(season, 1e-8)
    weights = np.zeros(len(dense.mean))
    weights[1:3] = 1, -1
    expected = np.sqrt(weights @ dense.covariance @ weights)
    assert br.contrast(idata, *season.player_ids[:2])["sd"] == pytest.approx(expected, rel=1e-6)
