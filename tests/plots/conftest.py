import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import bayesrapm as br
from tests.plots.reader import Reader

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


@pytest.fixture(scope="package")
def turnovers(stints):
    """A fit over time of a count that is not points, and that a team tries to avoid."""
    rng = np.random.default_rng(1)
    slips = {
        f"{side}_slips": rng.poisson(0.15 * stints.possessions[:, number])
        for number, side in enumerate(["home", "away"])
    }
    target = br.Target("slips", higher_is_better=False, name="slips per 100 trips")
    model = br.RandomWalkRAPM(offense_defense=True, target=target, terms=[br.Effect("team")])
    return model.fit(stints.assign(**slips), draws=0, progressbar=False)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("the report is tested in a browser: put chromium on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom the sandbox cannot start
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            chromium_sandbox=not is_root,
            args=["--disable-gpu", "--disable-quic"],
        )


@pytest.fixture
def visit(browser):
    """Opens a report. Its test fails if the page requests anything, or a script goes wrong."""
    context, faults = browser.new_context(permissions=["clipboard-read"]), []
    context.set_default_timeout(20_000)

    def visit(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        own = (path.as_uri(), "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(path.as_uri())
        return Reader(page)

    yield visit
    context.close()
    assert faults == []
