"""Forecasts of games from a schedule and the players who can play."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.appearances import seats
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, require_positive, warn
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.calendar import teams_by_side
from bayesrapm.forecasting.expected import GAME_MINUTES, expected_stints
from bayesrapm.forecasting.known import (
    already_played,
    known_games,
    known_players,
    known_rosters,
    require_points,
)
from bayesrapm.io.tables import Source
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.targets import POINTS
from bayesrapm.model.terms.standard import LEVELS
from bayesrapm.results.margins import calendar_years
from bayesrapm.results.names import Players, names
from bayesrapm.results.predict import predictive
from bayesrapm.results.projection import project, records_for
from bayesrapm.results.read import Result


def forecast(
    idata: xr.DataTree,
    schedule: Source,
    rosters: Source | None = None,
    out: Players = (),
    *,
    game_minutes: float = GAME_MINUTES,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """Forecast games before they are played. Minutes and pace are predicted from earlier games.

    Parameters
    ----------
    schedule
        A file or frame with game_id, date, home_team and away_team. It may have neutral, season,
        and any column that the model's terms read.
    rosters
        A file or frame of who can play, with team and player_id, which may hold names. It may have
        minutes, and game_id or season for rows that apply only there. A team that it does not list
        has its recent players.
    out
        Players who will not play, by id or by name.
    game_minutes
        The length of a game. It matters only if the rosters give some of a team's minutes.

    Returns
    -------
    DataFrame
        By game_id: date, home_team and away_team; mean, sd, lower and upper of the home margin in
        points; p_home_win; and each side's possessions. A fit of offense and defense adds
        home_points, away_points and total.

    Examples
    --------
    >>> earlier, later = br.simulate(teams=6, games=20).stints.split()
    >>> idata = br.RidgeRAPM().fit(earlier)
    >>> games = br.forecast(idata, later.games, out=[earlier.player_ids[0]])
    """
    result = Result(idata)
    require_points(result, "forecast")
    stints = _upcoming(result, schedule, rosters, out, game_minutes)
    margin = predictive(result, stints, "game", trusted=True)
    table = stints.games[["date", "home_team", "away_team"]].assign(
        **margin.interval(ci_prob), p_home_win=1 - margin.cdf(0), possessions=stints.game_weight
    )
    if len(result.model.sides) == 1:
        return table
    with one_thread_pool():
        total = _totals(result, stints)
    points = {"home_points": (total + margin.mean) / 2, "away_points": (total - margin.mean) / 2}
    return table.assign(**points, total=total)


def expected_minutes(
    idata: xr.DataTree,
    schedule: Source,
    rosters: Source | None = None,
    out: Players = (),
    *,
    game_minutes: float = GAME_MINUTES,
) -> pd.DataFrame:
    """The minutes behind `forecast`. Change some, and pass the table back as its rosters.

    They are those of a close game, so starters have a few more than their box-score averages.

    Parameters
    ----------
    schedule, rosters, out, game_minutes
        As for `forecast`.

    Returns
    -------
    DataFrame
        By game_id and player_id: team, name and minutes.

    Examples
    --------
    >>> earlier, later = br.simulate(teams=6, games=20).stints.split()
    >>> minutes = br.expected_minutes(br.RidgeRAPM().fit(earlier), later.games)
    """
    result = Result(idata)
    stints = _upcoming(result, schedule, rosters, out, game_minutes)
    seat, game, side, player = seats(stints)
    share = np.bincount(seat.ravel(), stints.weight.repeat(seat[0].size)) / stints.game_weight[game]
    ids, teams = stints.player_ids[player], teams_by_side(stints.games)[2 * game + side]
    table = pd.DataFrame(
        {"team": teams, "name": names(result.players, ids), "minutes": game_minutes * share},
        pd.MultiIndex.from_arrays([stints.games.index[game], ids]),
    )
    return table.iloc[np.lexsort([-share, side, game])]


def _upcoming(
    result: Result, schedule: Source, rosters: Source | None, out: Players, game_minutes: float
) -> Stints:
    require_positive("game_minutes", game_minutes)
    played = result.stints
    games = known_games(schedule, rosters, played)
    if (fitted := already_played(games, played)).any():
        warn(
            f"The fit already has {fitted.sum():,} of these games, such as "
            f"{games.index[fitted][0]}, and knows their outcomes. Score forecasts with backtest.",
            DataWarning,
        )
    listed, absent = known_rosters(rosters, games, played), known_players(out, played)
    return expected_stints(
        result.appearances, games, listed, played, out=absent, game_minutes=game_minutes
    )


def _totals(result: Result, stints: Stints) -> np.ndarray:
    """Both sides' points. A term of neither offense nor defense cancels in the sum."""
    model = replace(
        result.model,
        terms=[term for term in result.model.terms if term.side],
        observation=replace(result.model.observation, measure=POINTS),
    )
    years, totals = calendar_years(result, stints), np.empty(len(stints.games))
    for year in np.unique(years):
        part, records = stints.take_games(years == year), records_for(result, int(year))
        index, rows = model.rows(replace(part, points=0 * part.possessions), records, 100)
        # Scoring is taken to stay at the level of the latest season.
        level = result.indexes[-1].labels[LEVELS][-1:].repeat(len(index.labels[LEVELS]))
        mean = project(result, CoefficientIndex(index.labels | {LEVELS: level}), records).mean
        totals[years == year] = np.bincount(part.game[rows.stint], rows.weight * rows.fitted(mean))
    return totals
