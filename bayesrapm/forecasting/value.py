"""What players are worth in wins, above those whom any team could sign."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.league import League
from bayesrapm.data.players import Players, names
from bayesrapm.data.stints import require_games
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.belief import RatingBelief
from bayesrapm.forecasting.known import require_points
from bayesrapm.forecasting.scoreboard import season_possessions, wins_per_point
from bayesrapm.forecasting.shares import SEASON
from bayesrapm.results.careers import by_horizon, over_time
from bayesrapm.results.marginals import StudentT
from bayesrapm.results.read import Result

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
