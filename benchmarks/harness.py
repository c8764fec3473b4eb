"""Data, clocks and tables for the benchmarks."""

import os
import statistics
import time
import warnings
from pathlib import Path

import bayesrapm as br

DATA = Path(os.environ["BAYESRAPM_DATA"]) if os.environ.get("BAYESRAPM_DATA") else None


def simulated(**settings):
    return br.simulate(**settings).stints


COLLEGES = {
    "College": lambda: simulated(teams=360, games=68, roster=14, random_seed=0),
    "Conferences": lambda: simulated(teams=360, games=30, roster=14, conferences=30, random_seed=7),
}


def nba(seasons, later=0):
    """The latest real seasons but for some `later` ones; or simulated ones, without the data."""
    if DATA is None:
        print("BAYESRAPM_DATA is not set, so these seasons are simulated.")
        return br.simulate(seasons=seasons, random_seed=0).stints
    files = sorted((DATA / "nba").glob("*.parquet"))[-seasons - later : -later or None]
    return br.read_stints(files, players=DATA / "players.csv")


def wnba():
    if DATA is None:
        return br.simulate(teams=12, games=36, random_seed=0).stints
    with warnings.catch_warnings(action="ignore", category=br.DataWarning):
        return br.read_stints(DATA / "wnba/2022.csv", players=DATA / "wnba/players.csv")


def timed(job, repeats=1):
    """The median seconds of `repeats` runs, and the last run's value."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        value = job()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), value


def warm(job, repeats=5):
    """The same, after one run that loads libraries and fills compile caches."""
    job()
    return timed(job, repeats)


def figure(value):
    if isinstance(value, str):
        return value
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 0.1 else f"{value:.2g}"


def heading(*titles):
    print("\n| " + " | ".join(titles) + " |\n|" + "---|" * len(titles), flush=True)


def row(*cells):
    print("| " + " | ".join(map(figure, cells)) + " |", flush=True)


def paired(scores, name):
    """A model's RMSE less the baseline's over all of a backtest's seasons, with its interval."""
    pooled = scores.comparisons.loc[name, "pooled"]
    return "{difference:+.3f} [{lower:.3f}, {upper:.3f}]".format(**pooled)
