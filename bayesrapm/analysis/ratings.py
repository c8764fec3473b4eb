"""Who is best: ratings, contrasts between players, and ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesrapm.analysis.history import daily_ratings, dated_games, seen_by
from bayesrapm.analysis.marginals import StudentT, Summary, marginals, summarise_draws, tails
from bayesrapm.analysis.predict import years_of
from bayesrapm.analysis.projection import project_ratings, projected_marginals
from bayesrapm.data.games import Day, day_dates, day_numbers, days_after
from bayesrapm.data.names import Player, Players, find_players, player_names
from bayesrapm.errors import InputError
from bayesrapm.model.model import column_name
from bayesrapm.model.seasons import roster
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

_MODEL_COLUMNS = "prior_|relative_|posterior_|filtered_"
MIN_POSSESSIONS = 500
TOP = (25, 50)
# How many draws are made to rank a fit that stores none.
_DRAWS = 4000


def ratings(
    idata: xr.DataTree,
    *,
    season: str | int | None = None,
    date: Day | None = None,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """List each player's rating in points per 100 possessions, best first.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    season
        For a model over time, the season to rate; by default the latest. In its first days, that
        also lists last season's players who are yet to play.
    date
        Rate players as of that morning, from earlier games alone. A date after the fit's last game
        gives a current rating to everyone that it has seen. Give this or `season`, not both.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        By player_id: name, team, possessions, mean, sd, lower, upper, and p_positive, which is the
        probability that the rating is above zero. Offense and defense, NAIL's priors and the
        random walk's filtered ratings add columns of their own.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> table = br.ratings(br.RidgeRAPM().fit(stints))
    >>> table.columns.tolist()
    ['name', 'team', 'possessions', 'mean', 'sd', 'lower', 'upper', 'p_positive']
    >>> table["mean"].is_monotonic_decreasing
    True
    """
    result = read_result(idata)
    if date is None:
        number = result.number(season)
        table = season_table(result, number, ci_prob)
        if len(waiting := _yet_to_play(result, number)):
            known = pd.DataFrame({"team": waiting, "possessions": 0.0})
            facets = projected_marginals(result, waiting.index, result.context(number))
            table = pd.concat([table, rating_table(result, known, facets, ci_prob)])
    elif season is None:
        table = rating_table(result, *_rate_on_date(result, date), ci_prob)
    else:
        raise InputError("season and date both say when; give one of them.")
    return table.sort_values("mean", ascending=False, kind="stable")


def season_table(result: Result, number: int, ci_prob: float) -> pd.DataFrame:
    roster, posterior = result.rosters[result.years[number]], result.seasons[number].closed_form

    def summary(facet: str) -> Summary:
        if not posterior:
            return summarise_draws(result.term_draws(number, facet), ci_prob)
        mean, variance = (roster[column_name(facet, q)].to_numpy() for q in ("mean", "variance"))
        return StudentT(mean, variance, posterior.df).summary(ci_prob)

    columns = {"name": player_names(result.players, roster.index)}
    columns |= {"team": roster["team"], "possessions": roster["possessions"]}
    facets = {facet: summary(facet) for facet in ("rating", *result.model.facets)}
    table = pd.DataFrame(columns | facet_columns(facets), roster.index)
    return table.join(roster.filter(regex=_MODEL_COLUMNS))


def _yet_to_play(result: Result, number: int) -> pd.Series:
    """The teams of the players who belong to a season, and have no coefficient in it."""
    current = result.model.over_time and number == len(result.years) - 1
    return result.yet_to_play if current else pd.Series()


def rating_table(
    result: Result, known: pd.DataFrame, facets: Mapping[str, StudentT], ci_prob: float
) -> pd.DataFrame:
    """Players' names, then what else is `known` of them, and then their ratings."""
    columns = facet_columns({facet: each.summary(ci_prob) for facet, each in facets.items()})
    names = player_names(result.players, known.index)
    return pd.DataFrame({"name": names, **known, **columns}, known.index)


def facet_columns(facets: dict[str, Summary]) -> Summary:
    """The net summary in full, then each facet's mean under its own name and its interval."""
    columns = dict(facets["rating"])
    if len(facets) > 1:
        for facet, summary in facets.items():
            columns[facet] = summary["mean"]
            columns |= {column_name(facet, q): summary[q] for q in ("sd", "lower", "upper")}
    return columns


