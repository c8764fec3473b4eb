"""Ratings on any morning, from earlier games alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.fading import day_numbers
from bayesrapm.errors import InputError
from bayesrapm.exact.daily import Morning, earlier_seasons, mornings
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.exact.posterior import column_squares
from bayesrapm.model.index import CoefficientIndex, locate
from bayesrapm.model.model import Model
from bayesrapm.model.motion import Motion
from bayesrapm.model.roster import Records
from bayesrapm.model.space import Period, StateSpace, Step
from bayesrapm.progress import progress
from bayesrapm.results.marginals import StudentT
from bayesrapm.results.names import Players, find
from bayesrapm.results.read import Result


def history(
    idata: xr.DataTree,
    players: Players | None = None,
    *,
    season: str | int | None = None,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """How ratings moved through a season: each morning's, from the games before that day.

    Parameters
    ----------
    players
        By id or by name; by default everyone who played in the season.
    season
        By default the latest.

    Returns
    -------
    DataFrame
        By player_id and date: mean, sd, lower and upper. The dates are those with games, and the
        day after the last. The model's scales stay as the whole fit found them.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> path = br.history(br.RandomWalkRAPM().fit(stints), "Player 0002")
    """
    result = Result(idata)
    number = result.number(season)
    ids = result.rosters[result.years[number]].index
    if players is not None:
        known = seen_by(result, number) if result.model.joint else ids
        ids = known[find(result.players, known, players, result.labels[number] or "this fit")]
    days = np.unique(day_numbers(dated_games(result, number)["date"]))
    days = np.append(days, days[-1] + 1)
    paths = [each["rating"] for each in daily_ratings(result, number, ids, days)]
    mean, variance = (
        np.ravel([getattr(p, part) for p in paths], "F") for part in ("mean", "variance")
    )
    columns = StudentT(mean, variance, np.tile([path.df for path in paths], len(ids))).interval(
        ci_prob
    )
    dates = days.astype("datetime64[D]").astype("datetime64[s]")
    return pd.DataFrame(
        columns, pd.MultiIndex.from_product([ids, dates], names=["player_id", "date"])
    )


def seen_by(result: Result, number: int) -> pd.Index:
    """Everyone who played up to the end of a season."""
    first, *later = (result.rosters[year].index for year in result.years[: number + 1])
    return first.append(later).unique()


def dated_games(result: Result, number: int | None = None) -> pd.DataFrame:
    """A season's games, or all of them."""
    games = result.stints.games
    if "date" not in games:
        raise InputError("Ratings by date need stints with a date column.")
    return (
        games
        if number is None or len(result.labels) == 1
        else games[games["season"] == result.labels[number]]
    )


def daily_ratings(
    result: Result, number: int, ids: pd.Index, days: np.ndarray
) -> Iterator[dict[str, StudentT]]:
    """Each side's ratings, and their sum, on these mornings of one season."""
    if not result.closed_form(number) or result.idata.attrs["engine"] != "exact":
        raise InputError(
            "Ratings on a day within the fit need its closed form. Fit it on the exact engine, "
            "with "
            'any penalty but "learn", or fit only the games before that day.'
        )
    model, scales = result.model, result.structure["scales"]
    with one_thread_pool():
        periods = [
            Period.of(
                model,
                result.season_stints(each),
                result.records(each),
                result.structure["seasons"][each]["mean_weight"],
            )
            for each in (range(number + 1) if model.joint else [number])
        ]
        if model.joint:
            space = StateSpace.of(model, periods, kept=dict.fromkeys(model.sides, ids))
        else:
            space = _before_its_games(result, number, periods[0])
        each_day = mornings(space, scales, earlier_seasons(space, scales), days)
        for day, morning in zip(progress(days, "Replaying", unit=" days"), each_day, strict=True):
            yield _ratings(
                model, space.steps[-1].index, ids, replace(periods[-1].records, day=day), morning
            )


def _before_its_games(result: Result, number: int, period: Period) -> StateSpace:
    """A season that was fitted alone. Its prior is diagonal: its posterior less its statistics."""
    posterior, statistics = result.season(number).posterior, period.statistics
    assert posterior
    factor, noise = posterior.precision_cholesky, posterior.scale
    precision = column_squares(factor.T) - np.diag(statistics.gram)
    flat = precision < 1e-12 * np.diag(statistics.gram)
    precision[flat] = 1
    mean = (factor @ (posterior.location @ factor) - statistics.moment) / precision
    motion = Motion.of(len(mean), np.where(flat, np.inf, noise**2 / precision), offset=mean * ~flat)
    return StateSpace(
        result.model, [period], noise, [Step.opening(period.index, motion, statistics)]
    )


def _ratings(
    model: Model, state: CoefficientIndex, ids: pd.Index, records: Records, morning: Morning
) -> dict[str, StudentT]:
    """A rating is a coefficient of each of its sides, plus loadings on a few that players share."""
    rows, levels = locate(state.labels[model.sides[0]], ids), list(model.levels(state, records))
    ratings = {}
    for name, sides in ({"rating": model.sides} | {side: (side,) for side in model.sides}).items():
        own = np.array([state.find(side, ids) for side in sides])
        shared = [(loadings[rows], places) for side, loadings, places in levels if side in sides]
        loadings = np.hstack([np.empty((len(ids), 0)), *(each for each, _ in shared)])
        places = np.concatenate([np.empty(0, int), *(each for _, each in shared)])
        across = morning.covariance[places]
        variance = morning.covariance[own[:, None], own].sum((0, 1))
        variance += ((2 * across[:, own].sum(1).T + loadings @ across[:, places]) * loadings).sum(1)
        mean = morning.mean[own].sum(0) + loadings @ morning.mean[places]
        ratings[name] = StudentT(mean, morning.noise_variance * variance, max(morning.df, 30))
    return ratings
