"""NBA and WNBA stints, made from the possessions that sportsdataverse publishes."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayesrapm.data.combine import concat
from bayesrapm.data.players import merge_players, with_id_type
from bayesrapm.data.selection import Labels, listed
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.files import PathLike
from bayesrapm.io.build import build_stints
from bayesrapm.io.columns import require
from bayesrapm.io.players import parse_players
from bayesrapm.io.schedule import read_schedule
from bayesrapm.io.source import Season, fetch
from bayesrapm.io.tables import opened
from bayesrapm.io.write import write_stints, write_table

CREDIT = "Data from NBA.com and WNBA.com, as published by sportsdataverse (sportsdataverse.org)."

# The third digit of a game id. Others mark preseason, all-star, play-in and cup final games.
REGULAR_SEASON, PLAYOFFS = "2", "4"
ROSTER_COLUMNS = ["player_id", "player", "birth_date", "position"]


def download(
    league: str,
    seasons: Labels,
    *,
    playoffs: bool = False,
    folder: PathLike | None = None,
    refresh: bool = False,
) -> Stints:
    """Stints of whole seasons, with players' names and birth dates, from sportsdataverse.

    Parameters
    ----------
    league
        "nba" (from 1996-97) or "wnba" (from 1997).
    seasons
        One or several, as "2022-23" for the NBA and 2022 for the WNBA. A bare year is the one in
        which the season starts.
    playoffs
        The playoffs instead of the regular season.
    folder
        Where to save the stints as well, as `download_files` does.
    refresh
        Fetch the files even if the cache has them from after the season's end.
    """
    parts = []
    for season in _seasons(league, seasons):
        parts.append(_download_season(season, playoffs, refresh))
        if folder is not None:
            _save(parts[-1], _stints_path(folder, season, playoffs))
    return concat(parts)


def download_files(
    league: str, seasons: Labels, folder: PathLike, *, playoffs: bool = False, refresh: bool = False
) -> list[Path]:
    """Save a Parquet file of stints per season, and add their players to players.csv.

    Returns the seasons' paths, then that of players.csv if any names were found.
    """
    wanted = _seasons(league, seasons)
    labels = [season.label for season in wanted]
    stints = download(league, labels, playoffs=playoffs, folder=folder, refresh=refresh)
    paths = [_stints_path(folder, season, playoffs) for season in wanted]
    return paths if stints.players.empty else [*paths, Path(folder, "players.csv")]


def _seasons(league: str, labels: Labels) -> list[Season]:
    seasons = sorted({Season.parse(str(league).lower(), label) for label in listed(labels)})
    if not seasons:
        raise InputError("Name at least one season to download.")
    return seasons


def _download_season(season: Season, playoffs: bool, refresh: bool) -> Stints:
    path = fetch(season, "possessions", refresh)
    schedule = read_schedule(fetch(season, "schedules", refresh))
    with opened(path, "possessions") as table:
        require(table, ["game_id"], advice="")
        game_type = table["game_id"].astype("str").str.slice(-8, -7)
        table = table[game_type == (PLAYOFFS if playoffs else REGULAR_SEASON)]
        if table.empty:
            raise InputError(f"it has no {'playoff' if playoffs else 'regular-season'} games yet.")
        stints = build_stints(table.assign(season=season.label), path.name, {}, schedule, False)
    try:
        return replace(stints, players=with_id_type(_roster(season, refresh), stints.player_ids))
    except InputError as error:
        warn(f"{error} That season's players will go by their ids.", DataWarning)
        return stints


def _roster(season: Season, refresh: bool) -> pd.DataFrame:
    with opened(fetch(season, "rosters", refresh), "roster") as table:
        require(table, ["player_id"], advice="")
        return parse_players(table.filter(ROSTER_COLUMNS).drop_duplicates("player_id", keep="last"))


def _stints_path(folder: PathLike, season: Season, playoffs: bool) -> Path:
    return Path(folder, f"{season.league}-{season.label}{'-playoffs' if playoffs else ''}.parquet")


def _save(stints: Stints, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_stints(stints, path)
    if stints.players.empty:
        return
    players_path, tables = path.with_name("players.csv"), [stints.players]
    if players_path.exists():  # What is there wins: the user may have corrected or added to it.
        with opened(players_path, "players") as table:
            tables.append(parse_players(table))
    write_table(merge_players(tables, stints.player_ids.astype("str")), players_path)
