"""What earlier games say of a player on any morning: role, starts, absence and box-score rates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import Appearances, FadedSums, number_appearances
from bayesrapm.data.cells import locate
from bayesrapm.data.games import day_numbers
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io.game_logs import GameLogs

FORM_COVARIATES = ("recent_minutes", "recent_starts", "games_missed")
# Half-lives are in days. A player with no history is taken to have a fringe role for a while.
ROLE_HALF_LIFE, ROLE_PADDING_GAMES, FRINGE_SHARE = 400, 30, 0.25
BOX_HALF_LIVES, BOX_PADDING_MINUTES = (60, 700), 400
# How quickly the league's rates, and who counts as the league, follow the era.
LEAGUE_HALF_LIFE = 120
# Form fades over a summer, but a forecast further ahead than that assumes that play goes on.
LONGEST_FADE = 200


class Logs(NamedTuple):
    """Game logs as arrays, with a column of `counts` for each of `names`.

    `player` is a position in `RecentPlay.ids`, and `game` one in the stints' games, or -1.
    """

    names: Sequence[str]
    player: np.ndarray
    day: np.ndarray
    minutes: np.ndarray
    counts: np.ndarray
    game: np.ndarray


@dataclass(frozen=True, eq=False)
class RecentPlay:
    """Every game up to the last of some stints. `ids` begin with those of `appearances`.

    A player's values are those of `FORM_COVARIATES`, and then the rates of `rate_names`. `saved`
    may hold the sums as of the morning after the last game, which is all that forecasts need.
    """

    ids: pd.Index
    appearances: Appearances
    logs: Logs | None = None
    saved: np.ndarray | None = None
    _cached_day: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, stints: Stints, logs: GameLogs | None) -> Self:
        if "date" not in stints.games or not stints.has_games:
            raise InputError("Covariates from recent games need stints with game_id and date.")
        appearances, ids = Appearances.of(stints), stints.player_ids.astype(str)
        if logs is None:
            return cls(ids, appearances)
        table = logs.table[logs.table["date"] <= stints.games["date"].max()]
        codes, theirs = pd.factorize(table["player_id"])
        ids = ids.append(theirs.difference(ids))
        arrays = Logs(
            logs.counts,
            player=ids.get_indexer(theirs).astype(np.int32)[codes],
            day=day_numbers(table["date"]).astype(np.int32),
            minutes=table["minutes"].to_numpy(),
            counts=table[logs.counts].to_numpy(np.float32),
            game=table["game"].to_numpy(np.int32),
        )
        return cls(ids, appearances, arrays)

    @property
    def rate_names(self) -> list[str]:
        counts = self.logs.names if self.logs else []
        return [f"{name} {days} days" for days in BOX_HALF_LIVES for name in counts]

    @cached_property
    def days(self) -> np.ndarray:
        """The days on which games were played."""
        return np.unique(day_numbers(self.appearances.games["date"]))

    def game_values(self, stints: Stints, with_absences: bool) -> tuple[np.ndarray, np.ndarray]:
        """Values for each player in each game, as of its morning; and each lineup slot's row."""
        seat, game, side, player = number_appearances(stints)
        player = locate(self.ids, stints.player_ids)[player]
        missed = np.zeros(len(player))
        if "date" in stints.games:
            day = day_numbers(stints.games["date"])[game]
            if with_absences:
                missed = self.appearances.games_missed(player, stints.games, game, side)
        else:  # then the games are taken to come next
            day = np.full(len(player), self.days[-1] + 1)
        return self._values(self.sums(player, day), missed), seat

    def above_league(self, ids: pd.Index, day: int) -> np.ndarray:
        """Players' covariates on one morning, less the average of those who have been playing.

        Games missed tell of tonight's rust, and are no part of a rating.
        """
        if day not in self._cached_day:
            sums = self.sums(np.arange(-1, len(self.ids)), np.full(len(self.ids) + 1, day))
            values, played = self._values(sums, np.zeros(len(sums))), sums[:, 0]
            self._cached_day.clear()
            self._cached_day[day] = values - played @ values / (played.sum() or 1)
        return self._cached_day[day][1 + locate(self.ids, ids)]

    def sums(self, player: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Each player's sums after the last of `days` before `day`, faded for the wait since.

        Logs after that game day are ignored, so that a fit made that morning finds the same.
        """
        last = np.searchsorted(self.days, day) - 1
        known = np.where(last >= 0, self.days[last] + 1, day)
        if self.saved is not None and day.min() > self.days[-1]:
            sums = self.saved[player] * (player >= 0)[:, None]
        else:
            sums = np.hstack([series.before(player, known) for series in self._series])
        counts = 1 + len(self.logs.names) if self.logs else 0
        half_lives = np.repeat(
            [LEAGUE_HALF_LIFE, ROLE_HALF_LIFE, *BOX_HALF_LIVES], [1, 3, counts, counts]
        )
        waits, which = np.unique(np.minimum(day - known, LONGEST_FADE), return_inverse=True)
        return sums * np.exp2(-np.outer(waits, 1 / half_lives))[which]

    @property
    def latest_sums(self) -> np.ndarray:
        return self.sums(np.arange(len(self.ids)), np.full(len(self.ids), self.days[-1] + 1))

    def _values(self, sums: np.ndarray, missed: np.ndarray) -> np.ndarray:
        """Turn sums into covariates, each scaled to vary by about 1 among a league's players."""
        role = sums[:, 1:3] / (sums[:, 3:4] + ROLE_PADDING_GAMES) * [5, 2]
        boxes = np.split(sums[:, 4:], len(BOX_HALF_LIVES), axis=1) if self.logs else []
        rates = [box[:, 1:] / (box[:, :1] + BOX_PADDING_MINUTES) for box in boxes]
        return np.column_stack([role, np.log1p(missed) / 2, *rates])

    @cached_property
    def _series(self) -> list[FadedSums]:
        played = self.appearances
        games = np.ones(len(played.share))
        role = np.column_stack([played.share - FRINGE_SHARE, played.started, games])
        series = [
            FadedSums(played.player, played.day, played.share[:, None], LEAGUE_HALF_LIFE),
            FadedSums(played.player, played.day, role, ROLE_HALF_LIFE),
        ]
        if logs := self.logs:
            values = np.column_stack([logs.minutes, _counts_above_league(logs)])
            series += [FadedSums(logs.player, logs.day, values, days) for days in BOX_HALF_LIVES]
        return series


def _counts_above_league(logs: Logs) -> np.ndarray:
    """Each count less the league's in as many minutes at that time, over the root of that rate."""
    days, which = np.unique(logs.day, return_inverse=True)
    minutes = logs.minutes[:, None] * np.isfinite(logs.counts)
    counts, league = np.nan_to_num(logs.counts), np.zeros(len(days), int)
    if not len(days):
        return counts
    daily = pd.DataFrame(np.hstack([counts, minutes]), copy=False).groupby(which).sum().to_numpy()
    faded = FadedSums(league, days, daily, LEAGUE_HALF_LIFE).before(league, days + 1)
    total, played = np.split(faded, 2, axis=1)
    rate = (total / played.clip(1e-9)).clip(1e-9)
    return (counts - rate[which] * minutes) * (7 / np.sqrt(rate))[which]
