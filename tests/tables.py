"""Tables for the tests of reading and of Stints."""

import re

import numpy as np
import pandas as pd
import pytest

import bayesrapm as br

TEAM_IDS = {"Ants": 10, "Bees": 20, "Cats": 30}
GAMES = [
    ("0022200001", "2022-10-18", "Bees", "Ants"),
    ("0022200002", "2022-10-19", "Cats", "Bees"),
    ("0022200003", "2022-11-02", "Ants", "Cats"),
    ("0022200004", "2022-11-02", "Bees", "Cats"),
]
# Who sits out in each stint. The first lineup comes back, so runs differ from matchups.
ROTATION = [6, 1, 6, 2, 3, 4, 5, 1, 2, 3]


@pytest.fixture
def table():
    """Forty stints of four games, in the stint layout."""
    rng = np.random.default_rng(0)
    rows = []
    for game_id, date, *teams in GAMES:
        for resting in ROTATION:
            row = {"season": "2022-23", "game_id": game_id, "date": date}
            for side, team in zip(["home", "away"], teams, strict=True):
                players = [TEAM_IDS[team] * 10_000 + n for n in range(1, 7) if n != resting]
                row |= {f"{side}_{slot}": player for slot, player in enumerate(players, start=1)}
                row |= {f"{side}_team": team, f"{side}_possessions": 3}
                row[f"{side}_points"] = rng.integers(0, 4)
            rows.append(row)
    return pd.DataFrame(rows)


@pytest.fixture
def possessions(table):
    """The same games, a row per possession, under sportsdataverse's names."""
    rows = []
    for stint in table.to_dict("records"):
        for turn, (offense, defense) in enumerate([("home", "away"), ("away", "home")] * 3):
            row = {"game_id": stint["game_id"], "season": 2023}
            row["offense_team_id"] = TEAM_IDS[stint[f"{offense}_team"]]
            row["points"] = stint[f"{offense}_points"] if turn < 2 else 0
            for prefix, side in [("off", offense), ("def", defense)]:
                row |= {f"{prefix}_player_{n}": stint[f"{side}_{n}"] for n in range(1, 6)}
            rows.append(row)
    return pd.DataFrame(rows)


@pytest.fixture
def schedule():
    games = pd.DataFrame(
        GAMES, columns=["game_id", "game_date", "home_team_name", "away_team_name"]
    )
    return games.assign(
        home_team_id=games["home_team_name"].map(TEAM_IDS),
        away_team_id=games["away_team_name"].map(TEAM_IDS),
    )


@pytest.fixture
def players():
    return pd.DataFrame(
        {
            "player_id": [100001, 100002, 999],
            "name": ["Ana Žiga", "=1+1", "Nobody"],
            "birth_date": ["1965-02-19", None, "2001-01-02"],
            "draft_pick": [41, None, 3],
        }
    )


@pytest.fixture(scope="session")
def league():
    """Thirty whole games, enough to judge a table's counts and order by."""
    return br.simulate(teams=6, games=10, roster=10, random_seed=3).stints


@pytest.fixture
def rows(league):
    return league.frame


def one_row_per_possession(rows):
    """Home and away lineups, the team with the ball and its points, spread over the stint."""
    records = []
    for stint in rows.to_dict("records"):
        shared = {k: v for k, v in stint.items() if not k.endswith(("_points", "_possessions"))}
        trips = {side: int(stint[f"{side}_possessions"]) for side in ("home", "away")}
        for turn in range(max(trips.values())):
            for side in (side for side in trips if turn < trips[side]):
                points = (int(stint[f"{side}_points"]) + turn) // trips[side]
                records.append(shared | {"poss_team": stint[f"{side}_team"], "pts": points})
    return pd.DataFrame(records)


def matchup_totals(stints):
    """What a fit sees, whichever way the rows were cut."""
    frame = stints.frame
    keys = ["season", "date", "game_id", "home_team", "away_team", *frame.filter(regex=r"_\d$")]
    return frame.groupby(keys)[list(frame.filter(regex="_(possessions|points)$"))].sum()


def renamed(table, pattern, replacement):
    return table.rename(columns=lambda name: re.sub(pattern, replacement, name))


def who_played(stints):
    """A row for each player in each game: game_id, season, date, team and possessions."""
    frame = stints.frame.assign(possessions=stints.weight)
    places = [
        frame.assign(team=frame[f"{side}_team"], player_id=frame[f"{side}_{slot + 1}"])
        for side in ("home", "away")
        for slot in range(stints.lineups.shape[2])
    ]
    keys = ["game_id", "season", "date", "team", "player_id"]
    return pd.concat(places).groupby(keys)["possessions"].sum().reset_index()
