"""Every public function and command at five sizes: seconds, and the process's peak memory in GB.

Each job runs once in a fresh process. A function's clock starts after its imports and inputs are
loaded; a command's covers the whole process. `fit` is ridge for one season and the random walk for
several. Set BAYESRAPM_SIZES to a comma-separated list to run only some sizes.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bayesrapm as br
from benchmarks.harness import figure, heading, nba, row, wnba

SIZES = {
    "WNBA": wnba,
    "NBA": lambda: nba(1),
    "10 seasons": lambda: nba(10),
    "30 seasons": lambda: br.simulate(seasons=30, random_seed=0).stints,
    "College": lambda: br.simulate(teams=360, games=68, roster=14, random_seed=0).stints,
}
ALL, SEVERAL, LEAGUE_SIZED = list(SIZES), ["10 seasons", "30 seasons"], list(SIZES)[:3]

# What a statement's names stand for. Only those that it uses are made.
INPUTS = {
    "stints": "br.read_stints('stints.parquet')",
    "fit": "br.load('fit.nc')",
    "last": "stints.select(season=stints.seasons[-1])",
    "frame": "stints.frame",
    "two": "[br.RidgeRAPM(p).fit(last, draws=0) for p in (0.03, 0.1)]",
    "star": "last.player_ids.intersection(stints.select(season=stints.seasons[-2]).player_ids)[0]",
    "earlier": "br.NailRAPM().fit(stints.select(season=stints.seasons[:-1]), draws=0)",
    "validated": "br.RidgeRAPM().fit(last, draws=0)",
    "sides": "br.RidgeRAPM(0.03, offense_defense=True).fit(last, draws=0)",
    "resampled": "br.bootstrap(br.RidgeRAPM(0.03), last, resamples=5)",
    "scores": "br.backtest({'ridge': br.RidgeRAPM(window=1)}, stints)",
    "sweep": "__import__('benchmarks.peers').peers.sklearn_sweep(stints)",
    "refits": "__import__('benchmarks.peers').peers.sklearn_bootstrap(last, 0.03)",
    "compiled": "br.RidgeRAPM(0.03).fit(last, engine='pymc')",
}
FUNCTIONS = {
    "br.read_stints('stints.parquet')": ALL,
    "br.read_stints('stints.csv')": ALL,
    "br.Stints.from_frame(frame)": ALL,
    "br.concat(stints.split())": ALL,
    "br.RidgeRAPM().fit(stints)": ALL,
    "sweep()  # scikit-learn": ALL,
    "br.RidgeRAPM(offense_defense=True).fit(stints)": LEAGUE_SIZED,
    "br.RidgeRAPM('learn').fit(stints)": LEAGUE_SIZED,
    "br.RidgeRAPM(0.03).build(stints)": ALL,
    "br.RidgeRAPM(0.03).fit(last, engine='pymc')  # compiled": [*LEAGUE_SIZED[:2], "College"],
    "br.NailRAPM().fit(stints)": ALL,
    "br.NailRAPM().update(earlier, last)": SEVERAL,
    "br.RandomWalkRAPM().fit(stints)": ALL,
    "br.save(fit, 'copy.nc')": ALL,
    "br.load('fit.nc')": ALL,
    "br.ratings(fit)": ALL,
    "br.ranks(fit)": ALL,
    "br.contrast(fit, *last.player_ids[:2])": ALL,
    "br.predict(fit, last)": ALL,
    "br.coverage(fit, last)": ALL,
    "br.career(fit, star)": SEVERAL,
    "br.improvement(fit, star)": SEVERAL,
    "br.aging_curve(fit)": SEVERAL,
    "br.projection(fit)": SEVERAL,
    "br.loo(fit)": ALL,
    "br.loo(fit, by='stint')": ALL,
    "br.compare(dict(enumerate(two)))": ALL,
    "br.compute_log_likelihood(fit)": ALL,
    "br.sample_posterior_predictive(fit)": LEAGUE_SIZED,
    "br.bootstrap(br.RidgeRAPM(0.03), last)": ALL,
    "refits()  # scikit-learn": ALL,
    "br.backtest({'nail': br.NailRAPM()}, stints)": SEVERAL,
    "br.plots.ratings(fit).savefig('plot.png')": ALL,
    "br.plots.ranks(fit).savefig('plot.png')": ALL,
    "br.plots.coverage(fit, last).savefig('plot.png')": ALL,
    "br.plots.pit(fit, last).savefig('plot.png')": ALL,
    "br.plots.penalty_path(validated).savefig('plot.png')": LEAGUE_SIZED,
    "br.plots.offense_defense(sides).savefig('plot.png')": LEAGUE_SIZED,
    "br.plots.bootstrap(resampled).savefig('plot.png')": LEAGUE_SIZED,
    "br.plots.careers(fit, [star]).savefig('plot.png')": SEVERAL,
    "br.plots.aging(fit).savefig('plot.png')": SEVERAL,
    "br.plots.backtest(scores).savefig('plot.png')": SEVERAL,
    "br.report(fit, 'page.html')": ALL,
}
COMMANDS = {
    "--help": ["NBA"],
    "demo": ["NBA"],
    "simulate league.parquet": ["NBA"],
    "fit stints.parquet": ALL,
    "report fit.nc": ALL,
    "backtest stints.parquet --model nail": SEVERAL,
    "fit stints.parquet --engine pymc  # first compile": ["NBA"],
    "fit stints.parquet --engine pymc": ["NBA"],
}
SCRIPT = """
import time, bayesrapm as br
for name in br.__all__:
    if name not in ('add_likelihood', 'as_result') or {needs_pymc}:
        getattr(br, name)
{inputs}
started = time.perf_counter()
{statement}
print(time.perf_counter() - started)
"""


def main():
    sizes = os.environ.get("BAYESRAPM_SIZES", ",".join(SIZES)).split(",")
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: prepare(size, Path(scratch, size)) for size in sizes}
        for title, jobs, measure in (
            ("Function", FUNCTIONS, function),
            ("Command", COMMANDS, command),
        ):
            heading(title, *sizes)
            for job, applies in jobs.items():
                row(f"`{job}`", *(measure(job, folders[s]) if s in applies else "" for s in sizes))


def prepare(size, folder):
    """Write a size's files from a child, since a process starts at its parent's peak memory."""
    folder.mkdir()
    run(["-c", f"from benchmarks.product import write; write({size!r})"], folder)
    return folder


def write(size):
    stints = SIZES[size]()
    br.write_stints(stints, "stints.parquet")
    br.write_stints(stints, "stints.csv")
    model = br.RandomWalkRAPM() if size in SEVERAL else br.RidgeRAPM(0.03)
    br.save(model.fit(stints), "fit.nc")


def function(statement, folder):
    needed = statement
    for name in reversed(INPUTS):
        needed += f" {INPUTS[name]}" * uses(needed, name)
    inputs = "\n".join(f"{name} = {made}" for name, made in INPUTS.items() if uses(needed, name))
    script = SCRIPT.format(inputs=inputs, statement=statement, needs_pymc="build" in statement)
    output, _, peak = run(["-c", script], folder)
    return f"{figure(float(output))} / {peak:.1f}"


def uses(code, name):
    return bool(re.search(rf"(?<![\w.']){name}\b", code))


def command(line, folder):
    words = line.partition("#")[0]
    # A cache of its own, which is empty for the first command and warm for the second.
    cache = {"PYTENSOR_FLAGS": f"base_compiledir={folder / 'cache'}"} if "pymc" in words else {}
    _, seconds, peak = run(["-m", "bayesrapm", *words.split()], folder, **cache)
    return f"{figure(seconds)} / {peak:.1f}"


def run(arguments, folder, **environment):
    """A Python process's output, seconds and peak memory in GB."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | environment
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments[-1]} failed in {folder.name}")
    return output, time.perf_counter() - started, usage.ru_maxrss / 1e6
