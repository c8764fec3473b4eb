"""A mirror on the loopback interface, with a small league in the source's layout."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bayesrapm.io.download import transfer
from bayesrapm.io.download.sources import COUNTS

TEAMS = {10: "Ants", 20: "Bees", 30: "Cats"}
# The kind of game, its number, the day of the season, and the home and away teams.
GAMES = [(1, 1, 0, 10, 30), (2, 1, 5, 20, 10), (2, 2, 6, 30, 20), (2, 3, 9, 10, 30)]
GAMES += [(2, 4, 11, 20, 30), (4, 101, 30, 10, 20)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        status, headers, body = 404, {}, b""
        if self.path in server.files:
            status, body = 200, server.files[self.path]
            version = hashlib.sha256(body).hexdigest()
            given, asked = server.validator
            headers = {given: version, "Content-Length": len(body)}
            if self.headers[asked] == version:
                status, headers, body = 304, {}, b""
        if server.faults.get(self.path):
            fault = server.faults[self.path].pop(0)
            status, headers, body = (200, headers, body[:100]) if fault == "cut" else (*fault, b"")
        server.answers.append((self.path, status))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Mirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.faults, self.answers, self.pauses = {}, {}, [], []
        self.validator = ("ETag", "If-None-Match")

    def publish(self, files):
        """Serve a season's tables, as they now stand. One that is None is withdrawn."""
        for name, path in files.paths.items():
            self.files.pop(path, None)
            if (table := getattr(files, name)) is not None:
                self.files[path] = table.to_parquet(index=False)

    def statuses(self, path):
        return [status for asked, status in self.answers if asked == path]


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with Mirror() as server:
        monkeypatch.setenv("BAYESRAPM_SOURCE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("BAYESRAPM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        clock = SimpleNamespace(sleep=server.pauses.append, time=lambda: 0)
        monkeypatch.setattr(transfer, "time", clock)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def play(game_id, home, away, rng):
    """Four periods of 20 possessions. Each team has six players, numbered from 100 × its id."""
    for number in range(80):
        offense, defense = (home, away) if number % 2 else (away, home)
        row = {"game_id": game_id, "period": number // 20 + 1, "possession_number": number + 1}
        row |= {"offense_team_id": offense, "defense_team_id": defense, "count_as_possession": True}
        for prefix, team in {"off": offense, "def": defense}.items():
            five = [100 * team + n for n in range(6) if n != 5 - number // 14]
            row |= {f"{prefix}_player_{slot}": player for slot, player in enumerate(five, start=1)}
        two, three, free = np.eye(5, 3, dtype=int)[rng.integers(5)]
        row |= {"fg2m": two, "fg3m": three, "ftm": free, "fg3a": three + 1}
        yield row | {"points": 2 * two + 3 * three + free}


def box_lines(game_id, team):
    """The team's five starters, a substitute, and a seventh who does not play."""
    for n, minutes in enumerate(["34:30"] * 5 + ["PT07M15.00S", ""]):
        line = {"game_id": game_id, "team_id": team, "person_id": 100 * team + n}
        line |= {"first_name": "Player", "family_name": str(100 * team + n), "minutes": minutes}
        line |= {"position": "F" * (n < 5), "field_goals_attempted": 30, "field_goals_made": 12}
        yield line | {name: value for value, name in enumerate(reversed(COUNTS.values()))}


@pytest.fixture
def professional(server):
    """Publishes a season that ends in a given year, with every draft up to it."""

    def publish(league="nba", year=2023, opening=None):
        start, rng = year - (league == "nba"), np.random.default_rng(year)
        possessions, schedule, box_scores = [], [], []
        for kind, number, day, home, away in GAMES:
            game_id = f"{'00' if league == 'nba' else '10'}{kind}{start % 100:02d}{number:05d}"
            rows = pd.DataFrame(play(game_id, home, away, rng)).assign(season=year)
            date = pd.Timestamp(opening or f"{start}-10-13") + pd.Timedelta(days=day)
            game = {"game_id": game_id, "season": year, "game_date": f"{date:%Y-%m-%d}"}
            game["matchup"] = f"T{home} vs. T{away}"
            for side, team in {"home": home, "away": away}.items():
                game |= {f"{side}_team_id": team, f"{side}_team_name": TEAMS[team]}
                game[f"{side}_team_abbreviation"] = f"T{team}"
                game[f"{side}_pts"] = rows["points"][rows["offense_team_id"] == team].sum()
                box_scores += box_lines(game_id, team)
            possessions.append(rows)
            schedule.append(game)
        ana = {"player_id": 1000, "player": "Ana Žiga", "birth_date": f"FEB 19, {start - 27}"}
        ana |= {"position": "C", "height": "6-11", "exp": "1"}
        stems = {"possessions": f"{league}_possessions", "schedules": f"{league}_schedule"}
        stems |= {"rosters": "rosters", "player_boxscores": "player_boxscores"}
        files = SimpleNamespace(
            possessions=pd.concat(possessions, ignore_index=True),
            schedules=pd.DataFrame(schedule),
            rosters=pd.DataFrame([ana | {"team_id": team} for team in (10, 20)]),
            player_boxscores=pd.DataFrame(box_scores),
            paths={k: f"/{league}_stats_{k}/{stem}_{year}.parquet" for k, stem in stems.items()},
        )
        server.publish(files)
        for filed in range(1997, year + 1):
            picks = {"person_id": [1000 if filed == 2015 else filed + 5000], "overall_pick": [41]}
            draft = pd.DataFrame(picks).to_parquet()
            server.files[f"/{league}_stats_draft/draft_{filed}.parquet"] = draft
        return files

    return publish


@pytest.fixture
def files(professional):
    return professional()


@pytest.fixture
def college(server, files):
    """Publishes the same regular games as a college season. The Cats are outside Division I."""

    def publish(league="mbb"):
        games = files.schedules[files.schedules["game_id"].str[2] == "2"]
        schedule = pd.DataFrame(
            {
                "contest_id": games["game_id"].str[-1] + "77",
                "game_date": pd.to_datetime(games["game_date"]).dt.strftime("%m/%d/%Y"),
                "home": games["home_team_name"],
                "away": games["away_team_name"],
                "home_score": games["home_pts"],
                "away_score": games["away_pts"],
            }
        )
        rows = files.possessions.merge(schedule.assign(game_id=games["game_id"]), on="game_id")
        table = rows[["contest_id", "game_date", "home", "away", "period"]].assign(
            poss_num=rows["possession_number"],
            poss_team=rows["offense_team_id"].map(TEAMS),
            pts=rows["points"],
            season=2023,
        )
        # Every team has the same six names.
        names = dict(enumerate(["AL.LEE", "BO.LEE", "CY.LEE", "DI.LEE", "ED.LEE", "JO.MCCOY"]))
        for side in ("home", "away"):
            for slot in range(1, 6):
                table[f"{side}_{slot}"] = (rows[f"off_player_{slot}"] % 100).map(names)
        roster = {"team": ["Ants", "Bees"], "player": "JO.MCCOY", "clean_name": "Jo McCoy"}
        kinds = ["possessions", "schedule", "team_rosters"]
        published = SimpleNamespace(
            possessions=table,
            schedule=schedule,
            team_rosters=pd.DataFrame(roster | {"player_id": ["1", "2"], "ht_inches": [70, 81]}),
            paths={k: f"/ncaa_{league}_{k}/ncaa_{league}_{k}_2023.parquet" for k in kinds},
        )
        server.publish(published)
        return published

    return publish
