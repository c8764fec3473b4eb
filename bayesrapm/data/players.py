"""The players table: names and biographies."""

from collections.abc import Iterable

import pandas as pd

from bayesrapm.data import cells


def with_id_type(players: pd.DataFrame, player_ids: pd.Index) -> pd.DataFrame:
    """Index biographies as the stints do. Text ids cannot be in integer stints, so they go."""
    if player_ids.dtype == "int64" and players.index.dtype != "int64":
        players = players[players.index.str.fullmatch(cells.INTEGER)]
    players = players.set_axis(players.index.astype(player_ids.dtype))
    return players[~players.index.duplicated()]


def merge_players(tables: Iterable[pd.DataFrame], player_ids: pd.Index) -> pd.DataFrame:
    """Everyone in any table, with the last value that is given for each detail."""
    return pd.concat([with_id_type(table, player_ids) for table in tables]).groupby(level=0).last()
