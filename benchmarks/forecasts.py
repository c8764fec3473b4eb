"""Frozen and weekly backtests of the catalogue's forecasters on real seasons."""

import runpy
from pathlib import Path

import bayesrapm as br
from benchmarks.harness import DATA, nba

NAMES = [
    "nail_uniform",
    "nail_state",
    "random_walk",
    "pure_random_walk",
    "lagged_ridge",
    "pooled_ridge",
]


def main():
    if DATA is None:
        print("Skipped: BAYESRAPM_DATA is not set.")
        return
    folder, stints, darko = (
        Path(__file__).parents[1] / "models",
        nba(10),
        DATA / "published/darko.csv",
    )
    models = {name: runpy.run_path(str(folder / f"{name}.py"))["model"] for name in NAMES}
    outside = {"darko": darko, "darko_fixed": br.OutsideRatings(darko, scale=0.9, newcomer=-2)}
    runs = {
        "Frozen, the seasons on which defaults were chosen": (
            models | outside,
            stints.seasons[2:7],
            False,
        ),
        "Frozen": (models | outside, stints.seasons[7:], False),
        "Refitted weekly": (models, stints.seasons[7:], True),
    }
    for title, (entrants, seasons, refit) in runs.items():
        scores = br.backtest(entrants, stints, seasons=seasons, refit=refit, n_jobs=2)
        print(f"\n{title}: {seasons[0]} to {seasons[-1]}")
        print(scores.leaderboard.round(3).to_string())
        pooled = scores.comparisons.xs("pooled", level="season")
        print(f"\nAgainst {scores.baseline}:\n{pooled.round(3)}")
