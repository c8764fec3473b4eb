"""Who should play together: a team's lineups, pairs and players on and off the court."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.data.games import teams_by_side
from bayesrapm.data.league import League
from bayesrapm.data.players import names
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_positive
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import RatingBelief
from bayesrapm.forecasting.resolve import require_points
from bayesrapm.model.index import as_sparse, selecting, summing
from bayesrapm.model.roster import Records, roster
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.library import PAIR_JOIN, Effect, Pairs
from bayesrapm.results.own_terms import TRAINING_ROW, SavedTerm
from bayesrapm.results.result import Result

MOST_LINEUPS = 500_000
# An author's term is evaluated by putting each lineup into this many of its team's stints, or into
# fewer if that makes too many rows.
_TRIALS, _FEWEST_TRIALS, _MOST_ROWS = 400, 4, 200_000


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
    result = Result(idata)
    require_points(result, "lineups")
    require_positive("min_possessions", min_possessions, or_zero=True)
    number = result.number(season)
    stints = result.season_stints(number)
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
        rated = lineup_ratings(result, stints, season_belief(result, number), seen.index)
    members = members_of(seen.index)
    written = np.array(names(result.players, ids), object)[members]
    columns = {"name": [", ".join(each) for each in written]} | rated.summary(ci_prob)
    slots = [f"player_{slot + 1}" for slot in range(size)]
    index = pd.MultiIndex.from_arrays([ids[each] for each in members.T], names=slots)
    table = pd.DataFrame(columns, seen.index).assign(**seen)
    table = table.set_axis(index if size > 1 else ids[members[:, 0]])
    return table.sort_values("mean", ascending=False, kind="stable")


def season_belief(result: Result, number: int) -> RatingBelief:
    """A season's ratings above its average player, with the other effects that lineups have."""
    year = result.years[number]
    others = {
        name: labels
        for name, labels in result.indexes[number].labels.items()
        if isinstance(term := result.model[name], Pairs | SavedTerm) or is_team_effect(term)
    }
    possessions = result.rosters[year]["possessions"]
    return RatingBelief.of(result, year, possessions.index, others).above(possessions)


def is_team_effect(term: Term) -> bool:
    return isinstance(term, Effect) and term.column == "team"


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
    result: Result, stints: Stints, belief: RatingBelief, lineups: pd.MultiIndex
) -> StudentT:
    """The sum of each lineup's ratings and other effects. Only a whole one has its team's."""
    index, members = belief.index, members_of(lineups)
    places = list(index.find("rating", stints.player_ids)[members].T)
    own = []
    for name in list(index.labels)[1:]:
        if isinstance(term := result.model[name], SavedTerm):
            labels, values = lineup_columns(term, stints, lineups.get_level_values(0), members)
            own.append(values @ selecting(index.find(name, labels), len(index)))
        elif isinstance(term, Pairs):
            ids = stints.player_ids.astype(str).to_numpy(object)
            for pair in itertools.combinations(ids[members].T, 2):
                labels = np.minimum(*pair) + PAIR_JOIN + np.maximum(*pair)
                places.append(index.find(name, pd.Index(labels, dtype="str")))
        elif members.shape[1] == stints.lineups.shape[2]:
            places.append(index.find(name, lineups.get_level_values(0)))
    found = np.array(places)
    return belief.sums(sum(own, as_sparse(found.clip(0), 1.0 * (found >= 0), len(index))))


def _possible_lineups(stints: Stints, team: str, size: int) -> pd.MultiIndex:
    """Every combination of the players who ended the season with the team."""
    players = np.flatnonzero(roster(stints)["last_team"] == team)
    if (count := math.comb(len(players), size)) > MOST_LINEUPS:
        raise InputError(f"{team} has {count:,} possible lineups. Raise min_possessions.")
    members = np.array(list(itertools.combinations(players, size)), int).reshape(-1, size)
    return pd.MultiIndex.from_arrays([np.full(count, team), *members.T])


