"""Who should play together: a team's lineups, pairs and players on and off the court."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_positive
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import Belief
from bayesrapm.forecasting.calendar import teams_by_side
from bayesrapm.forecasting.known import known_team, require_points
from bayesrapm.model.index import as_sparse
from bayesrapm.model.roster import roster
from bayesrapm.model.terms.library import PAIR_JOIN, Effect, Pairs
from bayesrapm.results.marginals import StudentT
from bayesrapm.results.names import names
from bayesrapm.results.read import Result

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
    effects count if the model has them, and so does a team effect in a whole lineup.

    Parameters
    ----------
    idata
        A result, fitted to stints that name their teams.
    team
        The team, as the stints name it.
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
        come the observed possessions and net_rating, and on_off, which is that net rating less the
        team's at other times.

    Examples
    --------
    >>> idata = br.RidgeRAPM().fit(br.simulate(teams=6, games=20, random_seed=1).stints)
    >>> pairs = br.lineups(idata, "Team 01", size=2, min_possessions=200)
    >>> list(pairs.index.names), pairs["mean"].is_monotonic_decreasing
    (['player_1', 'player_2'], True)
    """
    with one_thread_pool():
        result = Result(idata)
        return Lineups.of(result, result.number(season)).table(team, size, min_possessions, ci_prob)


@dataclass(frozen=True)
class Lineups:
    """What the lineups of every team in a season share."""

    result: Result
    stints: Stints
    belief: Belief

    @classmethod
    def of(cls, result: Result, number: int) -> Self:
        require_points(result, "lineups")
        stints, year, index = result.stints, result.years[number], result.indexes[number]
        if len(result.labels) > 1:
            stints = stints.select(season=result.labels[number])
        possessions = result.rosters[year]["possessions"].reindex(stints.player_ids)
        others = {
            term.name: index.labels[term.name]
            for term in result.model.terms
            if term.name in index
            and (isinstance(term, Pairs) or (isinstance(term, Effect) and term.column == "team"))
        }
        return cls(result, stints, Belief.of(result, year, possessions, others))

    def table(
        self, team: str, size: int | None = None, min_possessions: float = 1, ci_prob: float = 0.9
    ) -> pd.DataFrame:
        whole, ids = self.stints.lineups.shape[2], self.stints.player_ids
        size, team = whole if size is None else size, known_team(team, self.stints)
        if size not in range(1, whole + 1):
            raise InputError(f"size must be a whole number from 1 to {whole}; got {size!r}.")
        require_positive("min_possessions", min_possessions, or_zero=True)
        seen = self._observed(team, size)
        if not min_possessions:
            seen = seen.reindex(seen.index.union(self._possible(team, size)))
        seen = seen.fillna({"possessions": 0}).query("possessions >= @min_possessions")
        if seen.empty:
            raise InputError(
                f"No {size} players of {team} have {min_possessions:g} possessions together. Lower "
                "min_possessions."
            )
        members = seen.index.to_frame().to_numpy()
        columns = {"name": [", ".join(each) for each in self._names[members]]}
        table = pd.DataFrame(columns | self._rated(team, members).summary(ci_prob), seen.index)
        index = pd.MultiIndex.from_arrays([ids[each] for each in members.T])
        index.names = [f"player_{slot + 1}" for slot in range(size)]
        table = table.assign(**seen).set_axis(index if size > 1 else ids[members[:, 0]])
        return table.sort_values("mean", ascending=False, kind="stable")

    @cached_property
    def _names(self) -> np.ndarray:
        return np.array(names(self.result.players, self.stints.player_ids), object)

    @cached_property
    def _teams(self) -> np.ndarray:
        return teams_by_side(self.stints.games).reshape(-1, 2)

    def _observed(self, team: str, size: int) -> pd.DataFrame:
        """By the positions of `size` players who were on court together."""
        stints = self.stints
        stint, side = np.nonzero((self._teams == team)[stints.game])
        slots = np.array(list(itertools.combinations(range(stints.lineups.shape[2]), size)))
        members = np.sort(stints.lineups[stint, side])[:, slots].reshape(-1, size)
        played = np.column_stack([stints.weight[stint], stints.margin[stint] * (1 - 2 * side)])
        on = pd.DataFrame(played.repeat(len(slots), axis=0)).groupby(list(members.T)).sum()
        off = played.sum(0) - on
        net, otherwise = (100 * each[1] / each[0].where(each[0] > 1e-6) for each in (on, off))
        table = pd.DataFrame({"possessions": on[0], "net_rating": net, "on_off": net - otherwise})
        return table.set_axis(pd.MultiIndex.from_frame(table.index.to_frame()))

    def _possible(self, team: str, size: int) -> pd.MultiIndex:
        players = np.flatnonzero(roster(self.stints)["last_team"] == team)
        if (count := math.comb(len(players), size)) > MOST_LINEUPS:
            raise InputError(f"{team} has {count:,} possible lineups. Raise min_possessions.")
        members = np.array(list(itertools.combinations(players, size)), int).reshape(-1, size)
        return pd.MultiIndex.from_arrays(members.T)

    def _rated(self, team: str, members: np.ndarray) -> StudentT:
        index, places = self.belief.index, list(members.T)
        ids = self.stints.player_ids.astype(str).to_numpy(object)
        for name in list(index.labels)[1:]:
            if isinstance(self.result.model[name], Pairs):
                for pair in itertools.combinations(ids[members].T, 2):
                    labels = np.minimum(*pair) + PAIR_JOIN + np.maximum(*pair)
                    places.append(index.find(name, pd.Index(labels, dtype="str")))
            elif members.shape[1] == self.stints.lineups.shape[2]:
                places.append(index.find(name, pd.Index([team])).repeat(len(members)))
        found = np.array(places)
        return self.belief.sums(as_sparse(found.clip(0), 1.0 * (found >= 0), len(index)))
