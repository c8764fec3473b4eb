"""Each team as it stands after the last game: who will play, its strength and its best lineups."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.errors import InputError
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import Belief
from bayesrapm.forecasting.games import expected_minutes
from bayesrapm.forecasting.lineups import Lineups
from bayesrapm.model.index import selecting
from bayesrapm.model.roster import roster
from bayesrapm.model.terms.library import Effect
from bayesrapm.plots.page.players import person
from bayesrapm.results.read import Result

BEST_LINEUPS = 10
LINEUP_POSSESSIONS = 25


@dataclass(frozen=True)
class Teams:
    """`members` has each player's `club`, the team played for last, and `playing_time` there.

    That is the share of its next game that is expected, or if it cannot be `forecast`, a share in
    proportion to the season's possessions.
    """

    members: pd.DataFrame = field(default_factory=pd.DataFrame)
    strengths: pd.DataFrame = field(default_factory=pd.DataFrame)
    lineups: pd.DataFrame = field(default_factory=pd.DataFrame)
    forecast: bool = False

    @classmethod
    def of(cls, result: Result, ci_prob: float) -> Self:
        stints, size = result.stints, result.stints.lineups.shape[2]
        # Even in a fit that pools its seasons, teams are those of the last.
        played = roster(stints.select(season=stints.seasons[-1]) if stints.seasons else stints)
        club = played["last_team"]
        club = club[(club != "") & (club.map(club.value_counts()) >= size)]
        if club.empty:
            return cls()
        minutes = _minutes(result, club)
        load = (played["possessions"] if minutes is None else minutes).reindex(club.index)
        share = size * load / load.groupby(club).transform("sum")
        members = pd.DataFrame({"club": club, "playing_time": share})
        with one_thread_pool():
            if result.model.observation.measure.target.is_points:
                rated = Lineups.of(result, result.number(None))
                belief, best = rated.belief, _best_lineups(rated, club, ci_prob)
            else:
                level, best = result.rosters[result.years[-1]]["possessions"], pd.DataFrame()
                belief = Belief.of(result, result.years[-1], level, _team_effects(result))
        return cls(members, _strengths(result, belief, members, ci_prob), best, minutes is not None)


def _minutes(result: Result, club: pd.Series) -> pd.Series | None:
    """By player, in a game for every team. Who the opponent is changes nothing."""
    teams, games = club.unique(), result.stints.games
    if "date" not in games:
        return None
    tomorrow = games["date"].max() + pd.Timedelta(days=1)
    schedule = pd.DataFrame({"home_team": teams, "away_team": np.roll(teams, 1), "date": tomorrow})
    gone = result.stints.player_ids.difference(club.index)
    try:
        table = expected_minutes(result.idata, schedule.reset_index(names="game_id"), out=gone)
    except InputError:
        return None
    return table["minutes"].groupby("player_id").first()


def _team_effects(result: Result) -> dict[str, pd.Index]:
    return {
        name: labels
        for name, labels in result.indexes[-1].labels.items()
        if isinstance(term := result.model[name], Effect) and term.column == "team"
    }


def _strengths(
    result: Result, belief: Belief, members: pd.DataFrame, ci_prob: float
) -> pd.DataFrame:
    """Ratings summed by playing time, with any effect of the team's own. Best first."""
    members, index = members.dropna(), belief.index
    rows, teams = members["club"].factorize()
    places = rows, index.find("rating", members.index)
    weights = sparse.csr_array((members["playing_time"], places), (len(teams), len(index)))
    for name in _team_effects(result):
        weights += selecting(index.find(name, teams), len(index))
    table = pd.DataFrame({"club": teams} | belief.sums(weights).interval(ci_prob))
    table = table.drop(columns="sd").sort_values("mean", ascending=False, kind="stable")
    return table.assign(place=np.arange(len(table)) + 1)


def _best_lineups(rated: Lineups, club: pd.Series, ci_prob: float) -> pd.DataFrame:
    """Of those that have played, and whose players are all still with the team."""
    tables = []
    for team, own in club.groupby(club):
        with suppress(InputError):  # none has played enough
            table = rated.table(str(team), None, LINEUP_POSSESSIONS, ci_prob)
            intact = table.index.to_frame().isin(own.index).all(axis=1)
            tables.append(table[intact].head(BEST_LINEUPS).assign(club=team))
    if not tables:
        return pd.DataFrame()
    best = pd.concat(tables)
    slots = [person(rated.result, best.index.get_level_values(n)) for n in best.index.names]
    return best[["club", "mean", "lower", "upper", "net_rating"]].assign(
        people=list(zip(*slots, strict=True)), possessions=best["possessions"].round().astype(int)
    )
