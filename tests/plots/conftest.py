import pytest

import bayesrapm as br

AWKWARD = ["<script>alert(1)</script>", "=1+1", r"A$AP $\frac", "姚明", "Jokić", "Twin", "Twin"]


@pytest.fixture(scope="package")
def stints():
    return br.simulate(teams=4, games=24, seasons=3, roster=8, random_seed=1).stints


@pytest.fixture(scope="package")
def season(stints):
    return stints.select(season=stints.seasons[-1])


@pytest.fixture(scope="package")
def ridge(season):
    return br.RidgeRAPM().fit(season, draws=0, random_seed=1)


@pytest.fixture(scope="package")
def sides(season):
    return br.RidgeRAPM(offense_defense=True).fit(season, draws=0, random_seed=1)


@pytest.fixture(scope="package")
def walk(stints):
    return br.RandomWalkRAPM().fit(stints, draws=50, random_seed=1, progressbar=False)


@pytest.fixture(scope="package")
def awkward(season):
    """A fit whose first players, by id, have the names in AWKWARD."""
    players = season.players.loc[season.player_ids].copy()
    players.loc[players.index[: len(AWKWARD)], "name"] = AWKWARD
    renamed = br.Stints.from_frame(season.frame, players=players.reset_index())
    return br.RidgeRAPM(penalty=0.1, offense_defense=True).fit(renamed, draws=20, random_seed=1)
