"""From one table to valid stints in time order."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells, layouts
from bayesrapm.data.columns import rename, require
from bayesrapm.data.combine import in_time_order
from bayesrapm.data.games import game_facts, identify_games
from bayesrapm.data.players import no_players
from bayesrapm.data.screening import screen
from bayesrapm.data.stints import Stints
from bayesrapm.data.tables import Source, describe, opened
from bayesrapm.errors import InputError


def build_stints(source: Source, columns: Mapping[str, str] | None, strict: bool) -> Stints:
    with opened(source, "stint") as table:
        if table.empty:
            raise InputError("it is empty: there are no rows.")
        table = rename(table, layouts.VOCABULARY, columns)
        raw = _unchecked(table)
        keep, left_out = screen(raw, table.index, describe(source, "stint"), strict)
        stints = raw.take_rows(np.flatnonzero(keep))
        facts = table[table.columns.intersection(["season", "date", "home_team", "away_team"])][
            keep
        ]
        games = game_facts(facts, stints.game, stints.games.index)
        return in_time_order(replace(stints, games=games, left_out=left_out))


def _unchecked(table: pd.DataFrame) -> Stints:
    """The table as it stands: in file order, with -1 and NaN for what is missing."""
    require(table, ["game_id"], layouts.ADVICE)
    lineups, player_ids = layouts.lineups(table)
    possessions, points = layouts.counts(table)
    game, game_ids = identify_games(table["game_id"])
    return Stints(
        player_ids=player_ids,
        lineups=lineups,
        possessions=possessions,
        points=points,
        game=game,
        games=pd.DataFrame(index=game_ids),
        extra=cells.typed(table[layouts.extra_columns(table)]),
        players=no_players(player_ids),
    )
