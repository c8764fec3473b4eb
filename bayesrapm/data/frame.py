"""Stints as a table in the stint layout, from which reading gives them back."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesrapm.data.games import FACTS, FLAGS
from bayesrapm.data.lead import in_play_order, lead_from_margins, looks_filtered
from bayesrapm.data.scores import SCORES

if TYPE_CHECKING:
    from bayesrapm.data.stints import Stints

SIDES = ("home", "away")
OPTIONAL_COLUMNS = (*FLAGS, "lead", "importance")


def in_stint_layout(stints: "Stints") -> pd.DataFrame:
    games = stints.games.filter(FACTS).join(stints.scores[SCORES].dropna(axis=1, how="all"))
    games = games.reset_index(drop=not stints.has_games)
    columns: dict[str, Any] = {} if stints.has_home else {"has_home": False}
    for side, name in enumerate(SIDES):
        for slot, players in enumerate(stints.lineups[:, side].T, start=1):
            columns[f"{name}_{slot}"] = stints.player_ids[players]
    points = None if stints.margin_only else stints.points
    for count, values in {"possessions": stints.possessions, "points": points}.items():
        if values is not None:
            columns |= {f"{name}_{count}": values[:, side] for side, name in enumerate(SIDES)}
    if stints.margin_only and stints.points is not None:
        columns["margin"] = stints.margin
    if not _rows_give_lead(stints):  # a blank column then says that there is none
        columns["lead"] = np.nan if stints.lead is None else stints.lead
    if stints.importance is not None:
        columns["importance"] = stints.importance
    games = games.drop(
        columns=games.columns.intersection(SCORES).intersection(stints.extra.columns)
    )
    return games.iloc[stints.game].reset_index(drop=True).assign(**columns).join(stints.extra)


def _rows_give_lead(stints: "Stints") -> bool:
    """Whether reading these rows alone would arrive at the same lead, or likewise at none."""
    if (
        stints.points is None
        or not stints.has_games
        or not in_play_order(stints.game, stints.lineups, stints.weight, stints.extra)
        or looks_filtered(stints.game, stints.weight)
    ):
        return stints.lead is None
    return stints.lead is not None and np.allclose(
        stints.lead, lead_from_margins(stints.margin, stints.game)
    )
