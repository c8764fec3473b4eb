"""Which side of a game is on offense in each row: 0 (home), 1 (away) or -1 (neither)."""

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import TEAMS
from bayesrapm.data.stints import SIDES
from bayesrapm.errors import InputError
from bayesrapm.io.games import TEAM_IDS, one_per_game


def known_sides(table: pd.DataFrame, game: np.ndarray, games: pd.DataFrame) -> np.ndarray | None:
    """Sides from a flag or from the teams; None if nothing says who was at home."""
    if "offense_is_home" in table:
        return np.nan_to_num(1 - cells.flags(table["offense_is_home"]), nan=-1).astype(int)
    if "offense_team" not in table or not {"home_team", "home_team_id"} & set(games.columns):
        return None
    team, teams = cells.labels(table["offense_team"])

    def is_team(side: str) -> np.ndarray:
        names = games.columns.intersection([f"{side}_team", f"{side}_team_id"])
        matches = [teams.get_indexer(games[name])[game] == team for name in names]
        return np.any(matches, axis=0) & (team >= 0)

    home, away = map(is_team, SIDES)
    if not {"away_team", "away_team_id"} & set(games.columns):
        # Whoever else has the ball is away, in a game whose home team we can recognise.
        away = np.isin(game, game[home]) & (team >= 0)
    return np.select([home, away], [0, 1], -1)


def arbitrary_sides(table: pd.DataFrame, game: np.ndarray) -> np.ndarray:
    """Side 0 is the team with the lower id."""
    team, teams = cells.identifiers(table["offense_team"])
    lowest = np.full(game.max() + 2, len(teams), dtype=team.dtype)
    np.minimum.at(lowest, game[team >= 0], team[team >= 0])
    return np.where(team < 0, -1, team != lowest[game])


def name_teams(
    table: pd.DataFrame, game: np.ndarray, games: pd.DataFrame, side: np.ndarray
) -> pd.DataFrame:
    """The games, with each side's team from the rows where it has the ball, if not yet known."""
    if "offense_team" not in table:
        return games
    teams = {
        name: one_per_game(table["offense_team"][side == index], game[side == index], games.index)
        for index, name in enumerate(TEAMS)
        if name not in games and TEAM_IDS[index] not in games
    }
    return games.assign(**teams)


def sides_from_players(lineups: np.ndarray, game: np.ndarray, game_ids: pd.Index) -> np.ndarray:
    """Sides when no team is named: each game's players fall into two camps.

    Each player of a game has two nodes, "with" and "against". A row links the offense's "with"
    and the defense's "against" nodes, and likewise the reverse. That leaves two components a game.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    appearance = game.astype(np.int64)[:, None, None] * (lineups.max() + 1) + lineups
    player = pd.factorize(appearance.ravel(), sort=True)[0].reshape(lineups.shape)
    nodes = (2 * player + np.arange(2)[:, None]).reshape(len(game), -1)
    nodes = np.concatenate([nodes, nodes ^ 1])
    links = np.repeat(nodes[:, 0], nodes.shape[1]), nodes.ravel()
    graph = coo_array((np.ones(nodes.size, dtype=bool), links), shape=(nodes.max() + 1,) * 2)
    offense, defense = connected_components(graph, directed=False)[1][nodes[:, 0]].reshape(2, -1)
    if (mixed := offense == defense).any():
        raise InputError(
            f"in game {game_ids[game[mixed.argmax()]]} a player is on both teams, so the sides "
            "cannot be told apart. Add an offense_team or offense_is_home column."
        )
    return (offense > defense).astype(int)
