"""Each team as it stands after the last game: who will play, its strength and its best lineups."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.league import League
from bayesrapm.errors import InputError
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import RatingBelief
from bayesrapm.forecasting.lineups import (
    is_team_effect,
    lineup_ratings,
    members_of,
    played_together,
    season_belief,
)
from bayesrapm.forecasting.minutes import Outlook, latest_roster
from bayesrapm.forecasting.resolve import Resolver
from bayesrapm.model.index import selecting
from bayesrapm.plots.page.players import person
from bayesrapm.results.result import Result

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
        played = latest_roster(stints)
        club = played["last_team"]
        club = club[(club != "") & (club.map(club.value_counts()) >= size)]
        if club.empty:
            return cls()
        expected = _expected_shares(result, club)
        load = (played["possessions"] if expected is None else expected).reindex(club.index)
        share = size * load / load.groupby(club).transform("sum")
        members = pd.DataFrame({"club": club, "playing_time": share})
        with one_thread_pool():
            belief = season_belief(result, result.number(None))
            strengths = _strengths(result, belief, members, ci_prob)
            is_points = result.model.observation.measure.target.is_points
            best = _best_lineups(result, belief, club, ci_prob) if is_points else pd.DataFrame()
        return cls(members, strengths, best, expected is not None)


def _expected_shares(result: Result, club: pd.Series) -> pd.Series | None:
    """By player, in a game for every team. Who the opponent is changes nothing."""
    teams, games = club.unique(), result.stints.games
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


def _strengths(
    result: Result, belief: RatingBelief, members: pd.DataFrame, ci_prob: float
) -> pd.DataFrame:
    """Ratings summed by playing time, with any effect of the team's own. Best first."""
    members, index = members.dropna(), belief.index
    rows, teams = members["club"].factorize()
    places = rows, index.find("rating", members.index)
    weights = sparse.csr_array((members["playing_time"], places), (len(teams), len(index)))
    for term in filter(is_team_effect, result.model.terms):
        weights += selecting(index.find(term.name, teams), len(index))
    table = pd.DataFrame({"club": teams} | belief.sums(weights).interval(ci_prob))
    table = table.drop(columns="sd").sort_values("mean", ascending=False, kind="stable")
    return table.assign(place=np.arange(len(table)) + 1)


def _best_lineups(
    result: Result, belief: RatingBelief, club: pd.Series, ci_prob: float
) -> pd.DataFrame:
    """Of those that have played, and whose players are all still with the team."""
    stints = result.season_stints(result.number(None))
    teams = pd.Index(club.unique()).sort_values()
    seen = played_together(stints, teams, stints.lineups.shape[2])
    seen = seen[seen["possessions"] >= LINEUP_POSSESSIONS]
    clubs = club.reindex(stints.player_ids).to_numpy(object)[members_of(seen.index)]
    seen = seen[(clubs == seen.index.get_level_values(0).to_numpy(object)[:, None]).all(1)]
    if seen.empty:
        return pd.DataFrame()
    people = np.array(person(result, stints.player_ids))[members_of(seen.index)]
    try:
        rated = lineup_ratings(result, stints, belief, seen.index)
    except InputError:  # the result was opened without the code of its terms
        return pd.DataFrame()
    table = pd.DataFrame(
        {"club": seen.index.get_level_values(0)}
        | rated.interval(ci_prob)
        | {"net_rating": seen["net_rating"].to_numpy(), "people": people.tolist()}
        | {"possessions": seen["possessions"].round().to_numpy(int)}
    )
    best = table.drop(columns="sd").sort_values(["club", "mean"], ascending=[True, False])
    return best.groupby("club").head(BEST_LINEUPS)
