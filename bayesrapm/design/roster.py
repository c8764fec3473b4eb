"""Who played in a stretch of stints, how much, and for whom."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints


def roster(stints: Stints) -> pd.DataFrame:
    """By player_id: possessions, team, and `share` of the most that anyone could have played."""
    players = len(stints.player_ids)
    slots = stints.lineups.reshape(len(stints), -1).T
    weight = stints.weight
    possessions = sum(np.bincount(slot, weight, players) for slot in slots)

    # Side 1 and 2 of each game, for each player; 0 where the player did not appear.
    side = np.zeros((len(stints.games), players), np.int8)
    start = stints.game.astype(np.intp) * players
    for number, slot in enumerate(slots):
        side.ravel()[start + slot] = 1 + number // stints.lineups.shape[2]
    game, player = np.divmod(np.flatnonzero(side > 0), players)
    full_season = np.bincount(player).max() * weight.sum() / len(stints.games)
    team = _teams(stints, game, side[game, player] - 1, player)
    return pd.DataFrame(
        {"team": team, "possessions": possessions, "share": possessions / full_season},
        stints.player_ids,
    )


def _teams(stints: Stints, game: np.ndarray, side: np.ndarray, player: np.ndarray) -> list[str]:
    """Each player's teams in the order joined, as "Nets, Suns"."""
    joined: list[list[str]] = [[] for _ in range(len(stints.player_ids))]
    if {"home_team", "away_team"} <= set(stints.games):
        codes, names = pd.concat([stints.games["home_team"], stints.games["away_team"]]).factorize()
        team, labels = codes.reshape(2, -1)[side, game], names.tolist()
        for pair in pd.unique((player * len(labels) + team)[team >= 0]).tolist():
            joined[pair // len(labels)].append(str(labels[pair % len(labels)]))
    return [", ".join(teams) for teams in joined]


def describe(
    stints: Stints, player: np.ndarray, side: np.ndarray, season: np.ndarray | str
) -> pd.DataFrame:
    """A row for each of these positions in `player_ids`: id, side, season and biography."""
    people = stints.players.reindex(stints.player_ids[player]).reset_index()
    return people.assign(side=side, season=season)


def player_season_labels(seasons: Mapping[str, pd.Index]) -> list[str]:
    return [f"{player} {season}" for season, ids in seasons.items() for player in ids.tolist()]


def locate(known: pd.Index, ids: pd.Index) -> np.ndarray:
    """Positions of `ids` in `known`, or -1. The id 7 in one table is "7" in another."""
    if known.dtype != ids.dtype:
        known, ids = known.astype(str), ids.astype(str)
    return known.get_indexer(ids)


def pick(values: np.ndarray, positions: np.ndarray, missing: float) -> np.ndarray:
    """values[positions], with `missing` where the position is -1."""
    return np.append(values, missing)[positions]
