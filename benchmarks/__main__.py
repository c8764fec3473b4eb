"""Run benchmarks: python -m benchmarks [SUITE ...]. Real seasons come from BAYESRAPM_DATA."""

import argparse
import subprocess
import sys

SUITES = {
    "engines": "each engine beside its peers, on one season",
    "likelihoods": "Student-t, Poisson and binomial beside plain PyMC",
    "careers": "NAIL and the random walk on ten seasons",
    "terms": "team, arena, position and pair effects on both engines",
    "product": "every public function and command, at six sizes",
    "college": "whole fits of two college seasons beside scikit-learn's sweep",
    "threads": "one BLAS thread against two",
    "accuracy": "calibration, and agreement with published ratings (real data only)",
    "seasons": "the preseason test, and timings of forecasts, standings and lineups",
    "forecasts": "the backtests (real data only)",
    "pregame": "each morning's forecasts beside the closing line (real data only)",
    "defaults": "the random walk with each default taken away in turn (real data only)",
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{SUITES} (default: all)")
for suite in parser.parse_args().suites or SUITES:
    if suite not in SUITES:
        parser.error(f"no suite named {suite}; choose from {', '.join(SUITES)}")
    print(f"\n## {suite}: {SUITES[suite]}", flush=True)
    # A process each, or one suite's peak memory would be counted in the next one's.
    subprocess.run(
        [sys.executable, "-c", f"from benchmarks.{suite} import main; main()"], check=True
    )
