"""Ratings on any morning, from earlier games alone.

A fit knows each player's last team and playing time for the whole season. A morning must not, so a
model that reads those is replayed with the roster as it stood on each day.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT, marginals
from bayesrapm.data.appearances import Appearances
from bayesrapm.data.games import day_dates, day_numbers, teams_by_side
from bayesrapm.data.names import Players, find_players
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, progress
from bayesrapm.exact.daily import (
    earlier_seasons,
    first_morning,
    mornings,
    remove_games,
    stints_before,
)
from bayesrapm.exact.gaussian import DenseGaussian
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.model.model import Model
from bayesrapm.model.observation import Rows, Statistics
from bayesrapm.model.seasons import PlayerContext, roster
from bayesrapm.model.state_space import SeasonData, StateSpace
from bayesrapm.model.traits import Trait
from bayesrapm.results.format_2 import read_result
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
    result = read_result(idata)
    number = result.number(season)
    ids = result.rosters[result.years[number]].index
    if players is not None:
        known = seen_by(result, number) if result.model.joint else ids
        where = result.labels[number] or "this fit"
        ids = known[find_players(result.players, known, players, where)]
    days = np.unique(day_numbers(dated_games(result, number)["date"]))
    days = np.append(days, days[-1] + 1)
    path = [each["rating"] for each in daily_ratings(result, number, ids, days, ["rating"])]
    mean, variance, df = np.array([np.broadcast_arrays(*each) for each in path]).transpose(1, 2, 0)
    columns = StudentT(mean.ravel(), variance.ravel(), df.ravel()).interval(ci_prob)
    dates = day_dates(days)
    index = pd.MultiIndex.from_product([ids, dates], names=["player_id", "date"])
    return pd.DataFrame(columns, index)


def seen_by(result: Result, number: int) -> pd.Index:
    """Everyone who played up to the end of a season."""
    first, *later = (result.rosters[year].index for year in result.years[: number + 1])
    return first.append(later).unique()


def dated_games(result: Result, number: int | None = None) -> pd.DataFrame:
    """A season's games, or all of them."""
    games = result.stints.games
    if "date" not in games:
        raise InputError("Ratings by date need stints with a date column.")
    if number is None or len(result.labels) == 1:
        return games
    return games[games["season"] == result.labels[number]]


def daily_ratings(
    result: Result, number: int, ids: pd.Index, days: np.ndarray, facets: Sequence[str]
) -> Iterator[dict[str, StudentT]]:
    """These players' ratings in some facets, on these mornings of one season."""
    if not result.seasons[number].closed_form or result.attrs["engine"] != "exact":
        raise InputError(
            "Ratings on a day within the fit need its closed form. Fit it on the exact engine, "
            'with any penalty but "learn", or fit only the games before that day.'
        )
    with one_thread_pool():
        replay = _replay(result, number, ids, days)
        for context, morning in progress(replay, "Replaying", total=len(days), unit=" days"):
            rows = result.model.rating_rows(morning.index, context, ids)
            yield {facet: marginals(morning, rows[facet]) for facet in facets}


def _replay(
    result: Result, number: int, ids: pd.Index, days: np.ndarray
) -> Iterator[tuple[PlayerContext, DenseGaussian]]:
    """Each morning's belief, and what was known of the players then.

    The season starts again whenever a change of roster alters what its earlier days mean.
    """
    model, whole = result.model, result.season_data(number)
    in_prior = _expects_by_playing_time(model, whole.context)
    if not (in_prior or any(term.reads_rosters(whole.context) for term in model.terms)):
        replay = mornings(whole, *_starting_point(result, whole, ids, days[0]), days)
        yield from zip((replace(whole.context, day=day) for day in days), replay, strict=True)
        return
    if not in_prior:
        opening = day_numbers(whole.stints.games["date"])[0]
        _, prior, sigma = _starting_point(result, whole, ids, opening)
    restarts = days if in_prior else _days_after_moves(whole.stints)
    for run in filter(len, np.split(days, np.searchsorted(days, restarts))):
        season = replace(whole, context=_context_on(run[-1], whole))
        if in_prior:
            summed = replace(season, running=[whole.statistics])
            space = StateSpace.of(model, [summed], dict.fromkeys(model.facets, ids))
            prior, sigma = first_morning(space, result.scales, []), space.noise
        first = replace(prior, known_inverse=prior.inverse.copy())
        replay = mornings(season, season.rows(), first, sigma, run)
        yield from zip((_context_on(day, whole) for day in run), replay, strict=True)


