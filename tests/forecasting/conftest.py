import pytest

import bayesrapm as br


@pytest.fixture(scope="package")
def league():
    return br.simulate(teams=8, games=30, seasons=3, roster=10, entry_sd=4, random_seed=3)


@pytest.fixture(scope="package")
def halves(league):
    """The stints up to the middle of the last season, and the rest."""
    return league.stints.split(1 / 6)


@pytest.fixture(scope="package")
def walk(halves):
    return br.RandomWalkRAPM().fit(halves[0], draws=0, progressbar=False)


@pytest.fixture(scope="package")
def ridge(halves):
    """With no covariates, so that its forecasts can be worked out from its ratings."""
    return br.RidgeRAPM(0.05, window=1).fit(halves[0], draws=0)


@pytest.fixture(scope="package")
def schedule(halves):
    return halves[1].games[["date", "home_team", "away_team"]]


@pytest.fixture(scope="package")
def tonight(schedule):
    return schedule[schedule["date"] == schedule["date"].min()]
