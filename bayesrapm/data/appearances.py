"""Who played in each game and how much, and sums over earlier days that fade with time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.games import TEAMS, day_numbers, has_teams, number_teams
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError

# A stint that begins further apart than this says little about a player's role.
CLOSE_LEAD = 15
MOST_MISSED = 10
_LONGEST_BREAK = 90  # days, within a season
_LONG_AGO = -(2**18)  # a day before any game

# Keys and days are sorted together as one number. No two days are this far apart.
KEY_STRIDE = 2**20


@dataclass(frozen=True, eq=False)
class Appearances:
    """A row for each player in each game, in time order.

    `player` is a position in `player_ids`, `game` one in `games`, and `side` is 0 at home. `share`
    is the part of the game's close possessions that the player was on court for.
    """

    player_ids: pd.Index
    games: pd.DataFrame
    player: np.ndarray
    game: np.ndarray
    side: np.ndarray
    share: np.ndarray
    started: np.ndarray

    @classmethod
    def of(cls, stints: Stints) -> Self:
        if "date" not in stints.games:
            raise InputError("Recent playing time needs stints with a date column.")
        seat, game, side, player = number_appearances(stints)
        weight = stints.weight
        if stints.lead is not None:
            close = weight * (np.abs(stints.lead) <= CLOSE_LEAD)
            weight = np.where(np.bincount(stints.game, close)[stints.game] > 0, close, weight)
        played = np.bincount(seat.ravel(), weight.repeat(seat[0].size))
        started = np.zeros(len(played), bool)
        started[seat[np.diff(stints.game, prepend=-1) > 0]] = True
        share = played / np.bincount(stints.game, weight)[game]
        return cls(stints.player_ids, stints.games, player, game, side, share, started)

    @cached_property
    def day(self) -> np.ndarray:
        return day_numbers(self.games["date"])[self.game]

    def last_day(self, player: np.ndarray, day: np.ndarray) -> np.ndarray:
        """The last day before each `day` on which each player played, or a day long ago."""
        own = player.astype(np.int64) * KEY_STRIDE
        last = last_before(self._moments, own + day)
        return np.where(last >= 0, self._moments[last] - own, _LONG_AGO).clip(_LONG_AGO)

    def games_missed(
        self, player: np.ndarray, games: pd.DataFrame, game: np.ndarray, side: np.ndarray
    ) -> np.ndarray:
        """How many of their team's games in the season have passed since each player last played.

        The players are on a `side` of some of `games`, which may be yet to come.
        """
        if not has_teams(self.games, games):
            return np.zeros(len(player), int)
        teams, calendar = self._calendar
        day = day_numbers(games["date"])
        team = np.column_stack([teams.get_indexer(games[name]) for name in TEAMS]) * KEY_STRIDE
        opening = self._season_starts(games, day)[game]
        since = np.maximum(self.last_day(player, day[game]) + 1, opening)
        played = np.searchsorted(calendar, team + day[:, None])[game, side]
        return (played - np.searchsorted(calendar, team[game, side] + since)).clip(0, MOST_MISSED)

    def _season_starts(self, games: pd.DataFrame, day: np.ndarray) -> np.ndarray:
        """The first day of each game's season. A game that names none is in the latest to have
        begun, unless that has been over for months."""
        starts, ends = self._seasons.to_numpy().T
        if "season" in games and "season" in self.games:
            known = self._seasons.index.get_indexer(games["season"])
            return np.where(known >= 0, starts[known], day)
        begun = (np.searchsorted(starts, day, side="right") - 1).clip(0)
        return np.where(day - ends[begun] > _LONGEST_BREAK, day, starts[begun])

    @cached_property
    def _seasons(self) -> pd.DataFrame:
        days = pd.Series(day_numbers(self.games["date"]), self.games.index)
        return days.groupby(self.games.get("season", 0 * days), sort=False).agg(["min", "max"])

    @cached_property
    def _calendar(self) -> tuple[pd.Index, np.ndarray]:
        """The teams, and every day on which each played, sorted together."""
        team, teams = number_teams(self.games)
        moments = team * KEY_STRIDE + day_numbers(self.games["date"])[:, None]
        return teams, np.sort(moments[team >= 0])

    @cached_property
    def _moments(self) -> np.ndarray:
        return np.sort(self.player.astype(np.int64) * KEY_STRIDE + self.day)


def number_appearances(stints: Stints) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Number each player's appearances, one for each game that the player is in.

    Returns the number of every place in `stints.lineups`, and each number's game, side and player.
    """
    players = len(stints.player_ids)
    sides = 2 * stints.game.astype(np.int64)[:, None] + np.arange(2)
    seat, keys = pd.factorize((sides[:, :, None] * players + stints.lineups).ravel())
    side, player = np.divmod(keys, players)
    parts = (side // 2).astype(np.int32), (side % 2).astype(np.int8), player.astype(np.int32)
    return seat.reshape(stints.lineups.shape), *parts


def last_before(moments: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The position of the last of the sorted `moments` before each one asked, or -1."""
    # Searching in order stays in cache, and is several times faster.
    order = np.argsort(asked)
    last = np.empty(len(asked), np.intp)
    last[order] = np.searchsorted(moments, asked[order]) - 1
    return last


class FadedSums:
    """Each key's running sums of rows of `values`, which halve every `half_life` days."""

    def __init__(
        self, key: np.ndarray, day: np.ndarray, values: np.ndarray, half_life: float = np.inf
    ) -> None:
        moments = key.astype(np.int64) * KEY_STRIDE + day
        order = np.argsort(moments, kind="stable")
        self.moments, self.key = moments[order], key[order]
        self.half_life = half_life
        # Later rows are scaled up, in place of fading the earlier ones. The origin is far ahead of
        # each key's first day, so that the scale starts tiny and does not overflow.
        self.origin = day[order][np.searchsorted(self.key, self.key)] + 800 * min(half_life, 20)
        grown = values[order] * np.exp2((day[order] - self.origin) / half_life)[:, None]
        self.sums = np.ascontiguousarray(grown, float)
        for own in np.split(self.sums, np.flatnonzero(np.diff(self.key)) + 1):
            np.cumsum(own, axis=0, out=own)

    def before(self, key: np.ndarray, day: np.ndarray) -> np.ndarray:
        """For each key and day, the sums as they stood that morning. A key of -1 has none."""
        if not len(self.key):
            return np.zeros((len(key), self.sums.shape[1]))
        last = last_before(self.moments, key.astype(np.int64) * KEY_STRIDE + day)
        seen = (last >= 0) & (self.key[last] == key)
        fade = np.exp2(np.where(seen, (self.origin[last] - day) / self.half_life, -np.inf))
        return self.sums[last] * fade[:, None]
