"""One season with team, arena, position and 300 pairs, and every scale learned."""

import itertools

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.sparse
from scipy import sparse

import bayesrapm as br
from benchmarks import peers
from benchmarks.harness import heading, nba, row, timed, warm

PAIRS = 300
TERMS = ("team", "arena", "position", "pairs")
SCALES = ("penalty", *(f"{term}_sd" for term in TERMS))


def main():
    stints = nba(1)
    pairs, least = common_pairs(stints)
    terms = [
        br.Effect("team"),
        br.Effect("home_team", name="arena"),
        br.Group("position"),
        br.Pairs(least),
    ]
    heading("Job", "Ours (s)", "scikit-learn's sweep (s)", "Sweeps")
    ours = warm(lambda: br.RidgeRAPM(terms=terms).fit(stints, progressbar=False))[0]
    sweep = warm(peers.sklearn_sweep(stints))[0]
    row("Learn five scales, make 4,000 draws", ours, sweep, ours / sweep)

    model = br.RidgeRAPM("learn", terms=terms)
    whole, idata = timed(lambda: model.fit(stints, engine="pymc", random_seed=1, progressbar=False))
    runs = {"`pymc`": (whole, idata.sample_stats.attrs["sampling_time"], idata)}
    whole, (trace, sampling) = timed(lambda: peers.sample(plain_model(stints, pairs)))
    runs["Plain PyMC"] = whole, sampling, trace

    heading("Engine", "Fit (s)", "Sampling (s)", "R-hat", "Divergences", "Least bulk ESS", "ESS/s")
    names = ("rating", "sigma", "home_advantage", *TERMS, *SCALES)
    for engine, (whole, sampling, fit) in runs.items():
        ess, divergences = peers.least_ess(fit, *names), int(fit.sample_stats["diverging"].sum())
        r_hat = f"{peers.largest_r_hat(fit, *names):.3f}"
        row(engine, whole, sampling, r_hat, str(divergences), ess, ess / sampling)


def common_pairs(stints):
    """The columns of the teammates who played together most, and the least that those played."""
    slots = np.array(list(itertools.combinations(range(stints.lineups.shape[2]), 2))).T
    pairs = stints.lineups[..., slots[0]] * len(stints.player_ids) + stints.lineups[..., slots[1]]
    stint, side, _ = np.indices(pairs.shape).reshape(3, -1)
    matrix = sparse.csc_matrix((1.0 - 2 * side, (stint, pd.factorize(pairs.ravel())[0])))
    together = abs(matrix).T @ stints.weight
    least = np.sort(together)[-PAIRS]
    return matrix[:, together >= least].tocsr(), least


def plain_model(stints, pairs):
    """The same model as it is usually written: non-centred, and observed stint by stint."""
    teams = pd.factorize(stints.games[["home_team", "away_team"]].to_numpy().ravel())[0]
    teams = teams.reshape(-1, 2)
    position = stints.players["position"].reindex(stints.player_ids).factorize()[0]

    def pooled(name, size):
        sd = pm.Exponential(f"{name}_sd", scale=2)
        return pm.Deterministic(name, sd * pm.Normal(f"{name}_z", shape=int(size)))

    with pm.Model() as model:
        sigma = peers.flat_sigma()
        team, arena = pooled("team", teams.max() + 1), pooled("arena", teams.max() + 1)
        group, pair = pooled("position", position.max() + 1), pooled("pairs", pairs.shape[1])
        scale = sigma / pm.math.sqrt(len(stints) * pm.LogNormal("penalty", -3.5, 1.5))
        own = scale * pm.Normal("z", shape=len(position))
        rating = pm.Deterministic("rating", own + group[position] * (position >= 0))
        by_game = (pm.Flat("home_advantage") + arena[teams[:, 0]]) * stints.at_home
        context = (by_game + team[teams[:, 0]] - team[teams[:, 1]])[stints.game]
        context += pytensor.sparse.structured_dot(pairs, pair[:, None])[:, 0]
        lineups = stints.lineups
        peers.observe(stints, context, rating[lineups[:, 0]], rating[lineups[:, 1]], sigma)
    return model
