import os
import re
import sys
import tracemalloc
from pathlib import Path

import pytest

import bayesrapm as br
from bayesrapm import limits


@pytest.fixture(scope="module")
def jobs(season):
    earlier, later = season.split(0.5)
    ridge = br.RidgeRAPM(0.1)
    idata = ridge.fit(earlier, draws=0)
    wide = br.simulate(teams=60, games=2, random_seed=0).stints
    return {
        "games": lambda: br.simulate(games=20, random_seed=0),
        "careers": lambda: br.simulate(teams=2, games=1, seasons=60, roster=200, random_seed=0),
        "coefficients": lambda: ridge.fit(wide, draws=0),
        "draws": lambda: ridge.fit(season, draws=5000),
        "resamples": lambda: br.bootstrap(ridge, earlier, resamples=1500),
        "standings": lambda: br.standings(idata, later.games, draws=50_000),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["games", "careers", "coefficients", "draws", "resamples", "standings"]
)
def test_a_job_runs_in_the_memory_that_it_takes_and_is_refused_in_far_less(jobs, name, monkeypatch):
    tracemalloc.start()
    try:
        jobs[name]()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    monkeypatch.setattr(limits, "_SURE_TO_FIT", 0)
    monkeypatch.setattr(limits, "machine_memory", lambda: peak)
    jobs[name]()
    monkeypatch.setattr(limits, "machine_memory", lambda: peak / 4)
    with pytest.raises(br.InputError, match=r"would need about .* GB, and this machine has .* GB"):
        jobs[name]()


def test_a_vast_league_is_refused_before_anything_is_drawn(monkeypatch):
    monkeypatch.delattr("bayesrapm.simulation.draws.draw_rosters")
    with pytest.raises(br.InputError, match=r"about 67,650 GB, and this machine has [\d.,]+ GB"):
        br.simulate(teams=1_000_000, seasons=100)


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are read as Linux keeps them")
def test_the_machines_memory_is_what_the_system_or_the_container_allows():
    allowed = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    root = Path("/sys/fs/cgroup")
    for file in [*root.glob("**/memory.max"), *root.glob("memory/**/memory.limit_in_bytes")]:
        allowed += map(int, re.findall(r"\d+", file.read_text()))
    assert any(limits.machine_memory() == pytest.approx(each, rel=0.1) for each in allowed)
