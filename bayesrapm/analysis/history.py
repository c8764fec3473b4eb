"""Ratings on any morning, from earlier games alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.data.appearances import Appearances
from bayesrapm.data.fading import day_numbers
from bayesrapm.data.games import teams_by_side
from bayesrapm.data.players import Players, find
from bayesrapm.errors import InputError, progress
from bayesrapm.exact.daily import (
    Morning,
    earlier_seasons,
    first_morning,
    mornings,
    stints_before,
    undone,
)
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.model.index import CoefficientIndex, locate
from bayesrapm.model.model import Model
from bayesrapm.model.roster import Records, roster
from bayesrapm.model.state_space import Period, StateSpace
from bayesrapm.model.statistics import Statistics
from bayesrapm.model.terms.library import Group
from bayesrapm.results.result import Result


def history(
    idata: xr.DataTree,
    players: Players | None = None,
    *,
    season: str | int | None = None,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """Follow ratings through a season. Each morning's come from the games before that day.

    The model's scales stay as the whole fit found them.

    Parameters
    ----------
    idata
        A result of the exact engine, from stints with dates.
    players
        Ids or names; by default everyone who played in the season.
    season
        The season to follow; by default the latest.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        By player_id and date: mean, sd, lower and upper. The dates are those with games, and the
        day after the last.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM(penalty=0.3).fit(stints, draws=0)
    >>> best = br.ratings(idata).iloc[0]
    >>> path = br.history(idata, best["name"])
    >>> print(abs(path["mean"].iloc[-1] - best["mean"]) < 1e-6)  # it ends at the season's rating
    True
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
            'with any penalty but "learn", or fit only the games before that day.'
        )
    with one_thread_pool():
        period = result.period(number)
        model, records = result.model, period.records
        foresees = groups_by_team, expects_by_playing_time
        replay = _without_hindsight if any(each(model, records) for each in foresees) else _replayed
        each_day = progress(
            replay(result, number, period, ids, days), "Replaying", total=len(days), unit=" days"
        )
        for state, records, morning in each_day:
            yield _ratings(model, state, ids, records, morning)


type _Mornings = Iterator[tuple[CoefficientIndex, Records, Morning]]


def _replayed(
    result: Result, number: int, own: Period, ids: pd.Index, days: np.ndarray
) -> _Mornings:
    state, first, seen = _starting_point(result, number, own, ids, days[0])
    for day, morning in zip(days, mornings(result.model, own, first, days, seen), strict=True):
        yield state, replace(own.records, day=day), morning


def _without_hindsight(
    result: Result, number: int, own: Period, ids: pd.Index, days: np.ndarray
) -> _Mornings:
    """The season starts again whenever a change of roster alters what its earlier days mean."""
    model, scales = result.model, result.structure["scales"]
    in_prior = expects_by_playing_time(model, own.records)
    if in_prior:
        restarts = days
    else:
        restarts = days_after_moves(own)
        state, prior, _ = _starting_point(
            result, number, own, ids, day_numbers(own.stints.games["date"])[0]
        )
    for run in np.split(days, np.searchsorted(days, restarts)):
        if not len(run):
            continue
        period = replace(own, records=records_on(run[-1], model, own))
        if in_prior:
            space = StateSpace.of(model, [period], dict.fromkeys(model.sides, ids))
            state, prior = space.steps[-1].index, first_morning(space, scales, None)
        first = replace(prior, covariance=prior.covariance.copy())
        for day, morning in zip(run, mornings(model, period, first, run), strict=True):
            yield state, records_on(day, model, own), morning


def _starting_point(
    result: Result, number: int, own: Period, ids: pd.Index, day: int
) -> tuple[CoefficientIndex, Morning, int]:
    """A state, a morning no later than `day`, and how many of the season's stints that has seen.

    A season's posterior is undone if no later season has reached it. If one has, or it lacks some
    of these players, the seasons before are filtered again.
    """
    model, scales, season = result.model, result.structure["scales"], result.state(number)
    is_filtered = not model.joint or number == len(result.years) - 1
    if season.posterior and is_filtered and (season.index.find(model.sides[0], ids) >= 0).all():
        rows, seen = own.rows(model), int(stints_before(own.stints, np.array(day)))
        later = Statistics.of(rows.take(slice(np.searchsorted(rows.stint, seen), None)))
        averages = own.averages(model) if model.joint else np.empty((0, 0))
        morning = undone(season.posterior, later.with_zeros(averages, own.average_weight))
        return season.index, morning, seen
    periods = [*map(result.period, range(number)), own]
    space = StateSpace.of(model, periods, dict.fromkeys(model.sides, ids))
    return space.steps[-1].index, first_morning(space, scales, earlier_seasons(space, scales)), 0


