"""Reading box scores, which come as game logs or as season totals."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import game_keys
from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.data.tallies import BOX_COUNTS
from bayesrapm.errors import InputError
from bayesrapm.io.by_season import is_mostly_numbers, read_by_season
from bayesrapm.io.columns import (
    PLAYER_MINUTES,
    RENAMING_ADVICE,
    Vocabulary,
    find_columns,
    rename_columns,
    require_columns,
)
from bayesrapm.io.games import LONGEST_POSTPONEMENT
from bayesrapm.io.tables import Source, open_table

_GAME: Vocabulary = {"game_id": "", "date": "game_date"}
# The last words of columns that hold numbers, but not of anything that a player did.
_NO_COUNT = (
    r"(^| |team|game)id$|(^| )(season|year|age|rank|rk|jersey|num|number|no|available|pct)$|%"
)
# In a log, nor are these: the game's outcome, and scores that are made of the other columns.
_NO_COUNT_IN_A_GAME = (
    r"(^| )(starter|started|gs|home|win|wl|eff|pir|gm ?sc|(team|opponent) score)$|plus|\+/-|fantasy"
)
# Six overtimes make a game of 78 minutes, and the record for any count is about 100.
MOST_MINUTES, MOST_OF_A_COUNT = 90, 150
# A game's log is replaced whole, and not row by row, if this share of its players is given again.
_WHOLE_GAME = 0.75


@dataclass(frozen=True, eq=False)
class GameLogs:
    """A row for each player in each game that they played.

    The `table` has `player_id` as text, `minutes`, the `counts`, and `date` or `game_id` or both.
    Once the logs are dated, `game` is a position in the stints' games, or -1.
    """

    table: pd.DataFrame
    counts: list[str]

    def __len__(self) -> int:
        return len(self.table)

    def align_to_stints(self, stints: Stints) -> Self:
        """Take the stints' ids for players, and their dates for the games that they share.

        A log that was dated a day early, as by another time zone, would explain its own game.
        """
        if "date" not in stints.games:
            raise InputError("Game logs inform later games, so the stints need a date column.")
        ids = League(stints).listed_players(self.table["player_id"], "The game logs")
        game = self._find_games(stints.games)
        date = pd.Series(stints.games["date"].to_numpy()[game], self.table.index)
        date = date.where(game >= 0, self.table.get("date", pd.NaT))
        if date.isna().all():
            raise InputError("The game logs have no dates, and no game_id that the stints have.")
        return type(self)(self.table.assign(player_id=ids, game=game, date=date), self.counts)

    def _find_games(self, games: pd.DataFrame) -> np.ndarray:
        """Find each row's position among the games by id, if dates show the ids to be alike."""
        if "game_id" not in self.table:
            return np.full(len(self), -1)
        codes, ids = pd.factorize(self.table["game_id"], use_na_sentinel=False)
        game = game_keys(games.index).get_indexer(game_keys(ids))[codes]
        if "date" not in self.table:
            return game
        gap = (self.table["date"] - games["date"].to_numpy()[game]).dt.days.abs().to_numpy()
        # A log that is further than any postponement from its game is of another numbering.
        near = (game >= 0) & ~(gap > LONGEST_POSTPONEMENT)
        return np.where(near & (2 * np.sum(near & (gap > 1)) <= near.sum()), game, -1)

    def renumber_games(self, ids: pd.Series, stints: Stints) -> Self:
        """Renumber games. `ids` maps the logs' ids to those of the same games in the stints."""
        game = self._find_games(stints.games.reindex(ids).set_axis(ids.index))
        if (game < 0).all():
            return self
        renamed = self.table["game_id"].where(game < 0, ids.to_numpy()[game])
        return type(self)(self.table.assign(game_id=renamed), self.counts)

    def revise(self, later: Self) -> tuple[Self, pd.Series]:
        """Bring these logs up to date with `later` ones, and list the dates of rows that change.

        Both must be dated as the same stints.
        """
        spelling = {name.lower(): name for name in self.counts}
        new = later.table.rename(columns=lambda name: spelling.get(name.lower(), name))
        respelled = [spelling.get(name.lower(), name) for name in later.counts]
        counts = list(dict.fromkeys([*self.counts, *respelled]))
        both = pd.concat([self.table, new], ignore_index=True)
        old = np.arange(len(both)) < len(self)
        day = both["date"]
        when = day.astype("int64").where(day.notna(), both["game_id"].factorize()[0])
        keys = pd.DataFrame({"player": both["player_id"].factorize()[0], "when": when})
        again = keys.duplicated(keep="last") & old
        share = again[old].groupby(both["game"][old]).transform("mean").reindex(both.index)
        dropped = again | (old & (share >= _WHOLE_GAME) & (both["game"] >= 0))
        values = keys.join(both[["minutes", *counts]].astype(np.float32))
        changed = (dropped | ~old) & ~values.duplicated(keep=False)
        return type(self)(both[~dropped], counts), day[changed]


