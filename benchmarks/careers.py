"""The models over time: against scikit-learn's sweep, against plain PyMC, and as seasons grow."""

import tempfile
import tracemalloc
from pathlib import Path

import arviz as az

import bayesrapm as br
from benchmarks import peers
from benchmarks.harness import heading, nba, row, timed, warm

SCALES = ("entry_sd", "drift_sd", "persistence")
QUIET = {"random_seed": 1, "progressbar": False}


def main():
    stints = nba(10)
    replays(stints)
    growth()
    files(stints)
    against_plain(stints.select(season=stints.seasons[-3:]))
    convergence(stints)


def replays(stints):
    sweep = warm(peers.sklearn_sweep(stints.select(season=stints.seasons[-1])))[0]
    heading("Ten seasons, no draws", "Seconds", "In one-season sweeps")
    fixed = br.NailRAPM(0.05, process_variance=1, persistence=0.8)
    for name, model in (("NAIL, fixed settings", fixed), ("NAIL, selected", br.NailRAPM())):
        seconds = warm(lambda m=model: m.fit(stints, draws=0, **QUIET))[0]
        row(name, seconds, seconds / sweep)


def growth():
    heading("Exact random walk: simulated seasons", "Seconds", "Peak allocation (GB)")
    for seasons in (10, 20, 30):
        stints = br.simulate(seasons=seasons, random_seed=0).stints
        tracemalloc.start()
        seconds = timed(lambda s=stints: br.RandomWalkRAPM().fit(s, **QUIET))[0]
        row(seasons, seconds, tracemalloc.get_traced_memory()[1] / 1e9)
        tracemalloc.stop()


def files(stints):
    heading("The default walk, saved", "Megabytes", "Load (s)")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fit.nc")
        for name, draws in (("4,000 draws", 1000), ("No draws", 0)):
            br.save(br.RandomWalkRAPM().fit(stints, draws=draws, **QUIET), path)
            row(name, path.stat().st_size / 1e6, warm(lambda: br.load(path))[0])


def against_plain(stints):
    heading("Pure walk, three seasons", "Sampling (s)", "Least bulk ESS", "ESS/s", "Against plain")
    model = br.RandomWalkRAPM(persistence=1, home_drift_sd=0, covariates=(), player_covariates=())
    ours = model.fit(stints, engine="pymc", **QUIET)
    runs = {
        "Plain PyMC": peers.sample(peers.plain_walk(stints)),
        "`pymc`": (ours, ours.sample_stats.attrs["sampling_time"]),
    }
    rates = []
    for name, (idata, seconds) in runs.items():
        ess = peers.least_ess(idata, "career", "sigma", *SCALES[:2])
        rates.append(ess / seconds)
        row(name, seconds, ess, rates[-1], rates[-1] / rates[0])


def convergence(stints):
    seconds, idata = timed(lambda: br.RandomWalkRAPM().fit(stints, engine="pymc", **QUIET))
    exact = br.RandomWalkRAPM().fit(stints, draws=0, **QUIET)
    print(f"\nPyMC on ten seasons: {seconds:.0f} s, {idata.sample_stats.attrs}")
    heading("Scale", "Exact mode", "PyMC mean", "sd", "Bulk ESS", "R-hat")
    for name in SCALES:
        draws = idata.posterior[name].to_numpy()
        row(
            name,
            exact.attrs[name],
            draws.mean(),
            draws.std(),
            float(az.ess(draws)),
            f"{az.rhat(draws):.3f}",
        )
