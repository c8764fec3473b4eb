"""A schedule, which supplies the dates and teams that a table of possessions lacks."""

import numpy as np
import pandas as pd

from bayesrapm.data.games import game_keys
from bayesrapm.errors import InputError
from bayesrapm.io.columns import rename, require
from bayesrapm.io.games import game_facts, identify_games
from bayesrapm.io.layouts import GAME
from bayesrapm.io.tables import Source, opened


def read_schedule(source: Source) -> pd.DataFrame:
    """Facts about games, by game key."""
    with opened(source, "schedule") as table:
        table = rename(table, GAME)
        require(table, ["game_id"], advice="")
        games = game_facts(table, *identify_games(table["game_id"]))
        if games.empty:
            raise InputError("it gives no game a date, a season, a home_team or a home_team_id.")
        return games.set_axis(game_keys(games.index))


def consult(schedule: pd.DataFrame, games: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The games with their gaps filled, and which of them the schedule does not list."""
    keys = game_keys(games.index)
    listed = schedule.reindex(keys).set_axis(games.index)
    known = {
        name: games[name].fillna(listed[name]) if name in listed else games[name] for name in games
    }
    return listed.assign(**known), schedule.index.get_indexer(keys) < 0