def lineup_columns(
    term: SavedTerm, stints: Stints, teams: pd.Index, members: np.ndarray
) -> tuple[pd.Index, sparse.csr_array]:
    """The term's labels, and each lineup's average columns against its team's opponents.

    Part of a lineup is filled up with opponents, and is measured from a lineup of them alone.
    """
    count = int(np.clip(_MOST_ROWS // len(members), _FEWEST_TRIALS, _TRIALS))
    codes, distinct = pd.factorize(teams)
    sampled = np.array([_sample_sides(stints, team, count) for team in distinct])[codes]
    row, side = np.divmod(sampled.ravel(), 2)
    opponents, size = stints.lineups[row, 1 - side], stints.lineups.shape[2]
    own = members.repeat(count, axis=0)
    if own.shape[1] == size:
        trials, weights = [own], [1.0]
    else:
        by_lineup = opponents.reshape(len(members), count, size)
        others = np.roll(by_lineup, count // 2, axis=1).reshape(-1, size)
        repeated = (others[:, :, None] == own[:, None, :]).any(2)
        # The places that are kept differ from stint to stint, since slots are in order of id.
        turns = (np.arange(size) + np.arange(len(row))[:, None]) % size
        order = np.argsort(repeated * size + turns)
        filling = np.take_along_axis(others, order, 1)[:, : size - own.shape[1]]
        trials, weights = [np.hstack([own, filling]), others], [1.0, -1.0]

    # Each is played from both sides, so that whatever only favours the hosts cancels.
    sign = np.where(side == 0, 1.0, -1.0) / (2 * count)
    lineup = np.arange(len(members)).repeat(count)
    as_sampled = np.argsort(np.argsort(row, kind="stable"))
    parts = []
    for trial, weight in zip(trials, weights, strict=True):
        pair = np.sort(np.stack([trial, opponents], axis=1))
        placed = _with_lineups(stints, row, np.where(side[:, None, None] == 0, pair, pair[:, ::-1]))
        for direction, each in ((1, placed), (-1, _swap_sides(placed))):
            columns = term.evaluate(each, Records(stints.players, {}, 0))
            averaging = summing(lineup, weight * direction * sign)
            parts.append((columns.labels, averaging @ columns.matrix[as_sampled]))
    labels = pd.Index(np.concatenate([each for each, _ in parts])).unique()
    return labels, sum(
        values @ selecting(labels.get_indexer(each), len(labels)) for each, values in parts
    )


def _sample_sides(stints: Stints, team: str, count: int) -> np.ndarray:
    """Sides of stints, numbered 2s or 2s + 1, at even steps through the team's possessions."""
    sides = np.flatnonzero((teams_by_side(stints.games) == team).reshape(-1, 2)[stints.game])
    played = np.cumsum(stints.weight[sides // 2])
    return sides[np.searchsorted(played, (np.arange(count) + 0.5) / count * played[-1])]


def _with_lineups(stints: Stints, row: np.ndarray, lineups: np.ndarray) -> Stints:
    """These rows of the stints in time order, without points and with other lineups."""
    order = np.argsort(row, kind="stable")
    taken = stints.take_rows(row[order]).blind()
    extra = taken.extra.drop(columns=TRAINING_ROW)
    return replace(taken, player_ids=stints.player_ids, lineups=lineups[order], extra=extra)


def _swap_sides(stints: Stints) -> Stints:
    """Exchange home and away, in the lineups and in every pair of home_ and away_ columns."""

    def other_side(name: object) -> object:
        side, bar, rest = str(name).partition("_")
        return {"home": "away", "away": "home"}.get(side, side) + bar + rest

    def swap(table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(columns={n: other_side(n) for n in table if other_side(n) in table})

    return replace(
        stints,
        lineups=stints.lineups[:, ::-1],
        games=swap(stints.games),
        extra=swap(stints.extra),
    )
