"""Box scores, which come as game logs or as season totals."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.dates import dates
from bayesrapm.data.games import game_keys
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io.by_season import read_by_season
from bayesrapm.io.columns import RENAMING_ADVICE, Vocabulary, recognise, rename, require
from bayesrapm.io.tables import Source, opened

_GAME: Vocabulary = {"game_id": "", "date": "game_date"}
VOCABULARY: Vocabulary = {**_GAME, "player_id": "person_id id", "minutes": "min mins mp"}
# Numbers in a log that are not counts of what a player did.
_NOT_COUNTS = (
    r"(?i)(?:^|[_ ])(?:id|season|year|starter|started|gs|home|win|wl|age|rank|jersey|num)$"
    r"|plus|\+/-"
)
# Six overtimes make a game of 78 minutes, and the record for any count is about 100.
MOST_MINUTES, MOST_OF_A_COUNT = 90, 150


@dataclass(frozen=True, eq=False)
class GameLogs:
    """A row for each player and game played: `player_id` as text, `minutes`, `counts`, and `date`
    or `game_id` or both."""

    table: pd.DataFrame
    counts: list[str]

    def __len__(self) -> int:
        return len(self.table)

    def dated_as(self, stints: Stints) -> Self:
        """With the stints' dates for the games that they share.

        A log that was dated a day early, as by another time zone, would explain its own game.
        """
        if "date" not in stints.games:
            raise InputError("Game logs inform later games, so the stints need a date column.")
        table = self.table
        if not pd.Index(table["player_id"].unique()).isin(stints.player_ids.astype(str)).any():
            raise InputError(
                f"The game logs and the stints have no player in common: ids look like "
                f"{table['player_id'].iloc[0]} against {stints.player_ids[0]}. Use the same ids in "
                "both."
            )
        if "game_id" in table:
            codes, ids = pd.factorize(table["game_id"], use_na_sentinel=False)
            theirs = (
                stints.games["date"].set_axis(game_keys(stints.games.index)).reindex(game_keys(ids))
            )
            date = pd.Series(theirs.to_numpy()[codes], table.index)
            table = table.assign(date=date.fillna(table["date"]) if "date" in table else date)
        if table["date"].isna().all():
            raise InputError("The game logs have no dates, and no game_id that the stints have.")
        return type(self)(table, self.counts)


def read_box_scores(source: Source | GameLogs) -> pd.DataFrame | GameLogs:
    """Game logs if the table has games or dates, and otherwise totals by (season, player_id)."""
    if isinstance(source, GameLogs):
        return source
    with opened(source, "box scores") as table:
        if recognise(map(str, table.columns), _GAME):
            return _parse(rename(table, VOCABULARY))
    return read_by_season(source, "box scores").groupby(["season", "player_id"]).sum()


def _parse(table: pd.DataFrame) -> GameLogs:
    require(table, ["player_id", "minutes"], f" Game logs need both.{RENAMING_ADVICE}")
    parsers = {
        "player_id": cells.texts,
        "game_id": cells.texts,
        "date": dates,
        "minutes": cells.minutes,
    }
    known = {name: parse(table[name]) for name, parse in parsers.items() if name in table}
    others = cells.typed(table.drop(columns=list(known))).select_dtypes("number")
    others = others.loc[:, ~others.columns.str.contains(_NOT_COUNTS)]
    counts = others.astype(float).loc[
        :, lambda each: (each % 1).fillna(0).eq(0).all() & each.gt(0).any()
    ]
    if counts.empty:
        raise InputError("there is no column of counts, such as fg3a or ast.")
    logs = counts.assign(**known)
    for name, most in ({"minutes": MOST_MINUTES} | dict.fromkeys(counts, MOST_OF_A_COUNT)).items():
        impossible = (logs[name] < 0) | (logs[name] > most)
        cells.refuse(
            table[name], impossible.to_numpy(), "is not what a player can have in one game"
        )
    logs = logs[(logs["minutes"] > 0) & logs["player_id"].notna()]
    repeated = logs.duplicated(["player_id", "game_id" if "game_id" in logs else "date"])
    if repeated.any():
        contradicted = (repeated & ~logs.duplicated()).to_numpy()
        cells.refuse(logs["player_id"], contradicted, "has two different rows for one game")
    if logs.empty:
        raise InputError("no row has a player with any minutes.")
    return GameLogs(logs[~repeated], list(counts))
