"""Who should play together: a team's lineups, pairs and players on and off the court."""

import itertools
import math

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.data.games import teams_by_side
from bayesrapm.data.league import League
from bayesrapm.data.names import player_names
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_positive
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import RelativeRatings, scoreboard_ratings
from bayesrapm.forecasting.resolve import require_points
from bayesrapm.model.index import as_sparse
from bayesrapm.model.seasons import roster
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

MOST_LINEUPS = 500_000


def lineups(
    idata: xr.DataTree,
    team: str,
    size: int | None = None,
    *,
    season: str | int | None = None,
    min_possessions: float = 1,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """Rate a team's lineups, best first, in scoreboard points per 100 possessions.

    Each is rated against average players, and with average players in any places left over. Pair
    effects and terms of your own count, and so does a team effect in a whole lineup.

    Parameters
    ----------
    idata
        A result, fitted to stints that name their teams.
    team
        The team, by name, or in the NBA and WNBA by abbreviation.
    size
        How many players are in each row. The default is a whole lineup. Give 2 for pairs, or 1 for
        each player's on/off.
    season
        For a model over time, the season to rate; by default the latest.
    min_possessions
        The least that the players must have played together. With 0, the table also has every
        combination of the players who ended the season with the team.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        By player_1, player_2... or by player_id: name, mean, sd, lower, upper and p_positive. Then
        come the observed possessions and net_rating, which is offensive less defensive rating,
        and on_off, which is that less the team's at other times.

    Examples
    --------
    >>> idata = br.RidgeRAPM().fit(br.simulate(teams=6, games=20, random_seed=1).stints)
    >>> pairs = br.lineups(idata, "Team 01", size=2, min_possessions=200)
    >>> list(pairs.index.names), pairs["mean"].is_monotonic_decreasing
    (['player_1', 'player_2'], True)
    """
    result = read_result(idata)
    require_points(result, "lineups")
    require_positive("min_possessions", min_possessions, or_zero=True)
    number = result.number(season)
    stints = result.season_data(number).stints
    whole, ids = stints.lineups.shape[2], stints.player_ids
    team = League(stints).team(team)
    size = whole if size is None else size
    if size not in range(1, whole + 1):
        raise InputError(f"size must be a whole number from 1 to {whole}; got {size!r}.")
    size = int(size)
    seen = played_together(stints, pd.Index([team]), size)
    if not min_possessions:
        seen = seen.reindex(seen.index.union(_possible_lineups(stints, team, size)))
    seen = seen.fillna({"possessions": 0}).query("possessions >= @min_possessions")
    if seen.empty:
        raise InputError(
            f"No {size} players of {team} have {min_possessions:g} possessions together. Lower "
            "min_possessions."
        )
    with one_thread_pool():
        rated = lineup_ratings(result, stints, season_ratings(result, number), seen.index)
    members = members_of(seen.index)
    written = np.array(player_names(result.players, ids), object)[members]
    columns = {"name": [", ".join(each) for each in written]} | rated.summary(ci_prob)
    slots = [f"player_{slot + 1}" for slot in range(size)]
    index = pd.MultiIndex.from_arrays([ids[each] for each in members.T], names=slots)
    table = pd.DataFrame(columns, seen.index).assign(**seen)
    table = table.set_axis(index if size > 1 else ids[members[:, 0]])
    return table.sort_values("mean", ascending=False, kind="stable")


def season_ratings(result: Result, number: int) -> RelativeRatings:
    """A season's ratings above its average player, with the other effects that lineups have."""
    season = result.seasons[number]
    others = {
        t: each for t, each in season.index.labels.items() if result.model[t].counts_in_lineups
    }
    possessions = result.rosters[season.year]["possessions"]
    belief = scoreboard_ratings(result, season.year, possessions.index, others)
    return RelativeRatings.above(belief, possessions)


def played_together(stints: Stints, teams: pd.Index, size: int) -> pd.DataFrame:
    """The observed possessions, net_rating and on_off of every `size` players on court together.

    The index has the team, and then each player's position in `stints.player_ids`.
    """
    team = teams.get_indexer(teams_by_side(stints.games)).reshape(-1, 2)[stints.game]
    stint, side = np.nonzero(team >= 0)
    team, lineup = team[stint, side], np.sort(stints.lineups[stint, side])
    slots = np.array(list(itertools.combinations(range(lineup.shape[1]), size)))
    assert stints.points is not None
    counts = {"scored": stints.points, "had": stints.possessions}
    played = pd.DataFrame(
        {name: values[stint, side] for name, values in counts.items()}
        | {f"opponents_{name}": values[stint, 1 - side] for name, values in counts.items()}
    ).assign(possessions=stints.weight[stint])
    keys = [team.repeat(len(slots)), *lineup[:, slots].reshape(-1, size).T]
    on = played.take(played.index.repeat(len(slots))).groupby(keys).sum()
    off = played.groupby(team).sum().loc[on.index.get_level_values(0)].to_numpy() - on
    net = _net_rating(on)
    table = on[["possessions"]].assign(net_rating=net, on_off=net - _net_rating(off))
    return table.set_axis(on.index.set_levels(teams[on.index.levels[0]], level=0))


def _net_rating(played: pd.DataFrame) -> pd.Series:
    """Points scored per 100 of the team's possessions, less those allowed per 100 of theirs."""
    had = played[["had", "opponents_had"]].where(lambda each: each > 1e-6)
    return 100 * (played["scored"] / had["had"] - played["opponents_scored"] / had["opponents_had"])


def members_of(lineups: pd.MultiIndex) -> np.ndarray:
    """Players' positions by (lineup, slot), from an index like that of `played_together`."""
    return np.column_stack([lineups.get_level_values(n) for n in range(1, lineups.nlevels)])


def lineup_ratings(
    result: Result, stints: Stints, ratings: RelativeRatings, lineups: pd.MultiIndex
) -> StudentT:
    """The sum of each lineup's ratings and of what other terms add to it."""
    index, members = ratings.belief.index, members_of(lineups)
    places = index.find("rating", stints.player_ids)[members].T
    weights = as_sparse(places, np.ones(places.shape), len(index))
    for name in list(index.labels)[1:]:
        if columns := result.model[name].lineup_columns(
            stints, lineups.get_level_values(0), members
        ):
            weights += columns.matrix @ index.select(index.find(name, columns.labels))
    return ratings.sums(weights)


def _possible_lineups(stints: Stints, team: str, size: int) -> pd.MultiIndex:
    """Every combination of the players who ended the season with the team."""
    players = np.flatnonzero(roster(stints)["last_team"] == team)
    if (count := math.comb(len(players), size)) > MOST_LINEUPS:
        raise InputError(f"{team} has {count:,} possible lineups. Raise min_possessions.")
    members = np.array(list(itertools.combinations(players, size)), int).reshape(-1, size)
    return pd.MultiIndex.from_arrays([np.full(count, team), *members.T])
