"""Ranks, from joint draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.errors import InputError
from bayesrapm.results.marginals import tails
from bayesrapm.results.names import names
from bayesrapm.results.read import Result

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
    """Where each player ranks, 1 being best, among those with `min_possessions`.

    Returns
    -------
    DataFrame
        By player_id: name, rank_median, rank_lower, rank_upper, and p_top_N for each N in `top`.
        Ranks come from joint draws, so they respect the covariance of teammates.
    """
    result = Result(idata)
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
    season, rng = result.season(number), np.random.default_rng(result.idata.attrs["random_seed"])
    assert season.posterior
    draws = season.posterior.draw(season.posterior.draw_sigma(_DRAWS, rng), rng)
    return result.model.ratings(draws, season.index, season.records)["rating"]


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
    ranked, descending = (
        np.empty((len(draws), len(eligible)), np.int16),
        np.arange(len(eligible), 0, -1),
    )
    for ranking, draw in zip(ranked, draws, strict=True):  # a row at a time stays in cache
        ranking[draw[eligible].argsort()] = descending
    ordered = np.sort(np.ascontiguousarray(ranked.T))
    levels = zip(("rank_median", "rank_lower", "rank_upper"), (0.5, *tails(ci_prob)), strict=True)
    columns = {
        name: ordered[:, int(level * len(draws) - 1e-6)].astype(int) for name, level in levels
    }
    columns |= {f"p_top_{n}": (ordered <= min(n, len(eligible))).mean(1) for n in top}
    return pd.DataFrame(columns, roster.index[eligible]).sort_values("rank_median", kind="stable")
