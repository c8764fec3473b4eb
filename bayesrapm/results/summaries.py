"""Ratings, ranks and contrasts."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.errors import InputError
from bayesrapm.results.fit import column_name
from bayesrapm.results.marginals import Columns, StudentT, summarise_draws, tails
from bayesrapm.results.names import Players, find, names
from bayesrapm.results.read import Result
from bayesrapm.results.write import with_sum

RANK_DRAWS = 4000
MIN_POSSESSIONS = 500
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


def ranks(
    idata: xr.DataTree,
    *,
    season: str | int | None = None,
    min_possessions: float = MIN_POSSESSIONS,
    top: tuple[int, ...] = (25, 50),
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
    probabilities = rank_probabilities(result, result.number(season), min_possessions)
    table = summarise_ranks(probabilities, top, ci_prob)
    table.insert(0, "name", names(result.players, table.index))
    return table


def rank_probabilities(result: Result, number: int, min_possessions: float) -> pd.DataFrame:
    roster = result.rosters[result.years[number]]
    if result.has_draws:
        return rank_frequencies(result.rating_draws(number), roster, min_possessions)
    posterior, rng = (
        result.closed_form(number),
        np.random.default_rng(result.idata.attrs["random_seed"]),
    )
    assert posterior
    draws = posterior.draw(posterior.draw_sigma(RANK_DRAWS, rng), rng)
    rating = with_sum(draws, len(roster), result.layout.sides)["rating"]
    return rank_frequencies(rating, roster, min_possessions)


def rank_frequencies(
    draws: np.ndarray, roster: pd.DataFrame, min_possessions: float
) -> pd.DataFrame:
    """How often each eligible player (a row) takes each rank (a column, from 1)."""
    eligible = np.flatnonzero(roster["possessions"] >= min_possessions)
    size = len(eligible)
    if not size:
        raise InputError(
            f"No player has {min_possessions:g} possessions; the most is "
            f"{roster['possessions'].max():g}. Lower min_possessions."
        )
    cells = np.argsort(draws.take(eligible, axis=1), axis=1)
    cells *= size
    cells += np.arange(size)[::-1]
    counts = np.bincount(cells.ravel(), minlength=size * size)
    return pd.DataFrame(
        counts.reshape(size, size) / len(draws),
        roster.index[eligible],
        1 + np.arange(size),
        copy=False,
    )


def summarise_ranks(
    frequencies: pd.DataFrame, top: tuple[int, ...], ci_prob: float
) -> pd.DataFrame:
    if min(top, default=1) < 1:
        raise InputError(f"top must hold ranks of 1 or more; got {top}.")
    at_most = np.minimum(np.cumsum(frequencies.to_numpy(), axis=1), 1)
    levels = dict(
        zip(("rank_median", "rank_lower", "rank_upper"), (0.5, *tails(ci_prob)), strict=True)
    )
    columns = {name: 1 + (at_most < level - 1e-9).sum(1) for name, level in levels.items()}
    columns |= {f"p_top_{n}": at_most[:, min(n, len(at_most)) - 1] for n in top}
    return pd.DataFrame(columns, frequencies.index).sort_values("rank_median", kind="stable")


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