def _ratings(
    model: Model, state: CoefficientIndex, ids: pd.Index, records: Records, morning: Morning
) -> dict[str, StudentT]:
    """A rating is a coefficient of each of its sides, plus loadings on a few that players share."""
    rows, levels = locate(state.labels[model.sides[0]], ids), list(model.levels(state, records))
    ratings = {}
    for name, sides in ({"rating": model.sides} | {side: (side,) for side in model.sides}).items():
        own = np.array([state.find(side, ids) for side in sides])
        shared = [
            (loadings[rows] * (places >= 0), places)
            for side, loadings, places in levels
            if side in sides
        ]
        loadings = np.hstack([np.empty((len(ids), 0)), *(each for each, _ in shared)])
        places = np.concatenate([np.empty(0, int), *(each for _, each in shared)])
        across = morning.covariance[places]
        variance = morning.covariance[own[:, None], own].sum((0, 1))
        variance += ((2 * across[:, own].sum(1).T + loadings @ across[:, places]) * loadings).sum(1)
        mean = morning.mean[own].sum(0) + loadings @ morning.mean[places]
        ratings[name] = StudentT(mean, morning.noise_variance * variance, max(morning.df, 30))
    return ratings


# MERGED: A season's roster as it stood on each morning.
# MERGED:
# MERGED: A fit knows a player's last team and playing time for the whole season. A day's ratings mu
def groups_by_team(model: Model, records: Records) -> bool:
    return any(isinstance(t, Group) and t.column not in records.players for t in model.terms)


def expects_by_playing_time(model: Model, records: Records) -> bool:
    """Whether the season's own playing time is in its prior. Later seasons read the one before."""
    traits = [model.forward.traits, model.forward.entry_spread]
    first = model.joint and records.year == model.forward.first_year
    return first and any("playing_time" in each.names for each in traits)


def days_after_moves(period: Period) -> np.ndarray:
    """The mornings on which some player is first known to have changed teams within the season."""
    played = Appearances.of(period.stints)
    team = pd.Series(pd.factorize(teams_by_side(played.games))[0][2 * played.game + played.side])
    return np.unique(played.day[team.groupby(played.player).diff().fillna(0) != 0]) + 1


def records_on(day: int, model: Model, period: Period) -> Records:
    """Those who have yet to play have no playing time, and last season's team."""
    records, stints = period.records, period.stints
    whole = records.latest_roster
    earlier = {year: records.rosters[year] for year in records.rosters if year < records.year}
    begun = day_numbers(stints.games["date"]) < day
    known = [*earlier.values(), *([roster(stints.take_games(begun))] if begun.any() else [])]
    teams = pd.concat([whole[:0], *known]).groupby(level=0)["last_team"].last()
    own = whole.assign(last_team=teams.reindex(whole.index).fillna(""), possessions=1.0, share=0.0)
    if known:
        latest = known[-1][["possessions", "share"]].reindex(whole.index, fill_value=0)
        own = own.assign(possessions=latest["possessions"])
    if begun.any():
        own = own.assign(share=_as_first_scaled(latest["share"], known[-1], model))
    return replace(records, rosters=earlier | {records.year: own}, day=day)


def _as_first_scaled(share: pd.Series, played: pd.DataFrame, model: Model) -> pd.Series:
    """The model standardises by the whole season's mean and sd. This gives the morning's own."""
    traits = [*model.forward.traits.each, *model.forward.entry_spread.each]
    trait = next((each for each in traits if each.name == "playing_time"), None)
    if trait is None:
        return share
    centre = np.average(played["share"], weights=played["possessions"])
    return trait.centre + trait.scale * (share - centre) / (played["share"].std(ddof=0) or 1)
