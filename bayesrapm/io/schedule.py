"""A schedule, which supplies the dates and teams that a table of possessions lacks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesrapm.data.games import game_keys
from bayesrapm.errors import InputError
from bayesrapm.io.columns import MAPPING_ADVICE, brief, has_column, rename, require
from bayesrapm.io.games import game_facts, identify_games
from bayesrapm.io.layouts import GAME, with_bare_teams


def mapped_in(table: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
    """The part of the user's mapping that is about games and names columns of this table."""
    return {
        ours: name for ours, name in columns.items() if ours in GAME and has_column(table, name)
    }


def parse_schedule(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Facts about games, by game key."""
    table = rename(table, with_bare_teams(GAME, table), columns)
    require(table, ["game_id"])
    games = game_facts(table, *identify_games(table["game_id"]))
    if games.empty:
        raise InputError(
            "it gives no game a date, a season, a home_team or a home_team_id. "
            f"It has {brief(table.columns)}.{MAPPING_ADVICE}"
        )
    return games.set_axis(game_keys(games.index))


def consult(schedule: pd.DataFrame, games: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The games with their gaps filled, and which of them the schedule does not list."""
    keys = game_keys(games.index)
    listed = schedule.reindex(keys).set_axis(games.index)
    known = {
        name: games[name].fillna(listed[name]) if name in listed else games[name] for name in games
    }
    return listed.assign(**known), schedule.index.get_indexer(keys) < 0
