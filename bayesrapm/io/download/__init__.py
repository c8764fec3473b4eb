"""Downloading public seasons from sportsdataverse, into memory or into a folder.

Only stints are Parquet files at the top of that folder, so that *.parquet means them.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
import requests

from bayesrapm.data.cells import dates
from bayesrapm.data.combine import concat
from bayesrapm.data.games import OneOrMore, game_keys
from bayesrapm.data.names import merge_players
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.files import PathLike
from bayesrapm.io.columns import require_columns
from bayesrapm.io.download import sources
from bayesrapm.io.download.seasons import LeagueSeason, Published, parse_seasons
from bayesrapm.io.download.transfer import Cache
from bayesrapm.io.players import blank_impossible, parse_players
from bayesrapm.io.tables import open_table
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
    for season, stints, _ in _download_each(league, seasons, playoffs, folder, refresh):
        if stints is None:
            empty.append(season)
        else:
            parts.append(stints)
    _report_empty(empty, playoffs, has_anything=bool(parts))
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
    for season, stints, written in _download_each(league, seasons, playoffs, folder, refresh):
        paths += written
        if stints is None:
            empty.append(season)
    _report_empty(empty, playoffs, has_anything=bool(paths))
    return sorted(set(paths), key=lambda p: (p.parent != Path(folder), p.name == "players.csv", p))


def _report_empty(empty: list[LeagueSeason], playoffs: bool, has_anything: bool) -> None:
    if not empty:
        return
    games = "playoff games" if playoffs else "games"
    message = f"The source has no whole {games} of {', '.join(map(str, empty))}."
    if not has_anything:
        raise InputError(message)
    warn(message, DataWarning)


def _download_each(
    league: str, labels: OneOrMore, playoffs: bool, folder: PathLike | None, refresh: bool
) -> Iterator[tuple[LeagueSeason, Stints | None, list[Path]]]:
    """Yield each season with its stints, if any game is whole, and the paths that were written."""
    seasons = parse_seasons(league, labels)
    if playoffs and seasons[0].is_college:
        raise InputError("A college season comes with its tournaments. Leave out playoffs.")
    with requests.Session() as session:
        cache = Cache(session, refresh)
        for season in seasons:
            published = sources.fetch_season(cache, season, playoffs)
            published.warn_of_missing_games()
            stints, logs = None, None
            if len(published.whole_games):
                stints = published.make_stints()
                players, logs = sources.fetch_players(cache, published, stints, folder is not None)
                players = blank_impossible(players, stints, f"{season} rosters")
                stints = replace(stints, players=players)
            written = [] if folder is None else _save_season(published, stints, logs, Path(folder))
            yield season, stints, written


def _save_season(
    published: Published, stints: Stints | None, logs: pd.DataFrame | None, folder: Path
) -> list[Path]:
    """Write a season's stints, add to the tables that seasons share, and return the paths."""
    season = published.season
    written = []
    if stints is not None:
        stage = "-playoffs" if published.playoffs else ""
        written.append(folder / f"{season.league}-{season.label}{stage}.parquet")
        folder.mkdir(parents=True, exist_ok=True)
        write_stints(stints, written[-1])
        if not stints.players.empty:
            written.append(folder / "players.csv")
            _add_to_players(stints, written[-1])
    for name, rows in [("game-logs.parquet", logs), ("schedule.csv", published.games_to_play())]:
        path = folder / season.league / name
        # A schedule that is there must lose the games that have since been played.
        if rows is not None and (len(rows) or path.exists()):
            written.append(path)
            _replace_games(published.games.index, rows, path)
    return written


def _add_to_players(stints: Stints, path: Path) -> None:
    tables = [stints.players]
    if path.exists():  # What is there wins: the user may have corrected or added to it.
        with open_table(path, "players") as table:
            tables.append(parse_players(table))
    write_table(merge_players(tables, stints.player_ids.astype("str")), path)


def _replace_games(game_ids: pd.Index, rows: pd.DataFrame, path: Path) -> None:
    """Put `rows` in the place of whatever the file has about these games."""
    if path.exists():
        with open_table(path, "games") as table:
            require_columns(table, ["game_id", "date"], advice="")
            others = table[~game_keys(table["game_id"]).isin(game_keys(game_ids))]
            rows = pd.concat([others, rows], ignore_index=True) if len(others) else rows
    rows = rows.assign(date=dates(rows["date"].astype("str")).dt.date)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_table(rows.sort_values(["date", "game_id"], kind="stable"), path)
