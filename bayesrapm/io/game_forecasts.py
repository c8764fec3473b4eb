"""Reading someone else's forecasts of games."""

import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import game_keys
from bayesrapm.errors import InputError
from bayesrapm.io.columns import RENAMING_ADVICE, brief, recognise, rename, require
from bayesrapm.io.layouts import GAME
from bayesrapm.io.rosters import VOCABULARY
from bayesrapm.io.tables import Source, opened


def is_by_game(source: Source) -> bool:
    """Whether a table's rows are games, and not players."""
    with opened(source, "forecasts") as table:
        found = recognise(map(str, table.columns), VOCABULARY)
    return "game_id" in found and "player_id" not in found


def read_game_forecasts(source: Source, column: str | None) -> pd.Series:
    """Expected home margins by game key, from `column` or the only one that could hold them."""
    with opened(source, "forecasts") as table:
        table = rename(table, GAME)
        require(table, ["game_id"], RENAMING_ADVICE)
        offered = table.columns.difference(list(GAME), sort=False)
        if column not in offered and (column or len(offered) != 1):
            raise InputError(
                f"say which of {brief(offered)} is the expected home margin, with "
                "OutsideForecasts(table, column) or, on the command line, as FILE:COLUMN."
            )
        margins = cells.numbers(table[column or offered[0]])
        rows = pd.DataFrame({"game_id": cells.texts(table["game_id"]), "margin": margins}).dropna()
        rows = rows.assign(game_id=game_keys(rows["game_id"])).drop_duplicates()
        twice = rows["game_id"].duplicated().to_numpy()
        cells.refuse(rows["game_id"], twice, "has two forecasts. Keep one")
        return rows.set_index("game_id")["margin"]
