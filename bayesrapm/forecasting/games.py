"""Forecasts of games from a schedule and the players who can play."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.predict import predictive, years_of
from bayesrapm.analysis.projection import project
from bayesrapm.data.games import SCORES, game_days, teams_by_side
from bayesrapm.data.league import League, TeamNames
from bayesrapm.data.matching import twice_in_a_day
from bayesrapm.data.names import player_names
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.minutes import Outlook
from bayesrapm.forecasting.pace import game_length
from bayesrapm.forecasting.resolve import (
    Absences,
    Resolver,
    require_points,
    require_scheduled_columns,
)
from bayesrapm.io.tables import Source
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.targets import POINTS
from bayesrapm.model.terms.context import SCORING_LEVELS
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

# A fit has one scoring level a season, but scoring rises as a season goes on. So totals are moved
# by what the fit missed in this many of the latest games.
LATEST_GAMES = 200


def forecast(
    idata: xr.DataTree,
    schedule: Source,
    rosters: Source | None = None,
    out: Absences = (),
    *,
    teams: TeamNames = None,
    game_minutes: float | None = None,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """Forecast games before they are played. Minutes and pace are predicted from earlier games.

    Parameters
    ----------
    idata
        A result, fitted to stints that have dates and teams.
    schedule
        A file or frame with date, home_team and away_team, or a schedule as nba_api, ESPN or
        Basketball-Reference gives it. It may also have game_id, neutral, and any column that the
        model's terms read.
    rosters
        A file or frame of who can play, with team and player_id, which may hold names. It may also
        have minutes, a status such as Out, and game_id, date or season for rows that apply only
        there. A team that it does not list has its recent players.
    out
        Players who will not play, by id or by name. A dict gives each True, False or a status.
    teams
        A dict from the tables' names for teams to the fit's, for any that are not recognised.
    game_minutes
        The length of a game. By default it is 48, or 40 in a league with as few possessions as the
        WNBA or college. It matters only if the rosters give some of a team's minutes.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        By game_id: date, home_team and away_team; mean, sd, lower and upper of the home margin in
        points; p_home_win; and each side's possessions. A fit of offense and defense adds
        home_points, away_points and total.

    Examples
    --------
    >>> earlier, later = br.simulate(teams=6, games=20, random_seed=1).stints.split()
    >>> idata = br.RidgeRAPM().fit(earlier)
    >>> schedule = later.games[["date", "home_team", "away_team"]].head(3)
    >>> games = br.forecast(idata, schedule, out=[br.ratings(idata)["name"].iloc[0]])
    >>> games["p_home_win"].between(0, 1).tolist()
    [True, True, True]
    """
    result = read_result(idata)
    require_points(result, "forecast")
    game_minutes = game_length(result.stints, game_minutes)
    resolver = Resolver(League(result.stints, teams), rosters)
    games = _games_to_come(resolver, schedule)
    require_scheduled_columns(result, games)
    stints = Outlook.of(result, resolver, games, out, game_minutes).stints()
    margin = predictive(result, stints, "game", trusted=True)
    table = stints.games[["date", "home_team", "away_team"]].assign(
        **margin.interval(ci_prob), p_home_win=1 - margin.cdf(0), possessions=stints.game_weight
    )
    if not result.model.has_offense_defense:
        return table
    with one_thread_pool():
        total = _expected_totals(result, stints)
    points = {"home_points": (total + margin.mean) / 2, "away_points": (total - margin.mean) / 2}
    return table.assign(**points, total=total)


def expected_minutes(
    idata: xr.DataTree,
    schedule: Source,
    rosters: Source | None = None,
    out: Absences = (),
    *,
    teams: TeamNames = None,
    game_minutes: float | None = None,
) -> pd.DataFrame:
    """List the minutes that `forecast` expects of each player in each game.

    You can change some, and pass the table to `forecast` as its rosters. The minutes are those of a
    close game, so starters have a few more than their box-score averages.

    Parameters
    ----------
    idata, schedule, rosters, out, teams
        As for `forecast`.
    game_minutes
        The length of a game: by default 48 or 40, as for `forecast`.

    Returns
    -------
    DataFrame
        By game_id and player_id: team, name and minutes.

    Examples
    --------
    >>> earlier, later = br.simulate(teams=6, games=20, random_seed=1).stints.split()
    >>> minutes = br.expected_minutes(br.RidgeRAPM().fit(earlier), later.games.head(1))
    >>> minutes.groupby("team")["minutes"].sum().round().tolist()
    [240.0, 240.0]
    """
    result = read_result(idata)
    game_minutes = game_length(result.stints, game_minutes)
    resolver = Resolver(League(result.stints, teams), rosters)
    games = _games_to_come(resolver, schedule)
    outlook = Outlook.of(result, resolver, games, out, game_minutes)
    shares = outlook.require_enough_players().shares()
    side, ids = shares["side"].to_numpy(), pd.Index(shares["player_id"])
    table = {"team": teams_by_side(games)[side], "name": player_names(result.players, ids)}
    minutes = game_minutes * shares["share"].to_numpy()
    return pd.DataFrame(table | {"minutes": minutes}, [games.index[side // 2], ids])


def _games_to_come(resolver: Resolver, schedule: Source) -> pd.DataFrame:
    """The schedule's games that are not postponed, without any scores."""
    games, played = resolver.games(schedule), resolver.league.played.games
    if "postponed" in games:
        games = games[~games["postponed"]]
    if games.empty:
        raise InputError("Every game of the schedule is marked as postponed.")
    if len(twice := twice_in_a_day(games)) and not len(twice_in_a_day(played)):
        day, team = twice.iloc[0]
        warn(f"The schedule has {team} play twice on {day:%Y-%m-%d}.", DataWarning)
    if (fitted := game_days(games) <= game_days(played).max()).any():
        warn(
            f"{fitted.sum():,} of these games, such as {games.index[fitted][0]}, are no later than "
            "the fit's last, so it may know their outcomes. Score forecasts with backtest.",
            DataWarning,
        )
    return games.drop(columns=["postponed", *SCORES], errors="ignore")


def _expected_totals(result: Result, stints: Stints) -> np.ndarray:
    """The points that both sides score between them in each game."""
    games = len(result.stints.games)
    latest = result.stints.take_games(np.arange(games) >= games - LATEST_GAMES)
    assert latest.points is not None
    missed = (latest.points.sum() - _model_totals(result, latest).sum()) / latest.weight.sum()
    return _model_totals(result, stints) + missed * stints.game_weight


def _model_totals(result: Result, stints: Stints) -> np.ndarray:
    """Each game's total by the model. Terms of neither offense nor defense cancel in the sum."""
    model = replace(result.model, terms=[t for t in result.model.terms if t.facet], target=POINTS)
    years, totals = years_of(result, stints.games), np.empty(len(stints.games))
    for year in np.unique(years):
        part, context = stints.take_games(years == year), result.context_in(int(year))
        index, rows = model.rows(replace(part, points=0 * part.possessions), context, 100)
        # Scoring is taken to stay at the level of the latest season.
        fitted = result.seasons[result.nearest_season(year)].index.labels[SCORING_LEVELS]
        level = fitted[-1:].repeat(len(index.labels[SCORING_LEVELS]))
        mean = project(
            result, CoefficientIndex(index.labels | {SCORING_LEVELS: level}), context
        ).mean
        totals[years == year] = np.bincount(part.game[rows.stint], rows.weight * rows.fitted(mean))
    return totals