def read_box_scores(source: Source | GameLogs) -> pd.DataFrame | GameLogs:
    """Read game logs if the table has games or dates, and otherwise totals by season and player."""
    if isinstance(source, GameLogs):
        return source
    with open_table(source, "box scores") as table:
        if find_columns(table, _GAME):
            return _parse_logs(rename_columns(table, _GAME | PLAYER_MINUTES))
    totals = read_by_season(source, "box scores")
    totals = totals.loc[:, [not _is_named(name, _NO_COUNT) for name in totals]]
    by_player = totals.groupby(["season", "player_id"])
    # With no column to name it, a traded player's total shows in being half of all the rows' sum.
    is_half = np.isclose(2 * totals, by_player.transform("sum")).all(axis=1)
    is_total = (by_player.transform("size") > 2) & is_half
    return totals[~is_total].groupby(["season", "player_id"]).sum()


def _is_named(column: str, pattern: str) -> bool:
    return re.search(pattern, cells.split_words(column)) is not None


def _parse_logs(table: pd.DataFrame) -> GameLogs:
    require_columns(table, ["player_id", "minutes"], f" Game logs need both.{RENAMING_ADVICE}")
    if not pd.api.types.is_numeric_dtype(table["minutes"]):  # as in DNP or Did Not Dress
        table = table[~table["minutes"].astype("str").str.fullmatch(r"\D+")]
    parsers = {"date": cells.dates, "minutes": cells.minutes}
    names = [name for name in ("player_id", "game_id", *parsers) if name in table]
    known = pd.DataFrame({n: parsers.get(n, cells.texts)(table[n]) for n in names}, table.index)
    if (absent := known["minutes"] == -1).any():  # some sources' mark for a game not played
        table, known = table[~absent], known[~absent]
    others = _read_counts(table.drop(columns=list(known)), played=known["minutes"] > 0)
    counts = others.columns[others.gt(0).any()]
    if counts.empty:
        raise InputError("there is no column of counts, such as fg3a or ast.")
    logs = others.assign(**known)
    for name, most in ({"minutes": MOST_MINUTES} | dict.fromkeys(others, MOST_OF_A_COUNT)).items():
        impossible = ((logs[name] < 0) | (logs[name] > most)).to_numpy()
        cells.refuse(table[name], impossible, "is not what a player can have in one game")
    logs = logs[(logs["minutes"] > 0) & logs["player_id"].notna()]
    repeated = logs.duplicated(["player_id", "game_id" if "game_id" in logs else "date"])
    if repeated.any():
        contradicted = (repeated & ~logs.duplicated()).to_numpy()
        cells.refuse(logs["player_id"], contradicted, "has two different rows for one game")
    if logs.empty:
        raise InputError("no row has a player with any minutes.")
    return GameLogs(logs[~repeated], list(counts))


def _read_counts(table: pd.DataFrame, played: pd.Series) -> pd.DataFrame:
    """Read the columns that count what a player did. Words in them must be of games not played."""
    named = [not _is_named(str(name), f"{_NO_COUNT}|{_NO_COUNT_IN_A_GAME}") for name in table]
    table = cells.infer_types(table.loc[:, named])
    for name in table.select_dtypes("str"):
        if is_mostly_numbers(table[name][played]):
            table[name] = cells.numbers(table[name].where(played))
    numbers = table.select_dtypes("number").astype(float)
    return numbers.loc[:, [_holds_counts(column) for _, column in numbers.items()]]


def _holds_counts(column: pd.Series) -> bool:
    """A negative number is a slip in a box score's own column, and elsewhere shows a rating."""
    is_known = str(column.name).lower() in BOX_COUNTS
    return not (column % 1 > 0).any() and (is_known or not (column < 0).any())
