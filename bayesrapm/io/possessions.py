"""Tables with one team's offense in each row, per possession or per stint."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.lead import running_lead
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io import sides
from bayesrapm.io.columns import MAPPING_ADVICE
from bayesrapm.io.games import with_nba_season_labels
from bayesrapm.io.pairing import pair, play_order
from bayesrapm.io.screening import NO_PLAYERS, NO_POSSESSIONS, Screen

MAX_POINTS_PER_POSSESSION = 2.5  # on average, and far above any league's


def offense_counts(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
    """Possessions and points by row, for the offense and (always zero) for the defense."""
    points = cells.numbers(table["points"]) if "points" in table else None
    if "possessions" in table:
        possessions = cells.numbers(table["possessions"])
    elif points is not None and np.nansum(points) > MAX_POINTS_PER_POSSESSION * max(len(table), 10):
        raise InputError(
            "missing column possessions: the rows have too many points to be one possession "
            f"each.{MAPPING_ADVICE}"
        )
    else:
        possessions = np.ones(len(table))
    if "count_as_possession" in table:
        possessions = np.where(cells.flags(table["count_as_possession"]) == 0, 0, possessions)
    zero = np.zeros(len(table))
    return np.column_stack([possessions, zero]), None if points is None else np.column_stack(
        [points, zero]
    )


def stints_from_offenses(raw: Stints, table: pd.DataFrame, screen: Screen) -> Stints:
    """Turn rows whose side 0 is the offense into stints whose side 0 is the home team."""
    side = sides.known_sides(table, raw.game, raw.games)
    has_home = side is not None and raw.has_home
    if side is None and not raw.has_games:
        side = (raw.lineups[:, 0, -1] > raw.lineups[:, 1, -1]).astype(int)
    elif side is None and "offense_team" in table:
        side = sides.arbitrary_sides(table, raw.game)
    games = raw.games
    if side is not None and raw.has_games:
        games = sides.name_teams(table, raw.game, games, side)
    raw = replace(raw, games=with_nba_season_labels(games), has_home=has_home)

    # A free throw outside any possession still counts towards the score of its stint.
    scoreless = True if raw.points is None else ~(raw.points[:, 0] > 0)
    gaps = {
        NO_POSSESSIONS: (raw.weight == 0) & scoreless,
        NO_PLAYERS: (raw.lineups[:, 0, -1] < 0) | (raw.lineups[:, 1, -1] < 0),
    }
    rows, kept = screen(
        raw,
        gaps,
        {} if side is None else {"an offense that is neither the home nor the away team": side < 0},
    )

    if side is None:
        side = np.full(len(raw), -1)
        side[kept] = sides.sides_from_players(rows.lineups, rows.game, rows.games.index)
    clock = cells.numbers(table["play_order"]) if "play_order" in table else None
    if raw.points is not None and raw.has_games:
        margin = np.nan_to_num(raw.margin, posinf=0, neginf=0) * np.array([1, -1, 0])[side]
        rows = replace(rows, lead=running_lead(margin, raw.game, play_order(raw, clock))[kept])
    side, clock = side[kept], None if clock is None else clock[kept]
    return _without_idle(pair(_home_first(rows, side), side, clock))


def _home_first(rows: Stints, side: np.ndarray) -> Stints:
    order = (2 * np.arange(len(rows))[:, None] + (side[:, None] ^ np.arange(2))).ravel()

    def swapped(values: np.ndarray) -> np.ndarray:
        return values.reshape(len(order), -1).take(order, axis=0).reshape(values.shape)

    return replace(
        rows,
        lineups=swapped(rows.lineups),
        possessions=swapped(rows.possessions),
        points=None if rows.points is None else swapped(rows.points),
    )


def _without_idle(stints: Stints) -> Stints:
    idle = stints.weight == 0
    if idle.all():
        raise InputError("no row has any possessions.")
    if not idle.any():
        return stints
    count = stints.left_out.get(NO_POSSESSIONS, 0) + int(idle.sum())
    stints = replace(stints, left_out={**stints.left_out, NO_POSSESSIONS: count})
    return stints.take_rows(np.flatnonzero(~idle))
