"""The folder of downloads. Only stints are Parquet files at its top, so *.parquet means them."""

from pathlib import Path

import pandas as pd

from bayesrapm.data.dates import dates
from bayesrapm.data.games import game_keys
from bayesrapm.data.players import merge_players
from bayesrapm.data.stints import Stints
from bayesrapm.io.columns import require
from bayesrapm.io.download.seasons import Downloaded
from bayesrapm.io.players import parse_players
from bayesrapm.io.tables import opened
from bayesrapm.io.write import write_stints, write_table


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
