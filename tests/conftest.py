import gc
import os
from pathlib import Path

import pytest

import bayesrapm as br


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Workers already use every core, and BLAS threads would only wait for each other."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark every test on real seasons or in a browser as slow, before `-m` selects by marks."""
    for item in items:
        if {"real_data", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """The collector would otherwise walk every imported library, again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("BAYESRAPM_DATA"):
        pytest.skip("set BAYESRAPM_DATA to a folder of real seasons")
    return Path(os.environ["BAYESRAPM_DATA"])


@pytest.fixture(scope="session")
def nba(real_data):
    """Ten real seasons."""
    files = sorted((real_data / "nba").glob("*.parquet"))
    return br.read_stints(files, players=real_data / "players.csv")


@pytest.fixture(scope="session")
def nba_season(nba):
    return nba.select(season="2022-23")


@pytest.fixture(scope="session")
def season():
    """One simulated season of a small league."""
    return br.simulate(teams=6, games=30, roster=10, random_seed=11).stints


@pytest.fixture(scope="session")
def seasons():
    """Four simulated seasons, with rookies, retirements and gaps."""
    return br.simulate(teams=6, games=20, seasons=4, roster=10, random_seed=12).stints
