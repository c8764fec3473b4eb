"""Calibration, and agreement with published ratings."""

import numpy as np
import pandas as pd

import bayesrapm as br
from benchmarks.harness import DATA, heading, nba, row, wnba


def main():
    if DATA is None:
        print("Skipped: BAYESRAPM_DATA is not set.")
        return
    stints = nba(10)
    season_ends(stints)
    published(stints.select(season="2022-23"))


def season_ends(stints):
    splits = [stints.select(season=label).split(test=0.15) for label in stints.seasons]
    fits = [(br.RidgeRAPM().fit(train, draws=0), test) for train, test in splits]
    heading("Ridge, last 15% of each season", "50%", "80%", "90%", "95%")
    for by in ("stint", "game"):
        shares = [br.coverage(idata, test, by=by)["coverage"] for idata, test in fits]
        sizes = [len(test.games if by == "game" else test) for _, test in fits]
        row(f"Coverage by {by}", *np.average(shares, axis=0, weights=sizes))


def published(season):
    def theirs(name):
        return pd.read_csv(DATA / "published" / name, index_col="player_id")

    heading("Against published ratings", "Figure")
    columns, ours = (
        ["mean", "sd", "lower", "upper", "p_positive"],
        br.ratings(br.RidgeRAPM().fit(season)),
    )
    gap = (ours[columns] - theirs("bayesian-ridge-2022-23.csv")[columns]).abs().max(axis=None)
    row("Largest difference from another Bayesian ridge, 2022-23", gap)
    sides = br.ratings(br.RidgeRAPM(offense_defense=True).fit(season))
    rapm = theirs("rapm.csv").query("season == '2022-23'")
    for side, column in (("offense", "orapm"), ("defense", "drapm")):
        row(f"Correlation of {side}, 2022-23", sides[side].corr(rapm[column]))
    women = wnba()
    ratings = br.ratings(br.RidgeRAPM(3000 / women.weight.sum()).fit(women))
    row(
        "Correlation at the same penalty, WNBA 2022",
        ratings["mean"].corr(theirs("wnba-rapm-2022.csv")["rapm"]),
    )
