"""What players are worth in wins, above those whom any team could sign."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesrapm.analysis.careers import by_horizon, over_time, require_horizon
from bayesrapm.analysis.marginals import StudentT
from bayesrapm.data.calendar import season_labels
from bayesrapm.data.games import TEAMS
from bayesrapm.data.league import League, TeamNames
from bayesrapm.data.players import Player, Players, names
from bayesrapm.data.stints import require_games
from bayesrapm.errors import InputError, require_positive, require_type
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import RatingBelief
from bayesrapm.forecasting.known import known_rosters, require_points
from bayesrapm.forecasting.minutes import SEASON, current_teams
from bayesrapm.forecasting.pace import game_length
from bayesrapm.forecasting.scoreboard import season_possessions, usual_pace, wins_per_point
from bayesrapm.io.tables import Source
from bayesrapm.results.result import Result

# Replacement players are the least used, who between them play this share of the possessions.
REPLACEMENT_SHARE = 0.05


def value(
    idata: xr.DataTree,
    players: Players | None = None,
    *,
    ahead: int | Sequence[int] = 0,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """Estimate the wins that each player adds to an average team, compared with a replacement.

    A replacement has the average rating of the latest season's least used players, and plays the
    same possessions.

    Parameters
    ----------
    idata
        A result, fitted to stints that have games.
    players
        Ids or names; by default everyone who has played in the latest season, or is yet to.
    ahead
        0 values the possessions played in the latest season. For a model over time, 1 values the
        whole of next season at the player's usual playing time, and so on. Give a list for several.
    ci_prob
        The probability of lying between `lower` and `upper`, taking the possessions as given.

    Returns
    -------
    DataFrame
        By player_id, best first, and with a list also by `ahead`: name; possessions;
        above_replacement, in scoreboard points per 100; and mean, sd, lower, upper and p_positive
        of the wins.

    Examples
    --------
    >>> idata = br.RidgeRAPM().fit(br.simulate(teams=6, games=20, random_seed=1).stints)
    >>> best = br.value(idata).iloc[0]
    >>> print(best["above_replacement"] > 0, best["lower"] < best["mean"] < best["upper"])
    True True
    """
    result = Result(idata)
    require_points(result, "value")
    require_games(result.stints, "Value in wins")
    league, latest = League(result.stints), result.season_rosters[result.years[-1]]
    ids = (
        latest.index.append(result.yet_to_play.index)
        if players is None
        else league.players(players).unique()
    )
    ids, per_point = ids.rename("player_id"), wins_per_point(result)

    def season(ahead: int) -> pd.DataFrame:
        rating = above_replacement(result, ids, ahead).each(ids)
        possessions = latest["possessions"].reindex(ids, fill_value=0).to_numpy()
        if ahead:
            possessions = season_shares(result, ids) * season_possessions(result)
        worth = per_point * possessions / 100
        variance = (worth**2 * rating.variance).clip(1e-300)
        wins = StudentT(worth * rating.mean, variance, rating.df).summary(ci_prob)
        known = {"possessions": possessions, "above_replacement": rating.mean}
        return pd.DataFrame({"name": names(result.players, ids)} | known | wins, ids)

    with one_thread_pool():
        return by_horizon(season, ahead, least=0)


def above_replacement(result: Result, ids: pd.Index, ahead: int) -> RatingBelief:
    """These players' ratings `ahead` seasons on, less the latest season's replacement level.

    The belief begins with these players, in order, and may have others after them.
    """
    year, years = result.years[-1], list(result.season_rosters)
    # Until every team has shown its bench, the least used are those of the season before.
    latest = result.season_rosters[years[-2 if len(result.yet_to_play) else -1]]
    played = latest["possessions"].sort_values(kind="stable")
    fringe = played[played.cumsum() - played < REPLACEMENT_SHARE * played.sum()]
    if not ahead:
        return RatingBelief.of(result, year, ids.append(fringe.index.difference(ids))).above(fringe)
    over_time(result.idata, "Looking ahead")
    # Today's fringe will age and move on, but the level stays.
    level = RatingBelief.of(result, year, fringe.index).above(fringe).level
    later = RatingBelief.of(result, year + ahead, ids)
    return replace(later, level=replace(level, shared=np.zeros(len(ids))))


def season_shares(result: Result, ids: pd.Index) -> np.ndarray:
    """The part of a whole season that each player usually plays, given the games that he misses.

    It is an average over the seasons played, each of which counts half as much as the next.
    """
    rosters = result.season_rosters
    shares = pd.DataFrame({year: r["share"].reindex(ids) for year, r in rosters.items()})
    weights = [r["possessions"].sum() * 0.5 ** (result.years[-1] - y) for y, r in rosters.items()]
    usual = shares.fillna(0) @ weights / (shares.notna() @ weights)
    return usual.fillna(SEASON.unseen_share).clip(upper=1).to_numpy()


# MERGED: What a trade or a signing does to each team's wins.
def trade(
    idata: xr.DataTree,
    moves: Mapping[Player, str | None],
    rosters: Source | None = None,
    *,
    minutes: Mapping[Player, float] | None = None,
    teams: TeamNames = None,
    ahead: int = 0,
    game_minutes: float | None = None,
    ci_prob: float = 0.9,
) -> pd.DataFrame:
    """Estimate how each team's wins over a whole season change if some players change teams.

    Before and after, a team plays its best players first, each for their usual minutes, until the
    game is full. Minutes that are left, or that would go to someone below replacement level, go to
    a replacement player.

    Parameters
    ----------
    idata
        A result, fitted to stints that have games and teams.
    moves
        A dict from each player who moves, by id or by name, to the new team. None lets a player go.
    rosters
        The teams before the moves, as for `forecast`. By default players are with the team that
        they last played for in the latest season, or in its first days in the season before.
    minutes
        A dict of minutes a game, in place of those players' usual ones. They play these minutes
        whatever their rating.
    teams
        A dict from the tables' names for teams to the fit's, for any that are not recognised.
    ahead
        0 uses today's ratings. For a model over time, 1 uses next season's, and so on.
    game_minutes
        The length of a game: by default 48 or 40, as for `forecast`.
    ci_prob
        The probability of lying between `lower` and `upper`.

    Returns
    -------
    DataFrame
        By team: net_rating, which is the change in scoreboard points per 100 possessions; and mean,
        sd, lower, upper and p_positive of the change in wins.

    Examples
    --------
    >>> idata = br.RidgeRAPM().fit(br.simulate(teams=6, games=20, random_seed=1).stints)
    >>> others = br.ratings(idata).query("not team.str.contains('Team 01')")
    >>> wins = br.trade(idata, {others["name"].iloc[0]: "Team 01"})["mean"]
    >>> print(len(wins), wins.idxmax())
    2 Team 01
    """
    result = Result(idata)
    require_points(result, "trade")
    require_games(result.stints, "Value in wins")
    require_horizon(ahead, least=0)
    game_minutes = game_length(result.stints, game_minutes)
    possessions = season_possessions(result)
    players = _players(League(result.stints, teams), moves, rosters, minutes or {}, ahead)
    given = (players["minutes"] / game_minutes).clip(upper=1)
    with one_thread_pool():
        belief = above_replacement(result, players.index, ahead)
    players = players.assign(
        rating=belief.mean[: len(players)],
        share=given.fillna(pd.Series(season_shares(result, players.index), players.index)),
    )
    before, after = (
        best_first(players, when, result.stints.lineups.shape[2]) for when in ("before", "after")
    )
    moved = players[players["before"] != players["after"]]
    changed = before.index.intersection(moved[["before", "after"]].to_numpy().ravel())
    shifts = sparse.csr_array((after.loc[changed] - before.loc[changed]).to_numpy())
    change = belief.sums(shifts @ sparse.eye_array(len(players), len(belief.index), format="csr"))

    strength = before @ players["rating"]
    halfway = (strength - strength.mean())[changed].to_numpy() + change.mean / 2
    worth = possessions / 100 * wins_per_point(result, halfway * usual_pace(result) / 100)
    wins = StudentT(worth * change.mean, worth**2 * change.variance, change.df).summary(ci_prob)
    table = pd.DataFrame({"net_rating": change.mean} | wins, changed.rename("team"))
    return table.sort_values("mean", ascending=False, kind="stable")


def best_first(players: pd.DataFrame, when: str, size: int) -> pd.DataFrame:
    """Shares by (team, player), with teams as they are `when`. Replacements play the rest."""
    order = players.assign(free=players["minutes"].isna(), cost=-players["rating"])
    order = order.sort_values(["free", "cost"])
    wanted = order["share"].where((order["rating"] > 0) | ~order["free"], 0)
    share = (size - (wanted.groupby(order[when]).cumsum() - wanted)).clip(0, wanted)
    teams = pd.Index(players[["before", "after"]].stack().unique()).difference([""])
    members = np.arange(len(teams))[:, None] == teams.get_indexer(players[when])
    return pd.DataFrame(members * share[players.index].to_numpy(), teams, players.index)


def _players(
    league: League,
    moves: Mapping[Player, str | None],
    source: Source | None,
    minutes: Mapping[Player, float],
    ahead: int,
) -> pd.DataFrame:
    """By player_id: any minutes given, and the team before and after, which is "" for none."""
    require_type("moves", moves, Mapping, "a dict of each player's new team")
    require_type("minutes", minutes, Mapping, "a dict of each player's minutes")
    played = league.played
    season = played.games[-1:].filter(TEAMS).set_axis(["trade"])
    if played.seasons:
        season["season"] = season_labels(
            season, np.array([league.latest_year + ahead]), played.games
        )
    rosters = known_rosters(source, season, played, league.aliases)
    # A season's row outranks one that always applies.
    rosters = (
        rosters.sort_values("scope")
        .drop_duplicates("player_id", keep="last")
        .set_index("player_id")
    )
    last = current_teams(played)
    before = rosters["team"].combine_first(
        last[~last.isin(rosters["team"][rosters["minutes"] != 0])]
    )
    teams = [league.team(team) if team else "" for team in moves.values()]
    after = pd.Series(teams, league.players(list(moves)), "str")
    if after.index.has_duplicates:
        raise InputError(f"moves has player {after.index[after.index.duplicated()][0]} twice.")
    for player, given in minutes.items():
        require_positive(f"The minutes of {player}", given, or_zero=True)
    given = pd.Series(minutes.values(), league.players(list(minutes)), float)
    if given.index.has_duplicates:
        raise InputError(f"minutes has player {given.index[given.index.duplicated()][0]} twice.")
    players = pd.DataFrame({"before": before, "after": after.combine_first(before)}).fillna("")
    if players["before"].equals(players["after"]):
        raise InputError(
            "These moves change no team. Give each player's new team, not his present one."
        )
    return players.assign(minutes=given.combine_first(rosters["minutes"]))
