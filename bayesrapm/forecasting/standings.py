"""A season's wins and places, from many simulations of the games that are left."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.games import TEAMS, teams_by_side, teams_of
from bayesrapm.data.league import League, TeamNames
from bayesrapm.errors import InputError
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.known import (
    Absences,
    known_games,
    outlook,
    require_points,
    require_scheduled_columns,
)
from bayesrapm.forecasting.members import games_by_team, members, wins_against_strangers
from bayesrapm.forecasting.pace import game_length
from bayesrapm.forecasting.seasons import home_wins, wins_by_team
from bayesrapm.forecasting.so_far import season_so_far
from bayesrapm.forecasting.turnover import turnover_sd
from bayesrapm.io.rosters import read_groups
from bayesrapm.io.tables import Source, named_errors
from bayesrapm.limits import require_values
from bayesrapm.results.marginals import summarise_draws
from bayesrapm.results.read import Result


def standings(
    idata: xr.DataTree,
    schedule: Source,
    rosters: Source | None = None,
    out: Absences = (),
    *,
    teams: TeamNames = None,
    groups: Mapping[str, str] | Source | None = None,
    draws: int = 4000,
    game_minutes: float | None = None,
    ci_prob: float = 0.9,
    random_seed: int | None = 0,
) -> pd.DataFrame:
    """Forecast each team's wins and place at the end of a regular season, before or during it.

    The games that are left are simulated many times. Each time, a team has one strength for all of
    its games. That strength varies with the uncertainty in its players' ratings, and by as much as
    injuries and trades changed teams in past seasons.

    Parameters
    ----------
    idata
        A result, fitted to stints that have dates and teams.
    schedule
        As for `forecast`: the whole season, or the games that are left. Games that have been played
        count as they ended: by the schedule's home_score and away_score, or else by the scores
        that came with the stints, or else by the stints' own points.
    rosters, out, teams, game_minutes
        As for `forecast`. Minutes are averages over the games that are left, missed ones included.
    groups
        Each team's conference or other group, as a dict, or a file or frame with team and group.
        Places are then given within each group.
    draws
        How many seasons to simulate.
    ci_prob
        The probability of lying between `lower` and `upper`.
    random_seed
        The same seed gives the same table.

    Returns
    -------
    DataFrame
        By member of the league, best first: any group; games in all; those won and lost so far,
        and those whose winner is unknown; mean, sd, lower and upper of the final wins; and
        p_place_1, p_place_2... Ties are broken at random.

    Examples
    --------
    >>> earlier, later = br.simulate(teams=6, games=20, random_seed=1).stints.split(0.5)
    >>> table = br.standings(br.RidgeRAPM().fit(earlier), later.games)
    >>> print(table["mean"].sum().round(), table["p_place_1"].sum().round())
    60.0 1.0
    """
    result, rng = Result(idata), np.random.default_rng(random_seed)
    require_points(result, "standings")
    game_minutes = game_length(result.stints, game_minutes)
    if not isinstance(draws, int | np.integer) or draws < 2:
        raise InputError(f"draws must be a whole number of at least 2; got {draws!r}.")
    played = result.stints
    listed = known_games(schedule, rosters, played, teams, visitors=True)
    done, left = season_so_far(listed, played)
    require_values(len(done) + len(left), draws, "games. Ask for fewer draws", bytes_each=3)
    regulars = members(pd.concat([done, left]), played.games)
    strangers = games_by_team(left).index.difference([*regulars, *teams_of(played.games)])
    unrated = left[list(TEAMS)].isin(strangers).any(axis=1)
    games = pd.concat([done, left[unrated], left[~unrated]])

    margin = done["margin"].to_numpy()
    won = np.repeat(margin[:, None] > 0, draws, axis=1)
    won[np.isnan(margin)] = rng.random((np.isnan(margin).sum(), draws)) < 0.5
    if unrated.any():
        against = wins_against_strangers(left[unrated], strangers, done, regulars, draws, rng)
        won = np.vstack([won, against])
    if len(rated := left[~unrated].drop(columns="overdue")):
        require_scheduled_columns(result, rated)
        # An overdue game is forecast from all that is known now.
        mornings = rated["date"].clip(lower=played.games["date"].max() + pd.Timedelta(days=1))
        ahead = outlook(result, rated, rosters, out, game_minutes, teams)
        ahead = replace(ahead, mornings=mornings.to_numpy())
        with one_thread_pool():
            doubt = turnover_sd(result, len(done) / len(games), rosters is not None)
            won = np.vstack([won, home_wins(result, ahead, doubt, draws, rng)])
    wins = wins_by_team(games, won)
    group = _groups(groups, wins.index, regulars, League(played, teams))
    wins = wins.loc[group.index]

    table = _records(done, left).reindex(wins.index)
    table = table.assign(**summarise_draws(wins.T.to_numpy(), ci_prob))
    table = table.drop(columns="p_positive").join(
        _places(wins.div(table["games"], axis=0), group, rng)
    )
    table = table.sort_values("mean", ascending=False, kind="stable")
    if groups is None:
        return table
    return group.to_frame().join(table, how="right").sort_values("group", kind="stable")


def _records(done: pd.DataFrame, left: pd.DataFrame) -> pd.DataFrame:
    sides = pd.Series(teams_by_side(done), dtype="str")
    signed = np.outer(done["margin"], [1, -1]).ravel()
    record = {
        "games": games_by_team(pd.concat([done, left])),
        "won": sides[signed > 0].value_counts(),
        "lost": sides[signed < 0].value_counts(),
        "unknown": games_by_team(pd.concat([done[done["margin"].isna()], left[left["overdue"]]])),
    }
    return pd.DataFrame(record).fillna(0).astype(int)


def _groups(
    groups: Mapping[str, str] | Source | None, teams: pd.Index, regulars: pd.Index, league: League
) -> pd.Series:
    """By member, in the order of `teams`. A team with a group is a member, whatever its games."""
    if groups is None:
        return pd.Series("", teams[teams.isin(regulars)], name="group")
    given = read_groups(groups)
    with named_errors(groups, "groups"):
        given = given.groupby(league.teams(given.index, teams))
        if (twice := given.nunique() > 1).any():
            raise InputError(f"it puts {twice.idxmax()} in two groups, under two spellings.")
        if len(missing := regulars.difference(given.first().index)):
            raise InputError(f"it has no group for {', '.join(missing)}, and must cover all.")
    return given.first().reindex(teams).dropna()


def _places(records: pd.DataFrame, group: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """The chance of each place within a group, from shares of games won by (team, draw)."""
    code = group.factorize(sort=True)[0]
    untied = records.to_numpy(float).T + 1e-9 * rng.random(records.shape[::-1])
    # Sorted by group and then by record, so every draw has the same place at each position.
    team, in_order = np.argsort(2 * code - untied), np.sort(code)
    place = np.arange(len(code)) - np.searchsorted(in_order, in_order)
    size = place.max() + 1
    counts = np.bincount((team * size + place).ravel(), minlength=len(code) * size).reshape(
        -1, size
    )
    names = [f"p_place_{number + 1}" for number in range(counts.shape[1])]
    return pd.DataFrame(counts / len(team), records.index, names)
