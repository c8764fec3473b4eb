"""Small leagues with known records, and their tables as other sources write them."""

import numpy as np
import pandas as pd

import bayesrapm as br

TEAMS = ["home_team", "away_team"]
NBA = pd.DataFrame(
    [
        ("Celtics", "Boston Celtics", "BOS", 1610612738),
        ("Nets", "Brooklyn Nets", "BKN", 1610612751),
        ("Clippers", "LA Clippers", "LAC", 1610612746),
        ("Lakers", "Los Angeles Lakers", "LAL", 1610612747),
        ("76ers", "Philadelphia 76ers", "PHI", 1610612755),
        ("Trail Blazers", "Portland Trail Blazers", "POR", 1610612757),
    ],
    columns=["nickname", "full", "abbreviation", "id"],
).set_index("nickname")


def small_nba(seasons=2, games=20, seed=5):
    """Six NBA teams with the league's game ids. No game is tied."""
    stints = br.simulate(teams=6, games=games, seasons=seasons, roster=9, random_seed=seed).stints
    frame = stints.frame
    frame[TEAMS] = frame[TEAMS].replace({f"Team 0{n + 1}": t for n, t in enumerate(NBA.index)})
    number = frame.groupby("season")["game_id"].transform(lambda ids: ids.factorize()[0] + 1)
    frame["game_id"] = "002" + frame["season"].str[2:4] + number.map("{:05d}".format)
    margin = (
        (frame["home_points"] - frame["away_points"]).groupby(frame["game_id"]).transform("sum")
    )
    frame.loc[(margin == 0) & ~frame["game_id"].duplicated(keep="last"), "home_points"] += 1
    return br.Stints.from_frame(frame, players=stints.players)


def scored(stints):
    """The games, with the points that their stints add up to."""
    totals = stints.frame.groupby("game_id")[["home_points", "away_points"]].sum().astype(int)
    return stints.games[["date", *TEAMS]].join(
        totals.set_axis(["home_score", "away_score"], axis=1)
    )


def wins(games):
    winners = np.where(games["home_score"] > games["away_score"], *(games[team] for team in TEAMS))
    teams = sorted(set(games[TEAMS].to_numpy().ravel()))
    return pd.Series(winners).value_counts().reindex(teams, fill_value=0).to_dict()


def spelled(games, form):
    return games.assign(**{team: games[team].map(NBA[form]) for team in TEAMS})


def game_logs(stints):
    """Each player's minutes and counts, which depend on nothing but the game's stints."""
    frame = stints.frame
    seats = [
        frame[["game_id", "date"]].assign(
            player_id=frame[f"{side}_{place}"],
            minutes=0.4 * frame[f"{side}_possessions"],
            ast=(frame[f"{side}_points"] // 4).astype(int),
        )
        for side in ("home", "away")
        for place in range(1, 6)
    ]
    return pd.concat(seats).groupby(["game_id", "date", "player_id"]).sum().reset_index()