def _starting_point(
    result: Result, season: SeasonData, ids: pd.Index, day: int
) -> tuple[Rows, DenseGaussian, float]:
    """Start a replay no later than `day`: the rows still to come, the belief, and a guess at σ.

    Games are removed from a season's posterior if no later season has reached it. If one has, or it
    lacks some of these players, the seasons before are filtered again.
    """
    model, number, rows = result.model, result.years.index(season.year), season.rows()
    posterior = cast(DenseGaussian, result.whole_state(number))
    is_filtered = not model.joint or season.year == result.years[-1]
    if is_filtered and (posterior.index.find(model.facets[0], ids) >= 0).all():
        rows = rows.between(int(stints_before(season.stints, np.array(day))))
        later = Statistics.of(rows)
        if model.joint:
            later = later.with_zeros(season.averages(), season.average_weight)
        return rows, remove_games(posterior, later), posterior.scale
    season = replace(season, running=[Statistics.of(rows)])
    seasons = [*map(result.season_data, range(number)), season]
    space = StateSpace.of(model, seasons, dict.fromkeys(model.facets, ids))
    earlier = earlier_seasons(space, result.scales)
    return rows, first_morning(space, result.scales, earlier), space.noise


def _playing_time(model: Model) -> Trait | None:
    traits = [*model.forward.traits, *model.forward.entry_spread]
    return next((trait for trait in traits if trait.name == "playing_time"), None)


def _expects_by_playing_time(model: Model, context: PlayerContext) -> bool:
    """Whether the season's own playing time is in its prior. Later seasons read the one before."""
    return model.joint and context.year == model.forward.first_year and bool(_playing_time(model))


def _days_after_moves(stints: Stints) -> np.ndarray:
    """The mornings on which some player is first known to have changed teams within the season."""
    played = Appearances.of(stints)
    team = pd.Series(pd.factorize(teams_by_side(played.games))[0][2 * played.game + played.side])
    return np.unique(played.day[team.groupby(played.player).diff().fillna(0) != 0]) + 1


def _context_on(day: int, season: SeasonData) -> PlayerContext:
    """What was known that morning. A player yet to play has no minutes, and last season's team."""
    context, stints, whole = season.context, season.stints, season.context.latest_roster
    earlier = {year: each for year, each in context.rosters.items() if year < context.year}
    begun = day_numbers(stints.games["date"]) < day
    known = [*earlier.values(), *([roster(stints.take_games(begun))] if begun.any() else [])]
    teams = pd.concat([whole[:0], *known]).groupby(level=0)["last_team"].last()
    own = whole.assign(last_team=teams.reindex(whole.index).fillna(""), possessions=1.0, share=0.0)
    if known:
        own["possessions"] = known[-1]["possessions"].reindex(whole.index, fill_value=0)
    if begun.any():
        shares = known[-1]["share"]
        own["share"] = shares.reindex(whole.index, fill_value=0)
        if trait := _playing_time(season.model):
            # The trait is standardised by the whole season. This gives it the morning's scaling.
            above = own["share"] - np.average(shares, weights=known[-1]["possessions"])
            own["share"] = trait.centre + trait.scale * above / (shares.std(ddof=0) or 1)
    return replace(context, rosters=earlier | {context.year: own}, day=day)
