import os
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from threadpoolctl import ThreadpoolController, threadpool_limits

import bayesrapm as br
from bayesrapm.exact import linalg, refits
from tests.textbook import net_rows


@pytest.mark.parametrize(("penalty", "tolerance"), [(0.1, 1e-5), (1e-6, 1e-6)])
def test_resamples_equal_scikit_learn_refits_on_the_same_games(season, penalty, tolerance):
    table = br.bootstrap(br.RidgeRAPM(penalty), season, resamples=20, random_seed=5).sort_index()
    games, (lineups, target, weight) = len(season.games), net_rows(season)
    counts = np.random.default_rng(5).multinomial(games, np.full(games, 1 / games), 20)
    refits = [
        Ridge(alpha=penalty * weight.sum()).fit(lineups, target, weight * n[season.game]).coef_
        for n in counts
    ]
    expected = [
        np.mean(refits, 0),
        np.std(refits, 0, ddof=1),
        *np.quantile(refits, [0.05, 0.95], axis=0),
    ]
    assert_allclose(
        table[[f"bootstrap_{c}" for c in ("mean", "sd", "lower", "upper")]].T,
        expected,
        atol=tolerance,
    )
    assert table["bootstrap_p_top_25"].sum() == pytest.approx(25)


@pytest.mark.parametrize(
    "model",
    [
        br.RidgeRAPM(offense_defense=True, player_covariates=["age"]),
        br.NailRAPM(),
        br.RandomWalkRAPM(),
    ],
    ids=repr,
)
def test_resamples_centre_on_the_fit_and_spread_less_than_the_posterior(model, seasons):
    table = br.bootstrap(model, seasons, random_seed=1)
    assert ((table["bootstrap_mean"] - table["mean"]).abs() < 0.2 * table["sd"]).all()
    assert (table["bootstrap_sd"] / table["sd"]).between(0, 0.9, inclusive="neither").all()


@pytest.fixture
def solvers(monkeypatch):
    """On a machine of eight cores, the threads that solve. Each batch waits for `together`."""
    threads, solve = set(), refits._conjugate_gradients

    def watch(together):
        barrier = threading.Barrier(together, timeout=30)

        def watched(*arguments):
            threads.add(threading.get_ident())
            barrier.wait()
            return solve(*arguments)

        monkeypatch.setattr(refits, "_conjugate_gradients", watched)
        return threads

    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    return watch


def test_every_core_works_when_blas_shows_no_pool(season, solvers, monkeypatch):
    expected = br.bootstrap(br.RidgeRAPM(0.1), season, random_seed=1)
    no_pools = ThreadpoolController().select(user_api="none")
    monkeypatch.setattr(linalg, "_pools", lambda: no_pools)
    threads = solvers(together=8)
    table = br.bootstrap(br.RidgeRAPM(0.1), season, random_seed=1)
    assert len(threads) == 8
    assert_allclose(table["bootstrap_sd"], expected["bootstrap_sd"], atol=1e-5)


def test_a_limit_on_blas_threads_holds_for_the_resamples(season, solvers):
    if not ThreadpoolController().select(user_api="blas").info():
        pytest.skip("this BLAS has no pool to limit")
    threads = solvers(together=1)
    with threadpool_limits(1):
        br.bootstrap(br.RidgeRAPM(0.1), season)
    assert len(threads) == 1


def test_a_model_with_no_fixed_prior_is_refused(season):
    with pytest.raises(br.InputError, match="fixed or selected penalty"):
        br.bootstrap(br.RidgeRAPM("learn"), season)
