"""NBA and WNBA box scores, as a row for each player in each game."""

import pandas as pd

from bayesrapm.data.games import TEAMS
from bayesrapm.io.columns import require
from bayesrapm.io.download.leagues import LeagueSeason
from bayesrapm.io.download.professional import file_address
from bayesrapm.io.download.transfer import Cache

COUNTS = {
    "fg3a": "three_pointers_attempted",
    "fg3m": "three_pointers_made",
    "fta": "free_throws_attempted",
    "ftm": "free_throws_made",
    "oreb": "rebounds_offensive",
    "dreb": "rebounds_defensive",
    "tov": "turnovers",
    "ast": "assists",
    "stl": "steals",
    "blk": "blocks",
    "pf": "fouls_personal",
}
FIELD_GOALS = ["field_goals_attempted", "field_goals_made"]
# 34:12, or PT34M12.00S
CLOCK = r"^(?:PT)?(\d+(?:\.\d+)?)(?:[:M](\d+(?:\.\d+)?)?S?)?$"
STARTERS = 5


def fetch_box_scores(cache: Cache, season: LeagueSeason) -> pd.DataFrame:
    file = file_address(season, "player_boxscores", "player_boxscores")
    with cache.table(file, f"{season} box scores") as table:
        about = ["game_id", "team_id", "person_id", "position", "minutes"]
        require(table, [*about, *FIELD_GOALS, *COUNTS.values()], advice="")
        return table.assign(game_id=table["game_id"].astype("str").str.zfill(10))


def game_logs(box_scores: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """The lines of those who played in these games, with teams and seasons as in the stints."""
    clock = box_scores["minutes"].astype("str").str.extract(CLOCK).astype(float).fillna(0)
    lines = box_scores.assign(minutes=clock[0] + clock[1] / 60).dropna(subset="person_id")
    lines = lines[(lines["minutes"] > 0) & lines["game_id"].isin(games.index)]
    lines = lines.drop_duplicates(["game_id", "person_id"])
    game = games.loc[lines["game_id"]].set_axis(lines.index)
    home, away = (game[team] for team in TEAMS)
    # Only starters have a position, but where everyone has one they are listed first.
    placed = lines["position"].fillna("").astype("str").str.strip() != ""
    order = placed.groupby([lines["game_id"], lines["team_id"]]).cumsum()
    counts = {ours: lines[theirs] for ours, theirs in COUNTS.items()}
    attempted, made = (lines[name] for name in FIELD_GOALS)
    twos = {"fg2a": attempted - counts["fg3a"], "fg2m": made - counts["fg3m"]}
    logs = pd.DataFrame(
        {
            "season": game["season"],
            "date": game["date"].dt.date,
            "game_id": lines["game_id"],
            "team": home.where(lines["team_id"] == game["home_team_id"], away),
            "player_id": lines["person_id"].astype("int64"),
            "minutes": lines["minutes"].round(2),
            "starter": placed & (order <= STARTERS),
        }
    )
    return logs.join(pd.DataFrame(twos | counts).fillna(0).astype("int16"))
