"""Season totals as player covariates for the season after.

A season's totals all but give its margins, so they never inform that season's own ratings.
"""

import numpy as np
import pandas as pd

from bayesrapm.data.games import start_year
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.index import locate

# Rates start from this many possessions of league-average play, so a cameo is not an outlier.
PADDING = 300.0
# Columns that say how much a player played, with the possessions in each unit.
_PLAYED = {"possessions": 1, "minutes": 2}


def rate_names(totals: pd.DataFrame) -> list[str]:
    return [f"box {count}" for count in totals if count not in _PLAYED]


def with_own_rates(roster: pd.DataFrame, totals: pd.DataFrame, season: Stints) -> pd.DataFrame:
    """The roster with its season's rates, for the step to the next season."""
    own = totals[totals.index.get_level_values("season").isin(season.seasons)].droplevel("season")
    assert season.points is not None
    if (
        "pts" in own
        and (counted := own["pts"][locate(roster.index, own.index) >= 0].sum())
        > 1.05 * season.points.sum()
    ):
        raise InputError(
            f"The box scores of {season.seasons[0]} count {counted:,.0f} points and the stints "
            f"{season.points.sum():,.0f}, so they would leak other games into the fit. Give totals "
            "of the same games as the stints, or game logs."
        )
    return _with_rates(roster, own, roster["possessions"].to_numpy())


def with_earlier_rates(roster: pd.DataFrame, totals: pd.DataFrame, stints: Stints) -> pd.DataFrame:
    """The roster with the rates of the last season before these stints.

    Unless the table says how much each player played, the totals themselves stand for rates.
    """
    first = start_year(stints.seasons[0])
    years = {start_year(label): label for label in totals.index.unique("season")}
    earlier = [year for year in years if year is not None and first is not None and year < first]
    if not earlier:
        raise InputError(
            f"The box scores have no season before {stints.seasons[0]}. A season's own totals "
            "would "
            "leak its margins into the prior. Give the totals of an earlier season, or game logs."
        )
    return _with_rates(roster, totals.loc[years[max(earlier)]], np.full(len(roster), PADDING))


def _with_rates(roster: pd.DataFrame, totals: pd.DataFrame, played: np.ndarray) -> pd.DataFrame:
    """Each rate is standardised within its season, and is NaN for a player with no totals."""
    rows, counts = (
        locate(totals.index, roster.index),
        totals.drop(columns=list(_PLAYED), errors="ignore"),
    )
    known, rates = rows >= 0, np.full((len(roster), counts.shape[1]), np.nan)
    if known.any():
        own, played = counts.to_numpy()[rows[known]], played[known]
        for column in totals.columns.intersection(list(_PLAYED))[:1]:
            played = _PLAYED[column] * totals[column].to_numpy()[rows[known]]
        above = (own - np.outer(played, own.sum(0) / played.sum())) / (played[:, None] + PADDING)
        rates[known] = above / np.where(above.std(0) > 1e-12, above.std(0), 1)
    return roster.join(pd.DataFrame(rates, roster.index, rate_names(totals)))
