"""The stint table: who was on the floor, for how long, and what was scored."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesrapm.data import selection
from bayesrapm.data.games import FACTS
from bayesrapm.errors import InputError
from bayesrapm.io.tables import ArrowFrame, Source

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

    @staticmethod
    def from_frame(
        frame: ArrowFrame,
        *,
        players: Source | None = None,
        columns: Mapping[str, str] | None = None,
        schedule: Source | None = None,
        strict: bool = False,
    ) -> "Stints":
        """Stints from a pandas or Polars frame. The arguments are those of `read_stints`."""
        from bayesrapm.io.read import read_sources  # which imports this module

        return read_sources([frame], players, columns, schedule, strict)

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
    def game_weight(self) -> np.ndarray:
        """Possessions per side in each game."""
        return np.bincount(self.game, self.weight)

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

    @property
    def frame(self) -> pd.DataFrame:
        """The table in the stint layout, which `from_frame` turns back into these stints."""
        games = self.games.filter(FACTS).reset_index()
        columns: dict[str, Any] = {} if self.has_home else {"has_home": False}
        for side, name in enumerate(SIDES):
            for slot, players in enumerate(self.lineups[:, side].T, start=1):
                columns[f"{name}_{slot}"] = self.player_ids[players]
        for count, values in {"possessions": self.possessions, "points": self.points}.items():
            if values is not None:
                columns |= {f"{name}_{count}": values[:, side] for side, name in enumerate(SIDES)}
        return games.iloc[self.game].reset_index(drop=True).assign(**columns).join(self.extra)

    def select(
        self,
        *,
        season: selection.Labels | None = None,
        start: selection.Day | None = None,
        end: selection.Day | None = None,
        games: selection.Labels | None = None,
    ) -> Self:
        """The games that meet every condition given. Both `start` and `end` are included."""
        keep = np.ones(len(self.games), dtype=bool)
        if season is not None:
            keep &= selection.in_seasons(self.games, season)
        if start is not None:
            keep &= selection.days_after(self.games, start) >= 0
        if end is not None:
            keep &= selection.days_after(self.games, end) <= 0
        if games is not None:
            keep &= selection.among(self.games, games)
        if not keep.any():
            raise InputError(f"No games match the selection{selection.span(self.games)}.")
        return self.take_games(keep)

    def split(self, test: float = 0.15) -> tuple[Self, Self]:
        """Training and test stints. The latest whole dates, about `test` of the games, test."""
        held_back = selection.latest(self.games, test)
        return self.take_games(~held_back), self.take_games(held_back)

    def assign(self, **columns: Any) -> Self:
        """These stints with more columns in `extra`: a value for each stint, in their order."""
        taken = self.take_rows(np.arange(1)).frame.columns.difference(self.extra.columns)
        for name, values in columns.items():
            if name in taken:
                raise InputError(f"{name} is part of the stint layout; choose another name.")
            if np.shape(values) not in [(), (len(self),)]:
                raise InputError(
                    f"{name} needs one value for each of the {len(self):,} stints; "
                    f"got shape {np.shape(values)}."
                )
        # By position: a Series must not be aligned on an index that means something else.
        arrays = {name: getattr(values, "array", values) for name, values in columns.items()}
        return replace(self, extra=self.extra.assign(**arrays))

    def take_games(self, keep: np.ndarray) -> Self:
        """The stints of the games where the boolean `keep` is true."""
        return self if keep.all() else self.take_rows(np.flatnonzero(keep[self.game]))

    def take_rows(self, rows: np.ndarray) -> Self:
        """The stints at these positions, with only the players and games that they involve."""
        lineups, game = self.lineups.take(rows, axis=0), self.game[rows]
        appears = np.bincount(lineups.ravel(), minlength=len(self.player_ids)) > 0
        played = np.bincount(game, minlength=len(self.games)) > 0
        return replace(
            self,
            player_ids=self.player_ids[appears],
            lineups=lineups if appears.all() else _renumber(appears)[lineups],
            possessions=self.possessions.take(rows, axis=0),
            points=None if self.points is None else self.points.take(rows, axis=0),
            game=_renumber(played)[game],
            games=self.games[played],
            extra=self.extra.iloc[rows].reset_index(drop=True),
        )

    def blind(self) -> Self:
        """What a forecast may know: no points, and no split of possessions between the sides."""
        return replace(self, points=None, possessions=np.repeat(self.weight[:, None], 2, axis=1))


def require_stints(stints: object) -> None:
    if not isinstance(stints, Stints):
        raise InputError(
            f"Expected Stints, from read_stints or Stints.from_frame; got {type(stints).__name__}."
        )


def _renumber(kept: np.ndarray) -> np.ndarray:
    return (np.cumsum(kept) - 1).astype(np.int32)
