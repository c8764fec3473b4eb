"""What players are worth in wins above replacement, and what a trade does to teams' wins."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesrapm.analysis.careers import by_horizon, require_horizon, require_over_time
from bayesrapm.analysis.marginals import StudentT
from bayesrapm.analysis.predict import result_game_noise
from bayesrapm.data.games import TEAMS, game_years, in_regular_season, label_seasons, teams_by_side
from bayesrapm.data.league import League, TeamNames
from bayesrapm.data.names import Player, Players, player_names
from bayesrapm.data.stints import require_games
from bayesrapm.errors import InputError, require_positive, require_type
from bayesrapm.exact.game_noise import RECENT_GAMES
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import RelativeRatings, scoreboard_ratings
from bayesrapm.forecasting.minutes import SEASON, latest_roster
from bayesrapm.forecasting.pace import game_length
from bayesrapm.forecasting.resolve import Resolver, require_points
from bayesrapm.io.tables import Source
from bayesrapm.model.targets import POINTS
from bayesrapm.results.format_2 import read_result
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
    result = read_result(idata)
    require_points(result, "value")
    require_games(result.stints, "Value in wins")
    latest = result.season_roster(result.years[-1])
    if players is None:
        ids = latest.index.append(result.yet_to_play.index).rename("player_id")
    else:
        ids = League(result.stints).players(players).unique().rename("player_id")
    per_point = wins_per_point(result)

    def season(ahead: int) -> pd.DataFrame:
        rating = above_replacement(result, ids, ahead).each(ids)
        possessions = latest["possessions"].reindex(ids, fill_value=0).to_numpy()
        if ahead:
            possessions = season_shares(result, ids) * season_possessions(result)
        worth = per_point * possessions / 100
        variance = (worth**2 * rating.variance).clip(1e-300)
        wins = StudentT(worth * rating.mean, variance, rating.df).summary(ci_prob)
        columns = {"possessions": possessions, "above_replacement": rating.mean}
        return pd.DataFrame({"name": player_names(result.players, ids)} | columns | wins, ids)

    with one_thread_pool():
        return by_horizon(season, ahead, least=0)


def above_replacement(result: Result, ids: pd.Index, ahead: int) -> RelativeRatings:
    """These players' ratings `ahead` seasons on, less the latest season's replacement level.

    The belief begins with these players, in order, and may have others after them.
    """
    # Until every team has shown its bench, the least used are those of the season before.
    latest = result.season_roster(_years(result)[-2 if len(result.yet_to_play) else -1])
    played = latest["possessions"].sort_values(kind="stable")
    fringe = played[played.cumsum() - played < REPLACEMENT_SHARE * played.sum()]
    year, today = result.years[-1], ids[:0] if ahead else ids
    belief = scoreboard_ratings(result, year, today.append(fringe.index.difference(today)))
    relative = RelativeRatings.above(belief, fringe)
    if not ahead:
        return relative
    # Today's fringe will age and move on, but the level stays.
    later = scoreboard_ratings(require_over_time(result, "Looking ahead"), year + ahead, ids)
    return replace(relative, belief=later, shared=np.zeros(len(ids)))


def _years(result: Result) -> list[int]:
    """Those of every season, also in a fit that pools them."""
    return np.unique(game_years(result.stints.games)).tolist()


def season_shares(result: Result, ids: pd.Index) -> np.ndarray:
    """The part of a whole season that each player usually plays, allowing for missed games.

    It is an average over the seasons played, each of which counts half as much as the next.
    """
    rosters = {year: result.season_roster(year) for year in _years(result)}
    shares = pd.DataFrame({year: r["share"].reindex(ids) for year, r in rosters.items()})
    weights = [r["possessions"].sum() * 0.5 ** (result.years[-1] - y) for y, r in rosters.items()]
    usual = shares.fillna(0) @ weights / (shares.notna() @ weights)
    return usual.fillna(SEASON.unseen_share).clip(upper=1).to_numpy()


def wins_per_point(result: Result, edge: np.ndarray | float = 0) -> np.ndarray:
    """What a point of margin adds to the chance of a win, for a team with this edge on the league.

    Its margins vary with the noise and with its opponents' strength. The league's margins have two
    teams' strengths in them, so the variance is halfway between the noise's and theirs.
    """
    margins = POINTS.outcomes(result.stints)[-RECENT_GAMES:]
    variance = (result_game_noise(result)[0] * usual_pace(result) + np.mean(margins**2)) / 2
    return np.exp(-np.square(edge) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


def usual_pace(result: Result) -> float:
    return float(result.stints.game_weight[-RECENT_GAMES:].mean())


def season_possessions(result: Result) -> float:
    """The possessions that a team plays in a whole regular season.

    The latest season may be unfinished, so the longer of the last two counts.
    """
    games = result.stints.games
    year = game_years(games).repeat(2)
    sides = pd.DataFrame({"team": teams_by_side(games), "year": year})
    if (regular := in_regular_season(games)).any():
        sides = sides[regular.repeat(2)]
    played = sides.groupby(["year", "team"]).size()
    # Weighted by games, so that a visitor from another league hardly counts.
    usual = (played**2).groupby("year").sum() / played.groupby("year").sum()
    return float(usual.iloc[-2:].max()) * usual_pace(result)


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
    result = read_result(idata)
    require_points(result, "trade")
    require_games(result.stints, "Value in wins")
    require_horizon(ahead, least=0)
    game_minutes = game_length(result.stints, game_minutes)
    possessions = season_possessions(result)
    resolver = Resolver(League(result.stints, teams), rosters)
    players = _resolve_moves(resolver, moves, minutes or {}, ahead)
    given = (players["minutes"] / game_minutes).clip(upper=1)
    with one_thread_pool():
        relative = above_replacement(result, players.index, ahead)
    players = players.assign(
        rating=relative.each(players.index).mean,
        share=given.fillna(pd.Series(season_shares(result, players.index), players.index)),
    )
    size = result.stints.lineups.shape[2]
    before, after = (_play_best_first(players, when, size) for when in ("before", "after"))
    moved = players[players["before"] != players["after"]]
    changed = before.index.intersection(moved[["before", "after"]].to_numpy().ravel())
    shifts = sparse.csr_array((after.loc[changed] - before.loc[changed]).to_numpy())
    change = relative.sums(shifts @ relative.belief.index.select(np.arange(len(players))))

    # A point is worth most to an average team, so it is valued halfway through the change.
    strength = before @ players["rating"]
    halfway = (strength - strength.mean())[changed].to_numpy() + change.mean / 2
    worth = possessions / 100 * wins_per_point(result, halfway * usual_pace(result) / 100)
    wins = StudentT(worth * change.mean, worth**2 * change.variance, change.df).summary(ci_prob)
    table = pd.DataFrame({"net_rating": change.mean} | wins, changed.rename("team"))
    return table.sort_values("mean", ascending=False, kind="stable")


def _play_best_first(players: pd.DataFrame, when: str, size: int) -> pd.DataFrame:
    """Shares by (team, player), for the teams in column `when`. Replacements play the rest."""
    order = players.assign(free=players["minutes"].isna(), cost=-players["rating"])
    order = order.sort_values(["free", "cost"])
    wanted = order["share"].where((order["rating"] > 0) | ~order["free"], 0)
    share = (size - (wanted.groupby(order[when]).cumsum() - wanted)).clip(0, wanted)
    teams = pd.Index(players[["before", "after"]].stack().unique()).difference([""])
    members = np.arange(len(teams))[:, None] == teams.get_indexer(players[when])
    return pd.DataFrame(members * share[players.index].to_numpy(), teams, players.index)


def _resolve_moves(
    resolver: Resolver,
    moves: Mapping[Player, str | None],
    minutes: Mapping[Player, float],
    ahead: int,
) -> pd.DataFrame:
    """By player_id: any minutes given, and the team before and after, which is "" for none."""
    require_type("moves", moves, Mapping, "a dict of each player's new team")
    require_type("minutes", minutes, Mapping, "a dict of each player's minutes")
    league = resolver.league
    rosters = _resolve_rosters(resolver, league.latest_year + ahead)
    last = pd.concat([latest_roster(league.played)["last_team"], league.yet_to_play])
    listed_teams = rosters["team"][rosters["minutes"] != 0]
    before = rosters["team"].combine_first(last[~last.isin(listed_teams)])
    teams = [league.team(team) if team else "" for team in moves.values()]
    after = pd.Series(teams, _distinct_ids("moves", moves, league), "str")
    for player, given in minutes.items():
        require_positive(f"The minutes of {player}", given, or_zero=True)
    given = pd.Series(minutes.values(), _distinct_ids("minutes", minutes, league), float)
    players = pd.DataFrame({"before": before, "after": after.combine_first(before)}).fillna("")
    if players["before"].equals(players["after"]):
        raise InputError(
            "These moves change no team. Give each player's new team, not his present one."
        )
    return players.assign(minutes=given.combine_first(rosters["minutes"]))


def _resolve_rosters(resolver: Resolver, year: int) -> pd.DataFrame:
    """The user's rosters for a whole season, by player_id."""
    played = resolver.league.played
    # Rosters are resolved for games, so an undated one stands for the season.
    game = played.games[-1:].filter(TEAMS).set_axis(["trade"])
    if played.seasons:
        game["season"] = label_seasons(game, np.array([year]), played.games)
    # A season's row outranks one that always applies.
    rosters = resolver.rosters(game).sort_values("scope")
    return rosters.drop_duplicates("player_id", keep="last").set_index("player_id")


def _distinct_ids(argument: str, players: Iterable[Player], league: League) -> pd.Index:
    ids = league.players(list(players))
    if ids.has_duplicates:
        raise InputError(f"{argument} has player {ids[ids.duplicated()][0]} twice.")
    return ids
