"""Season box-score totals, turned into rates that can inform a prior."""

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io.by_season import read_by_season
from bayesrapm.io.tables import Source
from bayesrapm.model.index import locate

# Rates start from this many possessions of league-average play, so a cameo is not an outlier.
PADDING = 300.0


def read_box_scores(source: Source) -> pd.DataFrame:
    """Totals by (season, player_id): every numeric column of the table."""
    return read_by_season(source, "box scores").groupby(["season", "player_id"]).sum()


def with_rates(roster: pd.DataFrame, box_scores: pd.DataFrame, stints: Stints) -> pd.DataFrame:
    """The roster with each total per 100 possessions, over the seasons of `stints` alone."""
    within = box_scores.index.get_level_values("season").isin(stints.seasons)
    totals = box_scores[within].groupby("player_id").sum()
    rows = locate(totals.index, roster.index)
    known = rows >= 0
    counts, possessions = totals.iloc[rows[known]], roster["possessions"].to_numpy()[known, None]
    assert stints.points is not None
    if "pts" in counts and counts["pts"].sum() > 1.05 * stints.points.sum():
        raise InputError(
            f"The box scores of {', '.join(stints.seasons)} count {counts['pts'].sum():,.0f} "
            f"points and the stints {stints.points.sum():,.0f}, so they would leak other games "
            "into the prior. Give totals of the same games as the stints."
        )
    rates = np.full((len(roster), len(box_scores.columns)), np.nan)
    if known.any():
        league = counts.to_numpy().sum(0) / possessions.sum()
        rates[known] = 100 * (counts.to_numpy() + PADDING * league) / (possessions + PADDING)
    return roster.join(pd.DataFrame(rates, roster.index, rate_names(box_scores)))


def rate_names(box_scores: pd.DataFrame) -> list[str]:
    return [f"box {count}" for count in box_scores]
