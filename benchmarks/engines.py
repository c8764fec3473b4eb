"""One season: each engine's time, efficiency and error, beside the usual way."""

import os
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import arviz as az
import numpy as np
import nutpie

import bayesrapm as br
from benchmarks import peers
from benchmarks.harness import DATA, heading, nba, row, timed, warm

PENALTY = 0.03
# sportsdataverse needs other versions of our dependencies, so it runs in an environment of its own.
SPORTSDATAVERSE = """
import sys, time, polars
from sportsdataverse.nba.nba_rapm import nba_rapm
started = time.perf_counter()
nba_rapm(polars.read_parquet(sys.argv[1]))
print(time.perf_counter() - started)
"""


def main():
    both = nba(2)
    earlier, stints = (both.select(season=season) for season in both.seasons)
    closed_forms(stints)
    # An empty compile cache, so that no earlier run of this suite has compiled these stints.
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("pytensor.link.numba.cache.NUMBA_CACHE_PATH", Path(folder)),
    ):
        samplers(earlier, stints)


def closed_forms(stints):
    heading("Job", "Ours (s)", "Peer", "Peer (s)", "Ratio")

    def compare(job, ours, peer, seconds):
        own = warm(ours, 9)[0]
        row(job, own, peer, seconds, seconds / own)

    sweep, penalty = warm(peers.sklearn_sweep(stints))
    idata = br.RidgeRAPM().fit(stints)
    assert penalty == idata.attrs["penalty"]
    name = "scikit-learn's sweep"
    compare("Choose the penalty, make 4,000 draws", lambda: br.RidgeRAPM().fit(stints), name, sweep)
    compare(
        "The same for offense and defense",
        lambda: br.RidgeRAPM(offense_defense=True).fit(stints),
        name + " (net)",
        sweep,
    )
    refits = warm(peers.sklearn_bootstrap(stints, PENALTY), 3)[0]
    compare(
        "200 game resamples",
        lambda: br.bootstrap(br.RidgeRAPM(PENALTY), stints),
        "scikit-learn refits",
        refits,
    )
    psis = timed(lambda: az.loo(br.compute_log_likelihood(idata, by="stint")))[0]
    compare("LOO by stint", lambda: br.loo(idata, by="stint"), "log likelihood and `az.loo`", psis)

    if DATA and (python := os.environ.get("SPORTSDATAVERSE_PYTHON")):
        path, schedule = (
            DATA / "layouts/possessions-2022-23.parquet",
            DATA / "layouts/schedule-2022-23.csv",
        )
        theirs = float(subprocess.check_output([python, "-c", SPORTSDATAVERSE, path]))
        compare(
            "Possessions file to offense and defense",
            lambda: br.RidgeRAPM(offense_defense=True).fit(br.read_stints(path, schedule=schedule)),
            "sportsdataverse `nba_rapm`",
            theirs,
        )


def samplers(earlier, stints):
    """Each engine warms up on the `earlier` season, and then meets `stints` for the first time."""
    heading(
        "Engine",
        "First fit (s)",
        "Sampling (s)",
        "Least bulk ESS",
        "ESS/s",
        "ESS/s against the faster plain",
        "Fit against the faster plain",
        "Largest error in a mean",
    )
    for penalty, label, quantities in (
        (PENALTY, "", {"": ("rating", "sigma")}),
        ("learn", ", learned penalty", {": ratings": ("rating",), ": penalty": ("penalty",)}),
    ):
        model = br.RidgeRAPM(penalty)
        runs = {name: plain(penalty, form, earlier, stints) for name, form in peers.FORMS.items()}
        runs |= {f"`{name}`": ours(model, name, earlier, stints) for name in ("pymc", "exact")}
        reference = br.ratings(model.fit(stints, draws=25_000, random_seed=0))["mean"].sort_index()
        fastest = min(runs[name][0] for name in peers.FORMS)
        for suffix, names in quantities.items():
            ess = {name: peers.least_ess(idata, *names) for name, (*_, idata) in runs.items()}
            baseline = max(ess[name] / runs[name][1] for name in peers.FORMS)
            for name, (whole, sampling, idata) in runs.items():
                mean = idata.posterior["rating"].mean(("chain", "draw")).to_numpy()
                rate, error = ess[name] / sampling, abs(mean - reference.to_numpy()).max()
                ratios = rate / baseline, fastest / whole
                row(name + label + suffix, whole, sampling, ess[name], rate, *ratios, error)


def plain(penalty, centred, earlier, stints):
    nutpie.compile_pymc_model(peers.plain_ridge(earlier, penalty, centred))
    whole, (trace, sampling) = timed(
        lambda: peers.sample(peers.plain_ridge(stints, penalty, centred))
    )
    return whole, sampling, trace


def ours(model, engine, earlier, stints):
    """The first fit's seconds, the median seconds of sampling in five, and the result."""
    wholes, samplings = [], []
    for season in (earlier, *[stints] * 5):
        whole, idata = timed(
            lambda s=season: model.fit(s, engine=engine, random_seed=1, progressbar=False)
        )
        wholes.append(whole)
        samplings.append(idata.sample_stats.attrs["sampling_time"] if engine == "pymc" else whole)
    return wholes[1], np.median(samplings[1:]), idata
