"""Who played in a stretch of stints, how much, and for whom."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.model.index import locate

type Rosters = Mapping[int, pd.DataFrame]


def roster(stints: Stints) -> pd.DataFrame:
    """By player_id: team, last_team, possessions, and their `share` of a full season's."""
    players = len(stints.player_ids)
    slots = stints.lineups.reshape(len(stints), -1).T
    weight = stints.weight
    possessions = sum(np.bincount(slot, weight, players) for slot in slots)

    # Side 1 and 2 of each game, for each player; 0 where the player did not appear.
    side = np.zeros((len(stints.games), players), np.int8)
    start = stints.game.astype(np.intp) * players
    for number, slot in enumerate(slots):
        side.ravel()[start + slot] = 1 + number // stints.lineups.shape[2]
    game, player = np.divmod(np.flatnonzero(side.view(bool)), players)  # a view is not a copy
    full_season = np.bincount(player).max() * weight.sum() / len(stints.games)
    teams = _teams(stints, game, side[game, player] - 1, player)
    played = {"possessions": possessions, "share": possessions / full_season}
    return pd.DataFrame(teams | played, stints.player_ids)


def _teams(
    stints: Stints, game: np.ndarray, side: np.ndarray, player: np.ndarray
) -> dict[str, list[str] | np.ndarray]:
    """Each player's teams in the order joined, as "Nets, Suns", and the one played for last."""
    joined: list[list[str]] = [[] for _ in range(len(stints.player_ids))]
    last = np.full(len(joined), "", object)
    if {"home_team", "away_team"} <= set(stints.games):
        codes, names = pd.concat([stints.games["home_team"], stints.games["away_team"]]).factorize()
        team, labels = codes.reshape(2, -1)[side, game], names.astype(str).to_numpy(object)
        player, team = player[team >= 0], team[team >= 0]
        for pair in pd.unique(player * len(labels) + team).tolist():
            joined[pair // len(labels)].append(labels[pair % len(labels)])
        last[player] = labels[team]  # of repeated places, the latest game's is written last
    return {"team": [", ".join(teams) for teams in joined], "last_team": last}


@dataclass(frozen=True)
class Records:
    """What terms may know of players in the season `year`: biographies, and rosters by year."""

    players: pd.DataFrame
    rosters: Rosters
    year: int
    # A morning in that season, in days since 1970. None stands for its end.
    day: int | None = None

    def at(self, year: int) -> Self:
        return replace(self, year=year)

    @property
    def latest_roster(self) -> pd.DataFrame:
        """This season's roster, or for a season that is not in the data the one before."""
        years = [year for year in self.rosters if year <= self.year]
        return self.rosters[max(years, default=min(self.rosters))]

    def part_played(self, possessions: np.ndarray | None = None) -> bool:
        """Whether this season's players have had under half the possessions of the last one's."""
        earlier = [year for year in self.rosters if year < self.year]
        own = self.latest_roster["possessions"] if possessions is None else possessions
        return bool(earlier) and own.sum() < self.rosters[earlier[-1]]["possessions"].sum() / 2


def with_debuts(roster: pd.DataFrame, earlier: Rosters) -> pd.DataFrame:
    seen = [locate(past.index, roster.index) >= 0 for past in earlier.values()]
    return roster.assign(debut=~np.any(seen, axis=0))


def season_labels(seasons: Mapping[str, pd.Index]) -> list[str]:
    """Labels such as "203999 2022-23", for each season's players or other labels."""
    return [f"{label} {season}" for season, labels in seasons.items() for label in labels.tolist()]
