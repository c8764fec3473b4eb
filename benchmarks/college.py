"""Whole fits of a college season beside scikit-learn's sweep, with 4,000 draws.

Each runs in a fork of a process that holds the stints. Its peak memory includes them and the
imports. Ridge and the sweep are medians of three runs, and the others run once. The sweep is handed
its matrices, and makes no final fit and no draws.
"""

from functools import partial

import bayesrapm as br
from benchmarks.forking import forked, peak_gigabytes
from benchmarks.harness import COLLEGES, heading, row, timed
from benchmarks.peers import sklearn_sweep

MODELS = {
    "Ridge, penalty chosen": (br.RidgeRAPM(), 3),
    "Random walk": (br.RandomWalkRAPM(), 1),
    "Offense and defense, penalty chosen": (br.RidgeRAPM(offense_defense=True), 1),
    "Offense and defense, random walk": (br.RandomWalkRAPM(offense_defense=True), 1),
}


def main():
    heading("League", "Fit", "Seconds", "The sweep (s)", "Ratio", "Peak memory (GB)")
    for league in COLLEGES:
        forked(partial(compare, league))


def compare(league):
    stints = forked(COLLEGES[league], keep=True)[1]
    title = f"{league}: {len(stints.player_ids):,} players, {len(stints):,} stints"
    sweep = forked(lambda: timed(sklearn_sweep(stints), 3)[0], keep=True)[1]
    for name, (model, repeats) in MODELS.items():
        seconds, peak = forked(partial(measured, model, stints, repeats), keep=True)[1]
        row(title, name, seconds, sweep, sweep / seconds, f"{peak:.1f}")
        title = ""


def measured(model, stints, repeats):
    def fit():
        model.fit(stints, progressbar=False)

    return timed(fit, repeats)[0], peak_gigabytes()
