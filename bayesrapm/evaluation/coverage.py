"""How often predictive intervals hold what happened."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.predict import predictive
from bayesrapm.data.stints import Stints
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

LEVELS = (0.5, 0.8, 0.9, 0.95)


def coverage(
    idata: xr.DataTree,
    stints: Stints,
    *,
    by: str = "stint",
    levels: float | Sequence[float] = LEVELS,
) -> pd.DataFrame:
    """Check how often real margins fall inside the intervals that `predict` gives them.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    stints
        Stints with points. For a fair check, use games that the model was not fitted to.
    by
        Whether to check the margin of each "stint" or of each "game".
    levels
        The probabilities of the intervals to check.

    Returns
    -------
    DataFrame
        By level: coverage, which is the share of margins inside; weighted, which is the same with
        margins weighted by possessions; and width, the mean width of the intervals.

    Examples
    --------
    >>> train, test = br.simulate(teams=6, games=40, random_seed=1).stints.split(test=0.3)
    >>> table = br.coverage(br.RidgeRAPM().fit(train), test, levels=0.9)
    >>> print(0.85 < table.loc[0.9, "coverage"] < 0.95)
    True
    """
    return coverage_table(read_result(idata), stints, by, np.atleast_1d(levels).tolist())


def coverage_table(
    result: Result, stints: Stints, by: str, levels: Sequence[float] = LEVELS
) -> pd.DataFrame:
    distribution = predictive(result, stints, by)
    actual = result.model.target.outcomes(stints, by)
    weight = stints.game_weight if by == "game" else stints.weight
    rows = []
    for level in levels:
        ends = distribution.interval(level)
        inside = (ends["lower"] <= actual) & (actual <= ends["upper"])
        width = np.mean(ends["upper"] - ends["lower"])
        rows.append([inside.mean(), np.average(inside, weights=weight), width])
    return pd.DataFrame(rows, pd.Index(levels, name="level"), ["coverage", "weighted", "width"])
