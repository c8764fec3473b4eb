"""NBA and WNBA games and possessions, which come from the leagues' own sites."""

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.calendar import PLAYOFF_DIGIT, REGULAR_DIGIT
from bayesrapm.data.cells import dates
from bayesrapm.data.games import TEAMS
from bayesrapm.io.columns import require
from bayesrapm.io.download.leagues import LeagueSeason
from bayesrapm.io.download.published import FINAL_SCORES, Published, slot_columns
from bayesrapm.io.download.transfer import Cache, NotPublishedError
from bayesrapm.io.games import TEAM_IDS

SLOTS = slot_columns("off_player", "def_player")
NEEDED = ["game_id", "period", "offense_team_id", "points", *SLOTS]
POINTS_FOR = {"fg2m": 2, "fg3m": 3, "ftm": 1}
# From July 2020 both leagues finished their seasons at a single site in Florida.
BUBBLE = (pd.Timestamp("2020-07-01"), pd.Timestamp("2020-10-31"))


def file_address(season: LeagueSeason, kind: str, stem: str) -> str:
    return f"{season.league}_stats_{kind}/{stem}_{season.end_year}.parquet"


def fetch_season(cache: Cache, season: LeagueSeason, playoffs: bool) -> Published:
    games = _games(cache, season, playoffs)
    file = file_address(season, "possessions", f"{season.league}_possessions")
    try:
        with cache.table(file, f"{season} possessions") as table:
            require(table, NEEDED, advice="")
            rows = _of_stage(table, playoffs).drop(columns="season", errors="ignore")
    except NotPublishedError:
        if games[FINAL_SCORES].notna().any(axis=None):
            raise
        return Published(games, pd.DataFrame(columns=NEEDED), SLOTS)  # before opening night
    # The source's points are differences of a score that has glitches. Its tallies do not.
    if set(POINTS_FOR) <= set(rows.columns):
        rows["points"] = sum(worth * rows[shot] for shot, worth in POINTS_FOR.items())
    has_ball = [rows["offense_team_id"] == rows["game_id"].map(games[side]) for side in TEAM_IDS]
    rows["offense_is_home"] = np.select(has_ball, [1, 0], np.nan)
    return Published(games, rows, SLOTS)


def _games(cache: Cache, season: LeagueSeason, playoffs: bool) -> pd.DataFrame:
    file = file_address(season, "schedules", f"{season.league}_schedule")
    with cache.table(file, f"{season} schedule") as table:
        names = [f"{team}_name" for team in TEAMS]
        require(table, ["game_id", "game_date", *TEAM_IDS, *names], advice="")
        table = _of_stage(table, playoffs).drop_duplicates("game_id", keep="last")
        games = table[["game_id", *TEAM_IDS]].assign(
            season=season.label, date=dates(table["game_date"]), playoffs=playoffs
        )
        # A game that was called off may be final at 0-0.
        scores = table.reindex(columns=["home_pts", "away_pts"]).astype(float)
        games[FINAL_SCORES] = scores.where(scores > 0).to_numpy()
        games["neutral"] = games["date"].between(*BUBBLE) | _has_no_host(table)
        by_id = _team_names(table.iloc[games["home_points"].isna().argsort(kind="stable")])
        teams = {team: games[f"{team}_id"].map(by_id) for team in TEAMS}
        return games.assign(**teams).set_index("game_id")


def _of_stage(table: pd.DataFrame, playoffs: bool) -> pd.DataFrame:
    ids = table["game_id"].astype("str").str.zfill(10)
    wanted = ids.str.slice(2, 3) == (PLAYOFF_DIGIT if playoffs else REGULAR_DIGIT)
    return table.assign(game_id=ids)[wanted]


def _has_no_host(table: pd.DataFrame) -> pd.Series:
    """At a neutral site, such as Paris, even the home team's matchup reads "SAS @ IND"."""
    text = table.reindex(columns=["matchup", "home_team_abbreviation"]).astype("str")
    return text["matchup"].str.extract("^(.+) @ ", expand=False) == text["home_team_abbreviation"]


def _team_names(table: pd.DataFrame) -> pd.Series:
    """Each team's first spelling. Games to come are from another feed, which has its own."""
    ids = table[list(TEAM_IDS)].to_numpy().ravel()
    names = cells.texts(pd.Series(table[[f"{team}_name" for team in TEAMS]].to_numpy().ravel()))
    return names.groupby(ids).first()
