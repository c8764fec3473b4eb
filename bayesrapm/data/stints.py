"""The stint table: who was on the floor, for how long, and what was scored."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesrapm.errors import InputError

SIDES = ("home", "away")


@dataclass(frozen=True, eq=False, repr=False)
class Stints:
    """Valid stints in time order. Make one with `read_stints` or `Stints.from_frame`.

    Attributes
    ----------
    player_ids
        The sorted ids of everyone who appears.
    lineups
        Positions in `player_ids`, as int32 of shape (stint, side, slot). Side 0 is home.
    possessions, points
        Floats of shape (stint, side). A table that is only for prediction has no points.
    game
        Each stint's row in `games`. It never decreases.
    games
        By `game_id`, in time order. Each column is there only if it is known: `season` with its
        `year` (consecutive seasons differ by one), `date`, `home_team` and `away_team`, and
        `home_back_to_back` and `away_back_to_back`.
    extra
        The table's other columns, a row per stint.
    players
        Biographies by `player_id`, which may cover other players too.
    has_home
        False when the table does not say who was at home, so that the sides are arbitrary.
    left_out
        How many rows of the source were left out, by cause.
    """

    player_ids: pd.Index
    lineups: np.ndarray
    possessions: np.ndarray
    points: np.ndarray | None
    game: np.ndarray
    games: pd.DataFrame
    extra: pd.DataFrame
    players: pd.DataFrame
    has_home: bool = True
    left_out: Mapping[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.game)

    def __repr__(self) -> str:
        seasons = f", {len(self.seasons)} seasons" if len(self.seasons) > 1 else ""
        return (
            f"<Stints: {len(self):,} stints, {len(self.games):,} games, "
            f"{len(self.player_ids):,} players{seasons}>"
        )

    @property
    def seasons(self) -> list[str]:
        """Season labels in time order; empty if the table names none."""
        return list(self.games["season"].unique()) if "season" in self.games else []

    @property
    def weight(self) -> np.ndarray:
        """Possessions per side: w = (home_possessions + away_possessions) / 2."""
        return (self.possessions[:, 0] + self.possessions[:, 1]) / 2

    @property
    def margin(self) -> np.ndarray:
        """Home points minus away points."""
        if self.points is None:
            raise InputError("These stints have no home_points and away_points columns.")
        return self.points[:, 0] - self.points[:, 1]

    @property
    def target(self) -> np.ndarray:
        """The home margin per 100 possessions."""
        return 100 * self.margin / self.weight

    @property
    def digest(self) -> str:
        """SHA-256 of the games, lineups, possessions and points."""
        sha = hashlib.sha256()
        for labels in (self.player_ids, self.games.index):
            sha.update(repr(labels.tolist()).encode())
        for values in (self.game, self.lineups, self.possessions, self.points):
            if values is not None:
                sha.update(np.ascontiguousarray(values).data)
        return sha.hexdigest()

    def take_games(self, keep: np.ndarray) -> Self:
        """The stints of the games where the boolean `keep` is true."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep[self.game])
        lineups = self.lineups[rows]
        appears = np.bincount(lineups.ravel(), minlength=len(self.player_ids)) > 0
        return replace(
            self,
            player_ids=self.player_ids[appears],
            lineups=_renumber(appears)[lineups],
            possessions=self.possessions[rows],
            points=None if self.points is None else self.points[rows],
            game=_renumber(keep)[self.game[rows]],
            games=self.games[keep],
            extra=self.extra.iloc[rows].reset_index(drop=True),
        )

    def blind(self) -> Self:
        """What a forecast may know: no points, and no split of possessions between the sides."""
        return replace(self, points=None, possessions=np.repeat(self.weight[:, None], 2, axis=1))


def _renumber(kept: np.ndarray) -> np.ndarray:
    return (np.cumsum(kept) - 1).astype(np.int32)
