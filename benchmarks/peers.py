"""The usual ways of doing each job. Peers are handed their matrices ready built."""

import itertools
import time

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from scipy import sparse
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

GRID = [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
# Whether each way of writing a normal prior is the centred one.
FORMS = {"Plain PyMC, centred": True, "Plain PyMC, non-centred": False}


def lineup_matrix(stints):
    size = stints.lineups.shape[2]
    signs = np.tile(np.repeat([1.0, -1.0], size), len(stints))
    starts = np.arange(len(stints) + 1, dtype=np.int32) * 2 * size
    return sparse.csr_matrix((signs, stints.lineups.ravel(), starts)).sorted_indices()


def sklearn_ridge(matrix, target, weight, alpha):
    return Ridge(alpha=alpha, solver="lsqr", tol=1e-8).fit(matrix, target, weight)


def sklearn_sweep(stints):
    """A job that tries 13 penalties on three expanding folds, and returns the best."""
    matrix, target, weight = lineup_matrix(stints), stints.target, stints.weight
    ends = [len(stints.split(test=share)[0]) for share in (0.45, 0.35, 0.25, 0.15)]
    folds = [
        [(matrix[rows], target[rows], weight[rows]) for rows in (slice(cut), slice(cut, end))]
        for cut, end in itertools.pairwise(ends)
    ]

    def error(penalty, train, test):
        fit = sklearn_ridge(*train, penalty * train[2].sum())
        return test[2] @ (test[1] - fit.predict(test[0])) ** 2

    return lambda: min(GRID, key=lambda penalty: sum(error(penalty, *fold) for fold in folds))


def sklearn_bootstrap(stints, penalty, resamples=200):
    """A job that refits on resampled games, leaving out the rows of games not drawn."""
    matrix, target, weight = lineup_matrix(stints), stints.target, stints.weight
    games = len(stints.games)

    def refit(counts):
        drawn = np.flatnonzero(counts)
        return sklearn_ridge(
            matrix[drawn], target[drawn], (weight * counts)[drawn], penalty * weight.sum()
        )

    def job():
        draws = np.random.default_rng(0).multinomial(games, np.full(games, 1 / games), resamples)
        return [refit(counts[stints.game]).coef_ for counts in draws]

    return job


def flat_sigma():
    return pm.Deterministic("sigma", pt.exp(pm.Flat("log_sigma", initval=np.log(100))))


def normal(name, sd, centred, **shape):
    if centred:
        return pm.Normal(name, 0, sd, **shape)
    return pm.Deterministic(name, sd * pm.Normal(f"{name}_z", **shape))


def observe(stints, home_advantage, home, away, sigma, student_t=False):
    mean = home_advantage + home.sum(1) - away.sum(1)
    sd = sigma * np.sqrt(stints.weight.mean() / stints.weight)
    if student_t:
        pm.StudentT("y", nu=pm.Gamma("nu", 2, 0.1), mu=mean, sigma=sd, observed=stints.target)
    else:
        pm.Normal("y", mean, sd, observed=stints.target)


def plain_ridge(stints, penalty, centred, student_t=False):
    """Ridge as it is usually written. A penalty of "learn" has a prior."""
    with pm.Model() as model:
        sigma = flat_sigma()
        penalty = pm.LogNormal("penalty", -3.5, 1.5) if penalty == "learn" else penalty
        sd = sigma / (len(stints) * penalty) ** 0.5
        rating = normal("rating", sd, centred, shape=len(stints.player_ids))
        home, away = rating[stints.lineups[:, 0]], rating[stints.lineups[:, 1]]
        observe(stints, pm.Flat("home_advantage"), home, away, sigma, student_t)
    return model


def plain_turnovers(stints, prior_sd, centred, binomial):
    """Each side's turnovers, with a log or logit link. Ratings are per 100, as ours are."""
    stint, side = np.nonzero(stints.possessions)
    chances = stints.possessions[stint, side]
    counts = stints.extra[["home_tov", "away_tov"]].to_numpy(int)[stint, side]
    usual = counts.sum() / chances.sum()
    with pm.Model() as model:
        offense, defense = (
            normal(name, prior_sd, centred, shape=len(stints.player_ids))
            for name in ("offense", "defense")
        )
        saved = pm.Flat("scoring_level") + pm.Flat("home_advantage") * (0.5 - side)
        saved += offense[stints.lineups[stint, side]].sum(1)
        saved -= defense[stints.lineups[stint, 1 - side]].sum(1)
        if binomial:
            logit = np.log(usual / (1 - usual)) - saved / (100 * usual * (1 - usual))
            trials = np.maximum(chances, counts).astype(int)
            pm.Binomial("y", trials, logit_p=logit, observed=counts)
        else:
            pm.Poisson("y", chances * usual * pt.exp(-saved / (100 * usual)), observed=counts)
    return model


def plain_walk(stints):
    """The pure random walk, non-centred, on a grid of players by seasons."""
    season = stints.games["year"].factorize()[0][stints.game]
    played = np.zeros((len(stints.player_ids), season.max() + 1), bool)
    played[stints.lineups, season[:, None, None]] = True
    since_entry = np.cumsum(np.maximum.accumulate(played, axis=1), axis=1)
    with pm.Model() as model:
        entry_sd, drift_sd = pm.LogNormal("entry_sd", 0.9, 0.7), pm.LogNormal("drift_sd", 0, 0.7)
        sd = entry_sd * (since_entry == 1) + drift_sd * (since_entry > 1)
        grid = pt.cumsum(sd * pm.Normal("z", shape=played.shape), axis=1).ravel()
        pm.Deterministic("career", grid[np.flatnonzero(played)])
        cells = stints.lineups * played.shape[1] + season[:, None, None]
        observe(
            stints, pm.Flat("home_advantage"), grid[cells[:, 0]], grid[cells[:, 1]], flat_sigma()
        )
    return model


def sample(model, chains=4):
    """The trace and the seconds spent sampling, under the same sampler and settings as ours."""
    compiled = nutpie.compile_pymc_model(model)
    started = time.perf_counter()
    with threadpool_limits(1):
        trace = nutpie.sample(
            compiled, draws=1000, chains=chains, seed=1, progress_bar=False, save_warmup=False
        )
    return trace, time.perf_counter() - started


def least_ess(idata, *names):
    return min(float(az.ess(idata, var_names=name)[name].min()) for name in names)


def largest_r_hat(idata, *names):
    return max(float(az.rhat(idata, var_names=name)[name].max()) for name in names)
