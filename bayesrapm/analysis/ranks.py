"""Ranks, from joint draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import tails
from bayesrapm.data.players import names
from bayesrapm.errors import InputError
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

MIN_POSSESSIONS = 500
TOP = (25, 50)
# How many draws are made to rank a fit that stores none.
_DRAWS = 4000


def ranks(
    idata: xr.DataTree,
    *,
    season: str | int | None = None,
    min_possessions: float = MIN_POSSESSIONS,
    top: int | Sequence[int] = TOP,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """Estimate where each player ranks, with 1 as the best.

    Every posterior draw ranks all the players at once, so the ranks allow for teammates being hard
    to tell apart.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    season
        For a model over time, the season to rank; by default the latest.
    min_possessions
        Only players with at least this many possessions are ranked.
    top
        For each N given, report the probability of being among the best N.
    ci_prob
        The probability of lying between `rank_lower` and `rank_upper`.

    Returns
    -------
    DataFrame
        By player_id: name, rank_median, rank_lower, rank_upper, and p_top_N for each N in `top`.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> table = br.ranks(br.RidgeRAPM().fit(stints), top=10)
    >>> table.columns.tolist()
    ['name', 'rank_median', 'rank_lower', 'rank_upper', 'p_top_10']
    >>> print(table["p_top_10"].sum().round())
    10.0
    """
    result = read_result(idata)
    number = result.number(season)
    roster = result.rosters[result.years[number]]
    table = rank_table(
        joint_ratings(result, number), roster, min_possessions, np.atleast_1d(top).tolist(), ci_prob
    )
    table.insert(0, "name", names(result.players, table.index))
    return table


def joint_ratings(result: Result, number: int) -> np.ndarray:
    if result.has_draws:
        return result.term_draws(number, "rating")
    posterior = result.posterior(number)
    draws = posterior.draw(_DRAWS, np.random.default_rng(result.attrs["random_seed"])).values
    return result.model.rating_draws(draws, posterior.index, result.context(number))["rating"]


def rank_table(
    draws: np.ndarray,
    roster: pd.DataFrame,
    min_possessions: float,
    top: Sequence[int],
    ci_prob: float,
) -> pd.DataFrame:
    if min(top, default=1) < 1:
        raise InputError(f"top must hold ranks of 1 or more; got {top}.")
    eligible = np.flatnonzero(roster["possessions"] >= min_possessions)
    if not len(eligible):
        raise InputError(
            f"No player has {min_possessions:g} possessions; the most is "
            f"{roster['possessions'].max():g}. Lower min_possessions."
        )
    ranked = np.empty((len(draws), len(eligible)), np.int16)
    descending = np.arange(len(eligible), 0, -1)
    for ranking, draw in zip(ranked, draws, strict=True):  # a row at a time stays in cache
        ranking[draw[eligible].argsort()] = descending
    ordered = np.sort(np.ascontiguousarray(ranked.T))
    levels = zip(("rank_median", "rank_lower", "rank_upper"), (0.5, *tails(ci_prob)), strict=True)
    columns = {
        name: ordered[:, int(level * len(draws) - 1e-6)].astype(int) for name, level in levels
    }
    columns |= {f"p_top_{n}": (ordered <= min(n, len(eligible))).mean(1) for n in top}
    return pd.DataFrame(columns, roster.index[eligible]).sort_values("rank_median", kind="stable")
