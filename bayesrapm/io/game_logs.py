"""Box scores, which come as game logs or as season totals."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.cells import dates
from bayesrapm.data.games import game_keys
from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.data.tallies import BOX_COUNTS
from bayesrapm.errors import InputError
from bayesrapm.io import by_season
from bayesrapm.io.columns import RENAMING_ADVICE, Vocabulary, recognise, rename, require
from bayesrapm.io.tables import Source, opened

_GAME: Vocabulary = {"game_id": "", "date": "game_date"}
VOCABULARY: Vocabulary = {**_GAME, **{k: by_season.VOCABULARY[k] for k in ("player_id", "minutes")}}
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
# In days. A log that is further than this from the game of its id is of another numbering.
_LONGEST_POSTPONEMENT = 200
# A game's log is replaced whole, and not row by row, if this share of its players is given again.
_WHOLE_GAME = 0.75


@dataclass(frozen=True, eq=False)
class GameLogs:
    """A row for each player and game played: `player_id` as text, `minutes`, `counts`, and `date`
    or `game_id` or both. Once they are dated, `game` is a position in the stints' games, or -1."""

    table: pd.DataFrame
    counts: list[str]

    def __len__(self) -> int:
        return len(self.table)

    def dated_as(self, stints: Stints) -> Self:
        """With the stints' ids for players, and their dates for the games that they share.

        A log that was dated a day early, as by another time zone, would explain its own game.
        """
        if "date" not in stints.games:
            raise InputError("Game logs inform later games, so the stints need a date column.")
        ids = League(stints).listed_players(self.table["player_id"], "The game logs")
        game = self._games(stints.games)
        date = pd.Series(stints.games["date"].to_numpy()[game], self.table.index)
        date = date.where(game >= 0, self.table.get("date", pd.NaT))
        if date.isna().all():
            raise InputError("The game logs have no dates, and no game_id that the stints have.")
        return type(self)(self.table.assign(player_id=ids, game=game, date=date), self.counts)

    def _games(self, games: pd.DataFrame) -> np.ndarray:
        """Each row's position among the games, by id, if their dates show the ids to be alike."""
        if "game_id" not in self.table:
            return np.full(len(self), -1)
        codes, ids = pd.factorize(self.table["game_id"], use_na_sentinel=False)
        game = game_keys(games.index).get_indexer(game_keys(ids))[codes]
        if "date" not in self.table:
            return game
        gap = (self.table["date"] - games["date"].to_numpy()[game]).dt.days.abs().to_numpy()
        near = (game >= 0) & ~(gap > _LONGEST_POSTPONEMENT)
        return np.where(near & (2 * np.sum(near & (gap > 1)) <= near.sum()), game, -1)

    def under(self, ids: pd.Series, stints: Stints) -> Self:
        """With the id that `ids` gives each of some games of the stints, in place of its own."""
        game = self._games(stints.games.reindex(ids).set_axis(ids.index))
        if (game < 0).all():
            return self
        renamed = self.table["game_id"].where(game < 0, ids.to_numpy()[game])
        return type(self)(self.table.assign(game_id=renamed), self.counts)

    def revised(self, later: Self) -> tuple[Self, pd.Series]:
        """These logs brought up to date by `later` ones, and the dates of the rows that change.

        Both must be dated as the same stints.
        """
        spelling = {name.lower(): name for name in self.counts}
        new = later.table.rename(columns=lambda name: spelling.get(name.lower(), name))
        counts = [
            *dict.fromkeys([*self.counts, *(spelling.get(n.lower(), n) for n in later.counts)])
        ]
        both = pd.concat([self.table, new], ignore_index=True)
        old = np.arange(len(both)) < len(self)
        when = (
            both["date"].astype("int64").where(both["date"].notna(), both["game_id"].factorize()[0])
        )
        keys = pd.DataFrame({"player": both["player_id"].factorize()[0], "when": when})
        again = keys.duplicated(keep="last") & old
        share = again[old].groupby(both["game"][old]).transform("mean").reindex(both.index)
        dropped = again | (old & (share >= _WHOLE_GAME) & (both["game"] >= 0))
        values = keys.join(both[["minutes", *counts]].astype(np.float32))
        changed = (dropped | ~old) & ~values.duplicated(keep=False)
        return type(self)(both[~dropped], counts), both["date"][changed]


def read_box_scores(source: Source | GameLogs) -> pd.DataFrame | GameLogs:
    """Game logs if the table has games or dates, and otherwise totals by (season, player_id)."""
    if isinstance(source, GameLogs):
        return source
    with opened(source, "box scores") as table:
        if recognise(map(str, table.columns), _GAME):
            return _parse(rename(table, VOCABULARY))
    totals = by_season.read_by_season(source, "box scores")
    totals = totals.loc[:, [not _is_named(name, _NO_COUNT) for name in totals]]
    by_player = totals.groupby(["season", "player_id"])
    # With no column to name it, a traded player's total shows in being half of all the rows' sum.
    halves = (by_player.transform("size") > 2) & np.isclose(
        2 * totals, by_player.transform("sum")
    ).all(1)
    return totals[~halves].groupby(["season", "player_id"]).sum()


def _is_named(column: str, pattern: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", column).lower().strip()
    return re.search(pattern, words) is not None


def _parse(table: pd.DataFrame) -> GameLogs:
    require(table, ["player_id", "minutes"], f" Game logs need both.{RENAMING_ADVICE}")
    if not pd.api.types.is_numeric_dtype(table["minutes"]):  # as in DNP or Did Not Dress
        table = table[~table["minutes"].astype("str").str.fullmatch(r"\D+")]
    parsers = {
        "player_id": cells.texts,
        "game_id": cells.texts,
        "date": dates,
        "minutes": cells.minutes,
    }
    known = pd.DataFrame(
        {n: parse(table[n]) for n, parse in parsers.items() if n in table}, table.index
    )
    if (absent := known["minutes"] == -1).any():  # some sources' mark for a game not played
        table, known = table[~absent], known[~absent]
    others = _counts(table.drop(columns=list(known)), played=known["minutes"] > 0)
    counts = others.columns[others.gt(0).any()]
    if counts.empty:
        raise InputError("there is no column of counts, such as fg3a or ast.")
    logs = others.assign(**known)
    for name, most in ({"minutes": MOST_MINUTES} | dict.fromkeys(others, MOST_OF_A_COUNT)).items():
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


def _counts(table: pd.DataFrame, played: pd.Series) -> pd.DataFrame:
    """The columns that count what a player did. Words in them must be of games not played."""
    named = [not _is_named(str(name), f"{_NO_COUNT}|{_NO_COUNT_IN_A_GAME}") for name in table]
    table = cells.typed(table.loc[:, named])
    for name in table.select_dtypes("str"):
        if by_season.mostly_numbers(table[name][played]):
            table[name] = cells.numbers(table[name].where(played))
    numbers = table.select_dtypes("number").astype(float)
    return numbers.loc[:, [_holds_counts(column) for _, column in numbers.items()]]


def _holds_counts(column: pd.Series) -> bool:
    """A negative number is a slip in a box score's own column, and elsewhere shows a rating."""
    is_known = str(column.name).lower() in BOX_COUNTS
    return not (column % 1 > 0).any() and (is_known or not (column < 0).any())
