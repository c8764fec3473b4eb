"""The manual's code runs as it is written, its commands are valid, and its links lead somewhere."""

import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import bayesrapm as br
from bayesrapm.cli.arguments import parser
from tests.planted import SIDES, detailed

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Diagnostics and tied games are tested elsewhere. Here they are shown, as they are to a reader.
pytestmark = pytest.mark.filterwarnings(
    "default::bayesrapm.SamplingWarning", "default:Games with no known winner"
)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    found = FENCED.findall(page.read_text(encoding="utf-8"))
    return [code for marked, code in found if marked == language]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def offense_rows(frame):
    """A row for each team's offense in each stint, with no dates or teams."""
    lineups = frame.filter(regex=r"^game_id|period|_\d$")
    rows = [
        lineups.assign(
            offense_is_home=side == "home",
            possessions=frame[f"{side}_possessions"],
            points=frame[f"{side}_points"],
        )
        for side in SIDES
    ]
    return pd.concat(rows).sort_index(kind="stable")


def game_logs(frame):
    """A row for each player in each game, with the tallies of the team while they were on court."""
    seats = [
        frame[["game_id", "date"]].assign(
            team=frame[f"{side}_team"],
            player_id=frame[f"{side}_{place}"],
            minutes=0.48 * frame[f"{side}_possessions"],
            fg3a=frame[f"{side}_fg3a"],
        )
        for side in SIDES
        for place in range(1, 6)
    ]
    return pd.concat(seats).groupby(["game_id", "date", "team", "player_id"]).sum().reset_index()


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """Every file that the manual reads, from a small simulated league."""
    folder = tmp_path_factory.mktemp("manual")
    league = br.simulate(teams=6, games=40, seasons=3, random_seed=1)
    stints = detailed(league)
    frame, games, logs = stints.frame, stints.games, game_logs(stints.frame)
    last = stints.select(season=stints.seasons[-1])
    to_come = last.games[["date", "home_team", "away_team"]].reset_index(drop=True)
    to_come["date"] += pd.DateOffset(years=1)
    tables = {
        "stints.csv": frame,
        "players.csv": stints.players,
        "possessions.parquet": offense_rows(last.frame),
        "games.csv": games[["date", "home_team", "away_team"]],
        "game-logs.parquet": logs,
        "rosters.csv": logs[["game_id", "team", "player_id"]],
        "lines.csv": games[[]].assign(closing=2.5),
        "darko.csv": league.truth[["season", "player_id"]].assign(dpm=league.truth["rating"]),
        "tonight.csv": to_come.head(3),
        "schedule.csv": to_come,
    }
    for name, table in tables.items():
        br.write_table(table, folder / name)

    players = last.players.copy()
    players.loc[last.player_ids[0], "name"] = "Nikola Jokić"
    (folder / "data").mkdir()
    br.write_stints(replace(last, players=players), folder / "data/nba-2022-23.parquet")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(blocks(page, "python"))], ids=lambda page: page.name
)
def test_a_pages_code_runs(page, readers_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "reader"))
    names = {}
    try:
        for block in blocks(page, "python"):
            exec(compile(block, page.name, "exec"), names)
    finally:
        plt.close("all")


@every_page
def test_only_code_that_downloads_is_left_unrun(page):
    for marked, code in FENCED.findall(page.read_text(encoding="utf-8")):
        if marked.startswith("py") and marked != "python":
            assert "br.download(" in code


@every_page
def test_commands_have_valid_options(page):
    script = "".join(blocks(page, "sh")).replace("\\\n", " ")
    for arguments in re.findall(r"^bayesrapm (.*)", script, re.MULTILINE):
        parser().parse_args(shlex.split(arguments))


def test_the_api_page_lists_every_public_name():
    page = prose(ROOT / "docs/api.md")
    assert [name for name in br.__all__ if not re.search(rf"`{name}\b", page)] == []


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in anchors(target), f"{path}#{anchor}"
