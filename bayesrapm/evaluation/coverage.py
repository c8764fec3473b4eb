"""How often predictive intervals hold what happened."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.results.predict import observed, predictive
from bayesrapm.results.read import Result

LEVELS = (0.5, 0.8, 0.9, 0.95)


def coverage(
    idata: xr.DataTree,
    stints: Stints,
    *,
    by: str = "stint",
    levels: float | Sequence[float] = LEVELS,
) -> pd.DataFrame:
    """The share of margins inside their intervals, by stint or by game.

    Returns
    -------
    DataFrame
        By nominal level: coverage, the same weighted by possessions, and the mean width.
    """
    return coverage_table(Result(idata), stints, by, np.atleast_1d(levels).tolist())


def coverage_table(
    result: Result, stints: Stints, by: str, levels: Sequence[float] = LEVELS
) -> pd.DataFrame:
    distribution = predictive(result, stints, by)
    actual = observed(stints, by, result.model.observation.measure)
    weight = stints.game_weight if by == "game" else stints.weight
    rows = []
    for level in levels:
        ends = distribution.interval(level)
        inside = (ends["lower"] <= actual) & (actual <= ends["upper"])
        rows.append(
            [
                inside.mean(),
                np.average(inside, weights=weight),
                np.mean(ends["upper"] - ends["lower"]),
            ]
        )
    return pd.DataFrame(rows, pd.Index(levels, name="level"), ["coverage", "weighted", "width"])