def contrast(
    idata: xr.DataTree,
    these: Players | Mapping[Player, float],
    those: Players | Mapping[Player, float],
    *,
    season: str | int | None = None,
    ci_prob: float = 0.9,
) -> pd.Series:
    """Compare players: the summed rating of `these` minus that of `those`.

    The interval allows for the covariance of the ratings, which matters most for teammates.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    these, those
        Each is a player or a list of players, by id or by name. A dict, or a Series of floats,
        gives each player a weight, such as a share of the minutes.
    season
        For a model over time, the season to compare in; by default the latest.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    Series
        mean, sd, lower, upper, and p_positive, which is the probability that `these` are better.

    Examples
    --------
    >>> idata = br.RidgeRAPM().fit(br.simulate(teams=6, games=20, random_seed=1).stints)
    >>> names = br.ratings(idata)["name"]
    >>> gap = br.contrast(idata, names.head(5), names.tail(5))
    >>> print(gap["p_positive"] > 0.9)
    True
    """
    result = read_result(idata)
    number = result.number(season)
    ids, where = result.rosters[result.years[number]].index, result.labels[number] or "this fit"
    own, waiting = len(ids), _yet_to_play(result, number)
    ids = ids.append(waiting.index) if len(waiting) else ids
    weights = np.zeros(len(ids))
    for players, sign in ((these, 1), (those, -1)):
        listed, shares = _split_weights(players)
        weights[find_players(result.players, ids, listed, where)] += sign * shares
    if not weights.any():
        raise InputError("these and those are the same players, so there is nothing to contrast.")
    if weights[own:].any():
        belief, facets = project_ratings(result, ids, result.context(number))
        gap = marginals(belief, sparse.csr_array(weights[None]) @ facets["rating"])
    elif posterior := result.seasons[number].closed_form:
        rows = result.model.rating_rows(posterior.index, result.context(number))["rating"]
        gap = marginals(posterior, sparse.csr_array(weights[None, :own]) @ rows)
    else:
        draws = result.term_draws(number, "rating") @ weights[:own, None]
        return as_series(summarise_draws(draws, ci_prob))
    return as_series(gap.summary(ci_prob))


def _split_weights(players: Players | Mapping[Player, float]) -> tuple[Players, np.ndarray | int]:
    """A Series of names or whole numbers lists players, and one of floats weighs them."""
    if not isinstance(players, Mapping) and not (
        isinstance(players, pd.Series) and players.dtype.kind == "f"
    ):
        return players, 1
    weights = dict(players)
    for player, weight in weights.items():
        if not (isinstance(weight, Real) and np.isfinite(float(weight))):
            raise InputError(f"The weight of {player} must be a number; got {weight!r}.")
    return list(weights), np.array(list(weights.values()), float)


def as_series(columns: Summary) -> pd.Series:
    return pd.Series({name: float(values[0]) for name, values in columns.items()})


def _rate_on_date(result: Result, date: Day) -> tuple[pd.DataFrame, dict[str, StudentT]]:
    """The players seen by that morning, with team and season's possessions, and their ratings.

    After the last game everyone is listed. Earlier, only that season's players and the last's are.
    """
    games = dated_games(result)
    after = days_after(games, date)
    day, earlier = int(day_numbers(games["date"])[0] - after[0]), after < 0
    if not earlier.any():
        raise InputError(
            f"No game of this fit is before {date}. The first is on "
            f"{games['date'].iloc[0]:%Y-%m-%d}."
        )
    morning = pd.DataFrame({"date": day_dates([day])})
    year = int(years_of(result, morning)[0])
    if not earlier.all():
        # A day in the summer before a fitted season is that season's first morning.
        is_alone = len(result.years) == 1
        year = result.years[0] if is_alone else max(year, int(games["year"].iloc[earlier.argmin()]))
    number = result.nearest_season(year)
    rosters = [result.rosters[past] for past in result.years[: number + 1]]
    if earlier.all():
        ids = seen_by(result, number)
        facets = projected_marginals(result, ids, replace(result.context_in(year), day=day))
    else:
        begun = earlier & games.index.isin(dated_games(result, number).index)
        rosters[-1] = roster(result.stints.take_games(begun)) if begun.any() else rosters[-1][:0]
        ids = pd.concat(rosters[-2:]).index.unique()
        if not result.model.joint:  # each season has only its own players
            ids = ids.intersection(result.rosters[year].index)
        wanted = ("rating", *result.model.facets)
        (facets,) = daily_ratings(result, number, ids, np.array([day]), wanted)
    latest = pd.concat(rosters).groupby(level=0)["team"].last()
    known = pd.DataFrame({"team": latest.reindex(ids), "possessions": 0.0})
    if year == result.years[number]:
        known["possessions"] = rosters[-1]["possessions"].reindex(ids, fill_value=0.0)
    return known, facets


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
    draws = draw_ratings(result, number)
    table = rank_table(draws, roster, min_possessions, np.atleast_1d(top).tolist(), ci_prob)
    table.insert(0, "name", player_names(result.players, table.index))
    return table


def draw_ratings(result: Result, number: int) -> np.ndarray:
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
    lower, upper = tails(ci_prob)
    levels = {"rank_median": 0.5, "rank_lower": lower, "rank_upper": upper}
    columns = {n: ordered[:, int(q * len(draws) - 1e-6)].astype(int) for n, q in levels.items()}
    columns |= {f"p_top_{n}": (ordered <= min(n, len(eligible))).mean(1) for n in top}
    return pd.DataFrame(columns, roster.index[eligible]).sort_values("rank_median", kind="stable")
