"""Whose row it is: the home team's (0), the away team's (1) or neither's (-1).

A row belongs to its offense, or in a table of teams and opponents to its team.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import TEAMS
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import InputError
from bayesrapm.io.games import TEAM_IDS, one_per_game
from bayesrapm.io.screening import broken_lineups

HOME_SIDE, AWAY_SIDE, NEITHER, NEUTRAL = 0, 1, -1, 2
PLACES = {"home": HOME_SIDE, "h": HOME_SIDE, "neutral": NEUTRAL, "n": NEUTRAL}
PLACES |= dict.fromkeys(["away", "a", "road", "visitor", "v", "@"], AWAY_SIDE)


def find_sides(table: pd.DataFrame, rows: Stints) -> tuple[np.ndarray, Stints]:
    """Each row's side, and the rows with what that shows of their games' teams and sites."""
    side, games = _known_sides(table, rows.game, rows.games), rows.games
    has_home = rows.has_home and side is not None
    if side is None:
        side = _arbitrary_sides(table, rows)
    elif (neutral := side == NEUTRAL).any():
        side = np.where(neutral, _arbitrary_sides(table, rows), side)
        games = games.assign(neutral=np.isin(np.arange(len(games)), rows.game[neutral]))
    if rows.has_games:
        games = _name_teams(table, rows.game, games, side)
    return side, replace(rows, games=games, has_home=has_home)


def home_first(rows: Stints, side: np.ndarray) -> Stints:
    """The rows, with the sides exchanged in the away team's."""
    order = np.arange(2 * len(rows)) ^ (side == AWAY_SIDE).repeat(2)

    def swapped(values: np.ndarray) -> np.ndarray:
        return values.reshape(len(order), -1).take(order, axis=0).reshape(values.shape)

    return replace(
        rows,
        lineups=swapped(rows.lineups),
        possessions=swapped(rows.possessions),
        points=None if rows.points is None else swapped(rows.points),
    )


def read_places(column: pd.Series) -> np.ndarray:
    """From words such as home and away, or from true and false."""
    codes, words = cells.labels(column)
    places = words.str.lower().map(PLACES).to_numpy(float)
    if not np.isin(places, [HOME_SIDE, AWAY_SIDE]).any() and "neutral" not in words.str.lower():
        return np.nan_to_num(1 - cells.flags(column), nan=NEITHER).astype(int)
    cells.refuse(column, np.append(np.isnan(places), False)[codes], "is not home, away or neutral")
    return np.append(places, NEITHER).astype(int)[codes]


def _known_sides(table: pd.DataFrame, game: np.ndarray, games: pd.DataFrame) -> np.ndarray | None:
    """Sides from a flag or from the teams; None if nothing says who was at home."""
    if "offense_is_home" in table:
        return read_places(table["offense_is_home"])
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


def _arbitrary_sides(table: pd.DataFrame, rows: Stints) -> np.ndarray:
    """Sides that keep each team on one of them for a whole game."""
    if not rows.has_games:
        return (rows.lineups[:, 0, -1] > rows.lineups[:, 1, -1]).astype(int)
    if "offense_team" in table:
        return _sides_by_team_id(table, rows.game)
    side = np.full(len(rows), NEITHER)
    whole = ~np.logical_or(*broken_lineups(rows.lineups)) & (rows.game >= 0)
    if whole.any():
        side[whole] = _sides_from_players(rows.lineups[whole], rows.game[whole], rows.games.index)
    return side


def _sides_by_team_id(table: pd.DataFrame, game: np.ndarray) -> np.ndarray:
    """Side 0 is the team with the lower id."""
    team, teams = cells.identifiers(table["offense_team"])
    lowest = np.full(game.max() + 2, len(teams), dtype=team.dtype)
    np.minimum.at(lowest, game[team >= 0], team[team >= 0])
    return np.where(team < 0, -1, team != lowest[game])


def _name_teams(
    table: pd.DataFrame, game: np.ndarray, games: pd.DataFrame, side: np.ndarray
) -> pd.DataFrame:
    """The games, with each side's team from the rows where it has the ball, if not yet known."""
    for index, name in enumerate(TEAMS):
        if "offense_team" in table and name not in games and TEAM_IDS[index] not in games:
            team = table["offense_team"][side == index]
            named = one_per_game(team, game[side == index], games.index)
            if "defense_team" in table and named.isna().any():  # the table is one team's own
                team = table["defense_team"][side == 1 - index]
                named = named.fillna(one_per_game(team, game[side == 1 - index], games.index))
            games = games.assign(**{name: named})
    return games


def _sides_from_players(lineups: np.ndarray, game: np.ndarray, game_ids: pd.Index) -> np.ndarray:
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
