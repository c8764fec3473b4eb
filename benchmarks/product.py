"""Every public function and command at six sizes: seconds / gigabytes, for one run.

A function runs in a fork of a process that has done the imports and holds the inputs, which were
themselves made in forks. So it finds no cache warm but those on disk: the system's, and whatever
PyMC has compiled before. Its memory is the most that it adds to those inputs. A command's figures
cover its whole process.

`stints` is a league up to its last night, `tonight` that night, and `last` the latest season of
`stints`. `fit` is `ridge` for one season and `walk` for several.

BAYESRAPM_SIZES is a comma-separated list of sizes. BAYESRAPM_JOBS is a regular expression that
chooses jobs.
"""

import compileall
import multiprocessing
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.forking import Cost, gigabytes
from benchmarks.harness import heading, row
from benchmarks.jobs import ALL, COMMANDS, FUNCTIONS
from benchmarks.mirror import serving

CHECKOUT = Path(__file__).parents[1]


def main():
    sizes = os.environ.get("BAYESRAPM_SIZES", ",".join(ALL)).split(",")
    if unknown := set(sizes) - set(ALL):
        sys.exit(f"No size is named {min(unknown)}. The sizes are {', '.join(ALL)}.")
    # An installed package has its bytecode, and a checkout may not.
    compileall.compile_dir(CHECKOUT / "bayesrapm", quiet=1)
    with tempfile.TemporaryDirectory() as scratch, serving(scratch):
        costs = {size: measure(size, Path(scratch, size)) for size in sizes}
    for title, jobs in (("Function", FUNCTIONS), ("Command", COMMANDS)):
        heading(title, *sizes)
        for job in jobs:
            if any(job in each for each in costs.values()):
                row(f"`{job}`", *(cell(costs[size], job) for size in sizes))
    if any(None in each.values() for each in costs.values()):
        sys.exit("Some jobs failed.")


def cell(costs, job):
    return str(costs[job] or "failed") if job in costs else ""


def chosen(jobs, size):
    pattern = os.environ.get("BAYESRAPM_JOBS", "")
    return [job for job, sizes in jobs.items() if size in sizes and re.search(pattern, job)]


def measure(size, folder):
    """This process stays small, since a command's peak memory starts at its parent's."""
    folder.mkdir()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        jobs = chosen(FUNCTIONS, size), chosen(COMMANDS, size)
        costs, lines = pool.submit(functions, size, folder, *jobs).result()
    for job, line in lines.items():
        costs[job] = command(line, folder)
        print(f"{size}: {job}: {cell(costs, job)}", file=sys.stderr)
    return costs


def functions(*arguments):
    from benchmarks.workshop import work

    return work(*arguments)


def command(line, folder):
    # Caches of their own, which are empty for the first command that uses them.
    caches = {
        "BAYESRAPM_CACHE": "cache",
        "PYTENSOR_FLAGS": f"base_compiledir={folder / 'compiled'}",
    }
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "bayesrapm", *shlex.split(line, comments=True)],
        cwd=folder,
        env=os.environ | caches | {"PYTHONPATH": str(CHECKOUT)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        complaints = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        print(complaints, file=sys.stderr)
        return None
    return Cost(time.perf_counter() - started, gigabytes(usage))
