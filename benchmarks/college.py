"""Whole fits of a college season beside scikit-learn's sweep, each once, with 4,000 draws.

Each runs in a fork of a process that holds the stints. Its peak memory includes them and the
imports. The sweep is handed its matrices, and makes no final fit and no draws.
"""

from functools import partial

import bayesrapm as br
from benchmarks.forking import forked, peak_gigabytes
from benchmarks.harness import COLLEGES, heading, row, timed
from benchmarks.peers import sklearn_sweep

MODELS = {
    "Ridge, penalty chosen": br.RidgeRAPM(),
    "Random walk": br.RandomWalkRAPM(),
    "Offense and defense, penalty chosen": br.RidgeRAPM(offense_defense=True),
}


def main():
    heading("League", "Fit", "Seconds", "The sweep (s)", "Ratio", "Peak memory (GB)")
    for league in COLLEGES:
        forked(partial(compare, league))


def compare(league):
    stints = forked(COLLEGES[league], keep=True)[1]
    title = f"{league}: {len(stints.player_ids):,} players, {len(stints):,} stints"
    sweep = forked(lambda: timed(sklearn_sweep(stints))[0], keep=True)[1]
    for name, model in MODELS.items():
        cost, peak = forked(partial(peak_of_fit, model, stints), keep=True)
        row(title, name, cost.seconds, sweep, sweep / cost.seconds, f"{peak:.1f}")
        title = ""


def peak_of_fit(model, stints):
    model.fit(stints, progressbar=False)
    return peak_gigabytes()
