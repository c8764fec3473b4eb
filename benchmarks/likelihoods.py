"""The likelihoods that go stint by stint, beside the same models in plain PyMC."""

import numpy as np

import bayesrapm as br
from benchmarks import peers
from benchmarks.harness import DATA, heading, nba, row

PENALTY = 0.03
CHAINS = 2


def main():
    stints = nba(1)
    heading(
        "Likelihood",
        "Engine",
        "Sampling (s)",
        "Least bulk ESS",
        "ESS/s",
        "Against the faster plain",
        "Largest gap from our means",
    )
    compare(
        br.RidgeRAPM(PENALTY, likelihood="student_t"),
        lambda centred: peers.plain_ridge(stints, PENALTY, centred, student_t=True),
        stints,
        ("rating", "home_advantage", "sigma", "nu"),
    )
    if DATA is None:
        print("Simulated seasons have no turnovers, so the counts are skipped.")
        return
    turnovers = {"offense_defense": True, "target": "turnovers"}
    sd = np.mean(br.RidgeRAPM(PENALTY, **turnovers).fit(stints, draws=0).attrs["prior_sd"])
    for name in ("poisson", "binomial"):
        compare(
            br.RidgeRAPM(PENALTY, likelihood=name, **turnovers),
            lambda centred, n=name: peers.plain_turnovers(stints, sd, centred, n == "binomial"),
            stints,
            ("offense", "defense", "home_advantage", "scoring_level"),
        )


def compare(model, plain, stints, names):
    runs = {name: peers.sample(plain(centred), CHAINS) for name, centred in peers.FORMS.items()}
    ours = model.fit(stints, engine="pymc", chains=CHAINS, random_seed=1, progressbar=False)
    runs["`pymc`"] = ours, ours.sample_stats.attrs["sampling_time"]
    ess = {name: peers.least_ess(idata, *names) for name, (idata, _) in runs.items()}
    baseline = max(ess[name] / runs[name][1] for name in peers.FORMS)
    for name, (idata, seconds) in runs.items():
        gaps = idata.posterior[names[0]].to_numpy() - ours.posterior[names[0]].to_numpy()
        rate = ess[name] / seconds
        gap = abs(gaps.mean((0, 1))).max()
        row(model.likelihood, name, seconds, ess[name], rate, rate / baseline, gap)
