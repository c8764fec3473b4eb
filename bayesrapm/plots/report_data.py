"""The numbers that the report's scripts read. In every table, `person` is a row of `people`."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesrapm.analysis.careers import projection
from bayesrapm.analysis.effects import effects, term_names
from bayesrapm.analysis.history import daily_ratings, dated_games
from bayesrapm.analysis.marginals import StudentT
from bayesrapm.analysis.ratings import season_table
from bayesrapm.data.cells import FORMULA_START, locate
from bayesrapm.data.games import day_numbers
from bayesrapm.data.league import League
from bayesrapm.data.names import distinct_names
from bayesrapm.errors import InputError
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import RelativeRatings
from bayesrapm.forecasting.lineups import (
    lineup_ratings,
    members_of,
    played_together,
    season_ratings,
)
from bayesrapm.forecasting.minutes import Outlook, latest_roster
from bayesrapm.forecasting.resolve import Resolver
from bayesrapm.results.result import Result

CI_PROB = 0.9
RATING = ["mean", "lower", "upper", "p_positive", "offense", "defense"]
# Whoever has played in none of this many of the latest seasons is taken to have retired.
RECENT_SEASONS = 3
# How many mornings to show, by the most coefficients that a season may have. Each takes time as the
# cube of that number: a twentieth of a second for the NBA, and many seconds for a college season.
MORNINGS = {700: 26, 1500: 9}
# Leaving out a pair whose s (see `differences`) is this small changes its difference's sd by 1%.
NEGLIGIBLE = 0.02
MOST_PAIRS = 150_000
_PLAYERS_AT_ONCE = 128
# The sds from zero at which the chance of being better is tabulated.
STEPS = np.linspace(0, 5, 101)
BEST_LINEUPS = 10
LINEUP_POSSESSIONS = 25


@dataclass(frozen=True)
class Teams:
    """Each team as it stands after the last game: who will play, its strength and best lineups.

    `members` has each player's `club`, the team played for last, and `playing_time` there.
    That is the share of its next game that is expected, or if it cannot be `forecast`, a share in
    proportion to the season's possessions.
    """

    members: pd.DataFrame = field(default_factory=pd.DataFrame)
    strengths: pd.DataFrame = field(default_factory=pd.DataFrame)
    lineups: pd.DataFrame = field(default_factory=pd.DataFrame)
    forecast: bool = False


def page_data(
    idata: xr.DataTree, result: Result, ranked: pd.DataFrame | None, teams: Teams
) -> dict[str, Any]:
    """Everything that the scripts read, ready for JSON. `latest` is in the order of its roster."""
    ids = result.stints.player_ids
    *earlier, latest = (_season_rows(result, number) for number in range(len(result.years)))
    latest["place"] = latest["mean"].rank(method="first", ascending=False).astype(int)
    if ranked is not None:
        latest = latest.join(ranked.filter(like="rank_"))
    # Two decimals suit points. A rarer count needs more, to tell its players apart.
    digits = max(2, 2 - math.floor(math.log10((latest["upper"] - latest["lower"]).median())))
    tables = {
        "people": pd.DataFrame({"id": ids, "name": distinct_names(result.players, ids)}),
        "latest": latest.join(teams.members),
        "earlier": pd.concat(earlier or [pd.DataFrame()]),
        "strengths": teams.strengths,
        "lineups": teams.lineups,
        "projected": _next_season_rows(idata, result) if result.model.over_time else pd.DataFrame(),
    }
    terms = {name: effects(idata, name, ci_prob=CI_PROB) for name in term_names(result)}
    return {name: _by_column(table, digits) for name, table in tables.items()} | {
        "effects": [[name, _by_column(each.reset_index(), digits)] for name, each in terms.items()],
        "seasons": dict(zip(result.years, result.labels, strict=True)),
        "differences": differences(result),
        "paths": _daily_paths(result, digits),
        "digits": digits,
        "formula": FORMULA_START,
    }


def _by_column(table: pd.DataFrame, digits: int) -> dict[str, list[Any]]:
    """A table as JSON holds it most briefly: by column, and rounded as it is shown."""
    rounded = table.round(dict.fromkeys(table, digits) | {"p_positive": 3, "playing_time": 3})
    return rounded.astype(object).where(table.notna(), None).to_dict("list")


def _season_rows(result: Result, number: int) -> pd.DataFrame:
    table = season_table(result, number, CI_PROB)
    return table.filter([*RATING, "filtered_mean", "team"]).assign(
        person=locate(result.stints.player_ids, table.index),
        year=result.years[number],
        possessions=table["possessions"].round().astype(int),
    )


def _next_season_rows(idata: xr.DataTree, result: Result) -> pd.DataFrame:
    recent = pd.concat(result.rosters[year] for year in result.years[-RECENT_SEASONS:])
    table = projection(idata, recent.index.unique(), ci_prob=CI_PROB).filter(RATING)
    person = locate(result.stints.player_ids, table.index)
    return table.assign(person=person, year=result.years[-1] + 1)


def _daily_paths(result: Result, digits: int) -> dict[str, Any]:
    """Each player's rating on some mornings of the latest season, or why that is `missing`.

    `mean` and `reach`, half the interval, are by player in the roster's order and then by day.
    They are in units of the last of `digits` decimals.
    """
    number = result.number(None)
    counts = [
        count for most, count in MORNINGS.items() if len(result.seasons[number].index) <= most
    ]
    if not counts:
        return {"missing": "With so many players it is slow to work out: br.history gives it."}
    try:
        played = np.unique(day_numbers(dated_games(result, number)["date"]))
        played = np.append(played, played[-1] + 1)
        days = played[np.unique(np.linspace(0, len(played) - 1, counts[0]).astype(int))]
        ids = result.rosters[result.years[number]].index
        daily = daily_ratings(result, number, ids, days, ["rating"])
        mornings = [each["rating"].interval(CI_PROB) for each in daily]
    except InputError as error:
        return {"missing": str(error)}
    mean, upper = (np.column_stack([each[key] for each in mornings]) for key in ("mean", "upper"))
    return {
        "dates": days.astype("datetime64[D]").astype(str).tolist(),
        "mean": np.rint(mean * 10**digits).astype(int).tolist(),
        "reach": np.rint((upper - mean) * 10**digits).astype(int).tolist(),
    }


def differences(result: Result) -> dict[str, Any]:
    """What a browser needs in order to compare any two players, in far less than their covariance.

        var(βᵢ − βⱼ) = (vᵢ + vⱼ)(1 − sᵢⱼ),    sᵢⱼ = 2 cᵢⱼ / (vᵢ + vⱼ)

    v and c are the variances and covariances of ratings less their average. That changes no
    difference, and it removes the doubt about the league's level, which everyone shares. What is
    left of s is near zero for all but teammates and a few others, so only its largest are kept.

    Players are in the order of the latest roster, and the pair i > j is number i(i−1)/2 + j.
    `gaps` are the steps from one kept pair's number to the next, and `shared` their s in
    thousandths. `error` is the most by which a pair that was left out has its sd changed.
    """
    variance, pairs, shared = _large_entries(result)
    size = np.abs(shared)
    cut = np.sort(size)[-MOST_PAIRS - 1] if len(size) > MOST_PAIRS else NEGLIGIBLE
    standard = StudentT(np.zeros(1), np.ones(1), result.posterior().df)
    return {
        "variance": [float(f"{each:.4g}") for each in variance],
        "gaps": np.diff(pairs[size > cut], prepend=0).tolist(),
        "shared": np.rint(1000 * shared[size > cut]).astype(int).tolist(),
        "error": float((1 - min(cut, 0.99)) ** -0.5 - 1),
        "closed_form": bool(result.seasons[-1].closed_form),
        "reach": standard.interval(CI_PROB)["upper"].item(),
        "step": STEPS[1],
        "chances": standard.cdf(STEPS).round(5).tolist(),
    }


def _large_entries(result: Result) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every player's v, then the numbers and the s of the pairs that are not negligible."""
    season = result.posterior()
    rows = result.model.rating_rows(season.index, result.context(-1))["rating"]
    shift = season.covariance(rows, sparse.csr_array([rows.mean(0)]))[:, 0]
    shift -= shift.mean() / 2
    variance = season.variances(rows) - 2 * shift
    pairs, values = [], []
    for start in range(0, len(shift), _PLAYERS_AT_ONCE):
        some, upto = slice(start, start + _PLAYERS_AT_ONCE), slice(start + _PLAYERS_AT_ONCE)
        shared = season.covariance(rows[upto], rows[some]).T - shift[some, None] - shift[upto]
        shared *= 2 / (variance[some, None] + variance[upto])
        i, j = np.nonzero(np.tril(np.abs(shared) > NEGLIGIBLE, start - 1))
        pairs.append((start + i) * (start + i - 1) // 2 + j)
        values.append(shared[i, j])
    return variance, np.concatenate(pairs), np.concatenate(values)


def summarize_teams(result: Result) -> Teams:
    size = result.stints.lineups.shape[2]
    played = latest_roster(result.stints)
    club = played["last_team"]
    club = club[(club != "") & (club.map(club.value_counts()) >= size)]
    if club.empty:
        return Teams()
    expected = _expected_shares(result, club)
    load = (played["possessions"] if expected is None else expected).reindex(club.index)
    share = size * load / load.groupby(club).transform("sum")
    members = pd.DataFrame({"club": club, "playing_time": share})
    with one_thread_pool():
        ratings = season_ratings(result, -1)
        strengths = _strengths(result, ratings, members)
        lineups = _best_lineups(result, ratings, club)
    return Teams(members, strengths, lineups, forecast=expected is not None)


def _expected_shares(result: Result, club: pd.Series) -> pd.Series | None:
    """Each player's share of a game tomorrow, if that can be forecast. Any opponent will do."""
    teams = club.unique()
    games = result.stints.games
    if "date" not in games:
        return None
    tomorrow = games["date"].max() + pd.Timedelta(days=1)
    schedule = pd.DataFrame({"home_team": teams, "away_team": np.roll(teams, 1), "date": tomorrow})
    gone = result.stints.player_ids.difference(club.index)
    try:
        resolver = Resolver(League(result.stints))
        games = resolver.games(schedule.reset_index(names="game_id"))
        outlook = replace(Outlook.of(result, resolver, games), out=gone)
        shares = outlook.require_enough_players().shares()
    except InputError:
        return None
    return shares.groupby("player_id")["share"].first()


def _strengths(result: Result, ratings: RelativeRatings, members: pd.DataFrame) -> pd.DataFrame:
    """Ratings summed by playing time, with any effect of the team's own. Best first."""
    members = members.dropna()
    index = ratings.belief.index
    rows, teams = members["club"].factorize()
    places = rows, index.find("rating", members.index)
    weights = sparse.csr_array((members["playing_time"], places), (len(teams), len(index)))
    for term in result.model.terms:
        if term.rates_teams:
            weights += index.select(index.find(term.name, teams))
    table = pd.DataFrame({"club": teams} | ratings.sums(weights).interval(CI_PROB))
    table = table.drop(columns="sd").sort_values("mean", ascending=False, kind="stable")
    return table.assign(place=np.arange(len(table)) + 1)


def _best_lineups(result: Result, ratings: RelativeRatings, club: pd.Series) -> pd.DataFrame:
    """Each team's best lineups, of those that have played and whose players are all still there."""
    if not result.model.target.is_points:
        return pd.DataFrame()
    stints = result.season_data(-1).stints
    teams = pd.Index(club.unique()).sort_values()
    seen = played_together(stints, teams, stints.lineups.shape[2])
    seen = seen[seen["possessions"] >= LINEUP_POSSESSIONS]
    clubs = club.reindex(stints.player_ids).to_numpy(object)[members_of(seen.index)]
    seen = seen[(clubs == seen.index.get_level_values(0).to_numpy(object)[:, None]).all(1)]
    if seen.empty:
        return pd.DataFrame()
    people = locate(result.stints.player_ids, stints.player_ids)[members_of(seen.index)]
    try:
        rated = lineup_ratings(result, stints, ratings, seen.index)
    except InputError:  # the result was opened without the code of its terms
        return pd.DataFrame()
    table = pd.DataFrame(
        {"club": seen.index.get_level_values(0)}
        | rated.interval(CI_PROB)
        | {"net_rating": seen["net_rating"].to_numpy(), "people": people.tolist()}
        | {"possessions": seen["possessions"].round().to_numpy(int)}
    )
    best = table.drop(columns="sd").sort_values(["club", "mean"], ascending=[True, False])
    return best.groupby("club").head(BEST_LINEUPS)
