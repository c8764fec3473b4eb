"""A season's wins and places, from many simulations of the games that are left."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.calendar import teams_by_side
from bayesrapm.forecasting.known import (
    known_games,
    known_teams,
    outlook,
    require_points,
    require_scheduled_columns,
)
from bayesrapm.forecasting.pace import game_length
from bayesrapm.forecasting.seasons import home_wins, wins_by_team
from bayesrapm.forecasting.so_far import season_so_far
from bayesrapm.forecasting.turnover import turnover_sd
from bayesrapm.io.rosters import read_groups
from bayesrapm.io.tables import Source
from bayesrapm.limits import require_values
from bayesrapm.results.marginals import summarise_draws
from bayesrapm.results.names import Players
from bayesrapm.results.read import Result


def standings(
    idata: xr.DataTree,
    schedule: Source,
    rosters: Source | None = None,
    out: Players = (),
    *,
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
        As for `forecast`: the whole season, or the games that are left. Games that the fit has
        already seen count as they ended. Their winners come from the schedule's home_points and
        away_points if it has them, and otherwise from the stints.
    rosters, out, game_minutes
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
        By team, best first: any group; games in all, and those won and lost so far; mean, sd,
        lower and upper of the final wins; and p_place_1, p_place_2... Ties are broken at random.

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
    done, margin, left = season_so_far(known_games(schedule, rosters, played), played)
    games = pd.concat([done, left])
    require_values(len(games), draws, "games. Ask for fewer draws", bytes_each=3)

    won = np.repeat(margin[:, None] > 0, draws, axis=1)
    # Stints may miss a few points, and so can add up to a tie.
    won[margin == 0] = rng.random((np.sum(margin == 0), draws)) < 0.5
    if len(left):
        require_scheduled_columns(result, left)
        ahead = outlook(result, left, rosters, out, game_minutes)
        with one_thread_pool():
            doubt = turnover_sd(result, len(done) / len(games), rosters is not None)
            won = np.vstack([won, home_wins(result, ahead, doubt, draws, rng)])
    wins = wins_by_team(games, won)

    sides, signed = pd.Series(teams_by_side(games)), np.outer(margin, [1, -1]).ravel()
    so_far = sides[: len(signed)]
    record = {"games": sides, "won": so_far[signed > 0], "lost": so_far[signed < 0]}
    table = pd.DataFrame({name: each.value_counts() for name, each in record.items()}, wins.index)
    table = table.fillna(0).astype(int).assign(**summarise_draws(wins.T.to_numpy(), ci_prob))
    group = _groups(groups, table.index, played)
    table = table.drop(columns="p_positive").join(
        _places(wins.div(table["games"], axis=0), group, rng)
    )
    table = table.sort_values("mean", ascending=False, kind="stable")
    return (
        table
        if groups is None
        else group.to_frame().join(table, how="right").sort_values("group", kind="stable")
    )


def _groups(
    groups: Mapping[str, str] | Source | None, teams: pd.Index, played: Stints
) -> pd.Series:
    if groups is None:
        return pd.Series("", teams, name="group")
    given = read_groups(groups)
    given = given.set_axis(known_teams(given.index, played, teams)).groupby(level=0).first()
    if len(missing := teams.difference(given.index)):
        raise InputError(f"groups must cover every team, and has no group for {missing[0]}.")
    return given.reindex(teams)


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
