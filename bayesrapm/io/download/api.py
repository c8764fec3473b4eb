"""Downloading seasons, into memory or into a folder."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import requests

from bayesrapm.data.cells import dates
from bayesrapm.data.combine import concat
from bayesrapm.data.games import OneOrMore, game_keys
from bayesrapm.data.players import merge_players
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.files import PathLike
from bayesrapm.io.columns import require
from bayesrapm.io.download.leagues import parse_seasons
from bayesrapm.io.download.seasons import Downloaded, download_season
from bayesrapm.io.download.transfer import Cache
from bayesrapm.io.players import parse_players
from bayesrapm.io.tables import opened
from bayesrapm.io.write import write_stints, write_table

CREDIT = (
    "Data from NBA.com, WNBA.com and stats.ncaa.org, as published by sportsdataverse "
    "(sportsdataverse.org)."
)


def download(
    league: str,
    seasons: OneOrMore,
    *,
    playoffs: bool = False,
    folder: PathLike | None = None,
    refresh: bool = False,
) -> Stints:
    """Download seasons of real games from sportsdataverse, with the players' biographies.

    Files are cached, and fetched again only if they have changed. A game is kept whole or not at
    all, and a warning counts those that are missing.

    Parameters
    ----------
    league
        "nba" (from 1996-97), "wnba" (from 1997), or "ncaa-mbb" or "ncaa-wbb" for men's or women's
        college basketball (from 2009-10).
    seasons
        One, several or a range: "2022-23", [2023, 2024] or "2019-20..2022-23". A bare year is the
        one in which the season starts, or for college the one in which it ends.
    playoffs
        Whether to get the playoffs in place of the regular season. A college season always comes
        with its tournaments.
    folder
        A folder in which to save the stints too, along with the players, their game logs, and the
        schedule of games still to be played.
    refresh
        Whether to fetch every file again, even if the source says that the cached copy is current.

    Returns
    -------
    Stints
        Every season that was asked for, in time order.

    Examples
    --------
    >>> stints = br.download("nba", "2022-23")
    >>> stints.seasons
    ['2022-23']
    """
    parts, empty = [], []
    for found in _each_season(league, seasons, playoffs, refresh, wants_logs=folder is not None):
        if folder is not None:
            save_season(found, Path(folder))
        if found.stints is None:
            empty.append(found)
        else:
            parts.append(found.stints)
    _report_empty(empty, has_anything=bool(parts))
    return concat(parts)


def download_files(
    league: str,
    seasons: OneOrMore,
    folder: PathLike,
    *,
    playoffs: bool = False,
    refresh: bool = False,
) -> list[Path]:
    """Save what `download` does, a season at a time, and return the paths with the stints' first.

    Before a season's first game, there is only its schedule to save.
    """
    paths, empty = [], []
    for found in _each_season(league, seasons, playoffs, refresh, wants_logs=True):
        paths += save_season(found, Path(folder))
        if found.stints is None:
            empty.append(found)
    _report_empty(empty, has_anything=bool(paths))
    return sorted(set(paths), key=lambda p: (p.parent != Path(folder), p.name == "players.csv", p))


def _each_season(
    league: str, labels: OneOrMore, playoffs: bool, refresh: bool, wants_logs: bool
) -> Iterator[Downloaded]:
    seasons = parse_seasons(league, labels)
    if playoffs and seasons[0].is_college:
        raise InputError("A college season comes with its tournaments. Leave out playoffs.")
    with requests.Session() as session:
        cache = Cache(session, refresh)
        for season in seasons:
            yield download_season(cache, season, playoffs, wants_logs)


def _report_empty(empty: list[Downloaded], has_anything: bool) -> None:
    if not empty:
        return
    games = "playoff games" if empty[0].playoffs else "games"
    message = f"The source has no whole {games} of {', '.join(str(e.season) for e in empty)}."
    if not has_anything:
        raise InputError(message)
    warn(message, DataWarning)


# MERGED: The folder of downloads. Only stints are Parquet files at its top, so *.parquet means them
def save_season(found: Downloaded, folder: Path) -> list[Path]:
    """Write a season's stints, add to the tables that seasons share, and return the paths."""
    league, written = found.season.league, []
    if found.stints is not None:
        written.append(
            folder / f"{league}-{found.season.label}{'-playoffs' * found.playoffs}.parquet"
        )
        folder.mkdir(parents=True, exist_ok=True)
        write_stints(found.stints, written[-1])
        if not found.stints.players.empty:
            written.append(folder / "players.csv")
            _add_players(found.stints, written[-1])
    for name, rows in {
        "game-logs.parquet": found.game_logs,
        "schedule.csv": found.games_to_play,
    }.items():
        path = folder / league / name
        # A schedule that is there must lose the games that have since been played.
        if rows is not None and (len(rows) or path.exists()):
            written.append(path)
            _replace_games(found.game_ids, rows, path)
    return written


def _add_players(stints: Stints, path: Path) -> None:
    tables = [stints.players]
    if path.exists():  # What is there wins: the user may have corrected or added to it.
        with opened(path, "players") as table:
            tables.append(parse_players(table))
    write_table(merge_players(tables, stints.player_ids.astype("str")), path)


def _replace_games(game_ids: pd.Index, rows: pd.DataFrame, path: Path) -> None:
    """Put `rows` in the place of whatever the file has about these games."""
    if path.exists():
        with opened(path, "games") as table:
            require(table, ["game_id", "date"], advice="")
            others = table[~game_keys(table["game_id"]).isin(game_keys(game_ids))]
            rows = pd.concat([others, rows], ignore_index=True) if len(others) else rows
    rows = rows.assign(date=dates(rows["date"].astype("str")).dt.date)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_table(rows.sort_values(["date", "game_id"], kind="stable"), path)
