"""Men's and women's college games, which come from stats.ncaa.org."""

import numpy as np
import pandas as pd

from bayesrapm.data.cells import dates
from bayesrapm.data.games import TEAMS
from bayesrapm.data.players import merge_players
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.college import college_ids
from bayesrapm.io.columns import require
from bayesrapm.io.download.leagues import LeagueSeason
from bayesrapm.io.download.published import FINAL_SCORES, Published, slot_columns
from bayesrapm.io.download.transfer import Cache
from bayesrapm.io.players import parse_players

SLOTS = slot_columns(*SIDES)
GAME_COLUMNS = ["contest_id", "game_date", *SIDES]
ROW_COLUMNS = {
    "contest_id": "game_id",
    "period": "period",
    "poss_num": "play_order",
    "pts": "points",
}
ROSTER_COLUMNS = {"clean_name": "name", "position": "position", "ht_inches": "height_in"}


def fetch_season(cache: Cache, season: LeagueSeason) -> Published:
    with cache.table(_address(season, "possessions"), f"{season} possessions") as table:
        require(table, dict.fromkeys([*GAME_COLUMNS, *ROW_COLUMNS, "poss_team", *SLOTS]), advice="")
        games = _games(table[GAME_COLUMNS], season)
        rows = table.filter([*ROW_COLUMNS, *SLOTS, *(f"{slot}_clean_name" for slot in SLOTS)])
        rows = rows.rename(columns=ROW_COLUMNS).astype({"game_id": "str"})
        has_ball = [table["poss_team"] == table[side] for side in SIDES]
        rows["offense_is_home"] = np.select(has_ball, [1, 0], np.nan)
    try:
        with cache.table(_address(season, "schedule"), f"{season} schedule") as table:
            require(table, GAME_COLUMNS, advice="")
            # Players' ids hold their teams, so the possessions' spellings come first.
            games = games.combine_first(_games(table, season))
    except InputError as error:
        warn(f"{error} Games that have no possessions cannot be counted.", DataWarning)
    return Published(games, rows, SLOTS)


def fetch_players(cache: Cache, season: LeagueSeason, stints: Stints) -> pd.DataFrame:
    """The names that the lineups give, and more for those on a Division I roster."""
    try:
        with cache.table(_address(season, "team_rosters"), f"{season} rosters") as table:
            require(table, ["player", "team"], advice="")
            people = table.filter(ROSTER_COLUMNS).rename(columns=ROSTER_COLUMNS)
            people["player_id"] = college_ids(table["player"], table["team"])
            roster = parse_players(people.drop_duplicates("player_id"))
    except InputError as error:
        warn(f"{error} That season's players will have no position or height.", DataWarning)
        return stints.players
    return merge_players([stints.players, roster], stints.player_ids).reindex(stints.player_ids)


def _address(season: LeagueSeason, kind: str) -> str:
    stem = f"{season.league.replace('-', '_')}_{kind}"
    return f"{stem}/{stem}_{season.end_year}.parquet"


def _games(table: pd.DataFrame, season: LeagueSeason) -> pd.DataFrame:
    table = table.drop_duplicates("contest_id")
    games = pd.DataFrame({"season": season.label, "date": dates(table["game_date"])})
    games[list(TEAMS)] = table[list(SIDES)]
    scores = table.reindex(columns=["home_score", "away_score"]).astype(float)
    games[FINAL_SCORES] = scores.where(scores > 0).to_numpy()
    return games.set_axis(pd.Index(table["contest_id"].astype("str"), name="game_id"))
