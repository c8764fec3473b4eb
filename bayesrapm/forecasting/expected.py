"""Games that are yet to be played, as stints. Every term then forecasts them as it does any."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.games import FACTS, REST, game_days, teams_by_side
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.forecasting.calendar import Calendar
from bayesrapm.forecasting.minutes import (
    TONIGHT,
    Recency,
    fill_the_floor,
    has_a_team,
    listed_players,
    recent_players,
    rotations,
    scopes_of_games,
    usual_shares,
)
from bayesrapm.forecasting.pace import expected_pace, game_length
from bayesrapm.model.index import locate


@dataclass(frozen=True)
class Outlook:
    """What is known ahead of some `games`, each of which reads only days before its morning.

    Attributes
    ----------
    appearances, played
        The games that have been played.
    games
        As `Stints.games`. Any further columns become the stints' `extra`.
    rosters
        From `known_rosters`. A team with no row for a game has its recent players.
    out
        The ids of players who play in none of the games.
    mornings
        The date on which each game is forecast; by default its own.
    game_minutes
        The length of a game, by which the rosters' minutes are divided.
    """

    appearances: Appearances
    games: pd.DataFrame
    rosters: pd.DataFrame
    played: Stints
    out: Collection[object] = ()
    mornings: np.ndarray | None = None
    game_minutes: float | None = None
    recency: Recency = TONIGHT

    def checked(self) -> Self:
        """Refuses a side that cannot fill the court."""
        counts = np.bincount(self._available["side"], minlength=2 * len(self.games))
        if counts.min() < self._size:
            short = counts.argmin()
            raise InputError(
                f"{teams_by_side(self.games)[short]} has {counts[short]} players for game "
                f"{self.games.index[short // 2]}, and needs {self._size}. List all who can play in "
                "the rosters."
            )
        return self

    def shares(self, tilt: Callable[[pd.Index], np.ndarray] | None = None) -> pd.DataFrame:
        """Columns side, player_id and share. `tilt` gives an addition to players' log-odds."""
        table, past = self._available, self.appearances
        side, (code, ids) = table["side"].to_numpy(), pd.factorize(table["player_id"], sort=True)
        player, day = locate(past.player_ids, ids)[code], self._sides["day"].to_numpy()[side]
        missed = past.games_missed(player, self._asked, side // 2, side % 2)
        usual = usual_shares(past, player, day, missed, self.recency)
        usual *= np.exp(-self.recency.absence * np.sqrt(missed) * ~table["listed"].to_numpy())
        given = table["minutes"].to_numpy(float) / game_length(self.played, self.game_minutes)
        share = fill_the_floor(usual, given, side, self._size, tilt(ids)[code] if tilt else 0)
        # Those who play most come first, so that in `stints` they overlap as starters do.
        order = np.lexsort([code, -share.round(9), side])
        return table[["side", "player_id"]].assign(share=share).iloc[order]

    def stints(self, tilt: Callable[[pd.Index], np.ndarray] | None = None) -> Stints:
        """A few blind stints for each game, which give every player his expected possessions."""
        table, games = self.checked().shares(tilt), self.games
        game, part, rows = rotations(
            table["share"].to_numpy(), table["side"].to_numpy(), self._size
        )
        code, ids = pd.factorize(table["player_id"], sort=True)
        team, day = self._sides[["team", "day"]].to_numpy().T
        possessions = expected_pace(self.played, self._calendar, team, day[::2])[game] * part
        games = games if "season" in games else games.drop(columns="year", errors="ignore")
        facts = games.columns.intersection([*FACTS, "year", *REST])
        return Stints(
            ids.rename("player_id"),
            np.sort(code[rows]).astype(np.int32),
            np.column_stack([possessions, possessions]),
            None,
            game.astype(np.int32),
            games[facts],
            games.drop(columns=facts).iloc[game].reset_index(drop=True),
            self.played.players,
            self.played.has_home,
        )

    @cached_property
    def _available(self) -> pd.DataFrame:
        """Columns side, player_id, minutes, and whether the player is `listed` or only recent."""
        scopes = scopes_of_games(self.games)
        table = listed_players(self.rosters, teams_by_side(self.games), scopes).assign(listed=True)
        # A list of only those who are out leaves a team the rest of its recent players.
        unlisted = self._sides[~self._sides["side"].isin(table["side"][table["minutes"] != 0])]
        if len(unlisted):
            recent = recent_players(
                self.appearances, self._calendar, unlisted, self.recency.recent_games
            )
            moved = has_a_team(self.rosters, scopes, recent)
            table = pd.concat([table, recent[~moved].assign(listed=False)])
        return table[~table["player_id"].isin(self.out) & (table["minutes"] != 0)]

    @cached_property
    def _sides(self) -> pd.DataFrame:
        team = self._calendar.teams.get_indexer(teams_by_side(self.games))
        # Nothing fades once the games run out, so a distant game gets the same minutes as the next.
        day = self._calendar.morning_after(game_days(self._asked)).repeat(2)
        return pd.DataFrame({"side": np.arange(len(team)), "team": team, "day": day})

    @cached_property
    def _calendar(self) -> Calendar:
        return Calendar.of(self.played.games)

    @property
    def _asked(self) -> pd.DataFrame:
        return self.games if self.mornings is None else self.games.assign(date=self.mornings)

    @property
    def _size(self) -> int:
        return self.played.lineups.shape[2]
