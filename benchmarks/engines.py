"""One season: each engine's time, efficiency and error, beside the usual way."""

import os
import subprocess

import arviz as az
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
    stints = nba(1)
    closed_forms(stints)
    samplers(stints)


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


def samplers(stints):
    heading(
        "Engine",
        "Fit (s)",
        "Sampling (s)",
        "Least bulk ESS",
        "ESS/s",
        "Against plain",
        "Largest error in a mean",
    )
    for penalty, label, quantities in (
        (PENALTY, "", {"": ("rating", "sigma")}),
        (None, ", learned penalty", {": ratings": ("rating",), ": penalty": ("penalty",)}),
    ):
        model = br.RidgeRAPM(penalty or "learn")
        reference = br.ratings(model.fit(stints, draws=25_000, random_seed=0))["mean"].sort_index()
        nutpie.compile_pymc_model(peers.plain_ridge(stints, penalty))
        whole, (plain, sampling) = timed(
            lambda p=penalty: peers.sample(peers.plain_ridge(stints, p))
        )
        runs = {"Plain PyMC": (whole, sampling, plain)}
        for engine in ("pymc", "exact"):
            whole, idata = warm(
                lambda m=model, e=engine: m.fit(stints, engine=e, random_seed=1, progressbar=False),
                3,
            )
            sampling = idata.sample_stats.attrs["sampling_time"] if engine == "pymc" else whole
            runs[f"`{engine}`"] = whole, sampling, idata
        for suffix, names in quantities.items():
            baseline = peers.least_ess(plain, *names) / runs["Plain PyMC"][1]
            for engine, (whole, sampling, idata) in runs.items():
                ess, mean = (
                    peers.least_ess(idata, *names),
                    idata.posterior["rating"].mean(("chain", "draw")),
                )
                error = abs(mean.to_numpy() - reference.to_numpy()).max()
                row(
                    engine + label + suffix,
                    whole,
                    sampling,
                    ess,
                    ess / sampling,
                    ess / sampling / baseline,
                    error,
                )
