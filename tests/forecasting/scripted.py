"""Leagues of two a side that follow a script, so that answers can be worked out by hand.

Teams are numbered from 0 and named "A", "B"... Each plays on every second day, in four stints of
25 possessions. Unless the script says otherwise, team t has the players 100 + t and 200 + t.
"""

import numpy as np
import pandas as pd

import bayesrapm as br

NAMES = list("ABCDEFGHIJ")
TEAMS = ["home_team", "away_team"]
DAY = pd.Timedelta(days=1)


def regulars(season, turn, team, quarter):
    return 100 + team, 200 + team


def round_robin(season, turns, teams=6):
    """A season's schedule, in which every team plays once in each turn."""
    rows = []
    for turn in range(turns):
        order = [0, *np.roll(range(1, teams), turn)]
        for game in range(teams // 2):
            pair = [NAMES[order[game]], NAMES[order[-1 - game]]]
            day = pd.Timestamp(2000 + season, 10, 1) + 2 * turn * DAY
            rows.append([f"{season}-{turn}-{game}", day, *pair[:: (-1) ** turn]])
    return pd.DataFrame(rows, columns=["game_id", "date", *TEAMS])


def script(turns, lineup=regulars, rating=lambda player, season: 0, teams=6, noise=12, lead=0):
    """Stints as a table. `turns` has each season's length, and `noise` is a game's sd.

    Each point of lead adds `lead` points per 100 possessions to what follows. No game is tied.
    """
    rng, rows = np.random.default_rng(0), []
    for season, length in enumerate(turns):
        for number, game in enumerate(round_robin(season, length, teams).to_dict("records")):
            game["season"], ahead = f"{2000 + season}-{season + 1:02d}", 0
            for quarter in range(4):
                home, away = (
                    lineup(season, number // (teams // 2), NAMES.index(game[team]), quarter)
                    for team in TEAMS
                )
                edge = sum(rating(p, season) for p in home) - sum(rating(p, season) for p in away)
                margin = round(rng.normal((edge + lead * ahead) / 4, noise / 2))
                if quarter == 3 and ahead + margin == 0:
                    margin += rng.choice([-1, 1])
                ahead += margin
                points = {"home_points": 28 + margin - margin // 2, "away_points": 28 - margin // 2}
                slots = zip(["home_1", "home_2", "away_1", "away_2"], [*home, *away], strict=True)
                rows.append(game | points | dict(slots) | {"period": quarter + 1})
    return pd.DataFrame(rows).assign(home_possessions=25, away_possessions=25)


def fit(table, model=None, **options):
    """By default with hardly any shrinkage, so that ratings are near the script's."""
    stints = br.Stints.from_frame(table, **options)
    return (model or br.RidgeRAPM(0.001)).fit(stints, draws=0, progressbar=False)


def walk(**settings):
    """A random walk that has nothing to learn but the ratings."""
    scales = {"entry_sd": 10, "drift_sd": 1, "persistence": 1}
    return br.RandomWalkRAPM(**scales | {"covariates": (), "player_covariates": ()} | settings)


def rosters_of(*firsts, teams=6):
    """Team t has the player first + t, for each first."""
    rows = [(NAMES[team], first + team) for team in range(teams) for first in firsts]
    return pd.DataFrame(rows, columns=["team", "player_id"])
