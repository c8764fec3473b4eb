"""Ratings and contrasts."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.errors import InputError
from bayesrapm.results.fit import column_name
from bayesrapm.results.marginals import Columns, StudentT, summarise_draws
from bayesrapm.results.names import Players, find, names
from bayesrapm.results.read import Result

_MODEL_COLUMNS = "prior_|relative_|posterior_|filtered_"


def ratings(
    idata: xr.DataTree, *, season: str | int | None = None, ci_prob: float = 0.9
) -> pd.DataFrame:
    """Each player's rating in points per 100 possessions, best first.

    Returns
    -------
    DataFrame
        By player_id: name, team, possessions, mean, sd, lower, upper and p_positive. A model over
        time gives its latest season unless `season` names another. Offense and defense, NAIL's
        priors and the random walk's filtered ratings add columns of their own.
    """
    result = Result(idata)
    table = season_table(result, result.number(season), ci_prob)
    return table.sort_values("mean", ascending=False, kind="stable")


def season_table(result: Result, number: int, ci_prob: float) -> pd.DataFrame:
    roster, posterior = result.rosters[result.years[number]], result.closed_form(number)

    def summary(side: str) -> Columns:
        if not posterior:
            return summarise_draws(result.rating_draws(number, side), ci_prob)
        mean, variance = (roster[column_name(side, q)].to_numpy() for q in ("mean", "variance"))
        return StudentT(mean, variance, posterior.df).summary(ci_prob)

    columns = {"name": names(result.players, roster.index)}
    columns |= {"team": roster["team"], "possessions": roster["possessions"]}
    sides = {side: summary(side) for side in ("rating", *result.layout.sides)}
    table = pd.DataFrame(columns | side_columns(sides), roster.index)
    return table.join(roster.filter(regex=_MODEL_COLUMNS))


def side_columns(sides: dict[str, Columns]) -> Columns:
    """The net summary in full, then each side's mean under its own name and its interval."""
    columns = dict(sides["rating"])
    for side, summary in sides.items() if len(sides) > 1 else ():
        columns[side] = summary["mean"]
        columns |= {column_name(side, q): summary[q] for q in ("sd", "lower", "upper")}
    return columns


def contrast(
    idata: xr.DataTree,
    these: Players,
    those: Players,
    *,
    season: str | int | None = None,
    ci_prob: float = 0.9,
) -> pd.Series:
    """The summed rating of `these` players minus that of `those`, with the full covariance.

    Each is a player or a list of players, by id or by name.

    Returns
    -------
    Series
        mean, sd, lower, upper, and p_positive: the probability that `these` are better.
    """
    result = Result(idata)
    number = result.number(season)
    ids, where = result.rosters[result.years[number]].index, result.labels[number] or "this fit"
    weights = np.zeros(len(ids))
    weights[find(result.players, ids, these, where)] += 1
    weights[find(result.players, ids, those, where)] -= 1
    if not weights.any():
        raise InputError("these and those are the same players, so there is nothing to contrast.")
    if posterior := result.closed_form(number):
        weights = np.tile(weights, len(result.layout.sides))
        weights = np.pad(weights, (0, len(posterior.location) - len(weights)))
        moments = np.array([[weights @ posterior.location], [posterior.variance(weights)]])
        return as_series(StudentT(moments[0], moments[1], posterior.df).summary(ci_prob))
    return as_series(summarise_draws(result.rating_draws(number) @ weights[:, None], ci_prob))


def as_series(columns: Columns) -> pd.Series:
    return pd.Series({name: float(values[0]) for name, values in columns.items()})
