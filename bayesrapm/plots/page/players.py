"""The report's tables of players. In each, `person` is a row of `people`."""

import pandas as pd

from bayesrapm.analysis.careers import projection
from bayesrapm.analysis.ratings import season_table
from bayesrapm.data.players import distinct_names
from bayesrapm.model.index import locate
from bayesrapm.results.result import Result

RATING = ["mean", "lower", "upper", "p_positive", "offense", "defense"]
# Whoever has played in none of this many of the latest seasons is taken to have retired.
RECENT_SEASONS = 3


def people(result: Result) -> pd.DataFrame:
    """Everyone who played in any season."""
    ids = result.stints.player_ids
    return pd.DataFrame({"id": ids, "name": distinct_names(result.players, ids)})


def latest_season(result: Result, ranked: pd.DataFrame | None, ci_prob: float) -> pd.DataFrame:
    """The latest season's players, in the order of its roster."""
    table = _season(result, len(result.years) - 1, ci_prob)
    table["place"] = table["mean"].rank(method="first", ascending=False).astype(int)
    return table if ranked is None else table.join(ranked.filter(like="rank_"))


def past_seasons(result: Result, ci_prob: float) -> pd.DataFrame:
    """A row for each player in each season before the latest."""
    seasons = [_season(result, number, ci_prob) for number in range(len(result.years) - 1)]
    return pd.concat(seasons or [pd.DataFrame()])


def projected(result: Result, ci_prob: float) -> pd.DataFrame:
    """Next season's ratings."""
    if not result.model.over_time:
        return pd.DataFrame()
    recent = pd.concat(result.rosters[year] for year in result.years[-RECENT_SEASONS:])
    table = projection(result.idata, recent.index.unique(), ci_prob=ci_prob).filter(RATING)
    return table.assign(person=person(result, table.index), year=result.years[-1] + 1)


def person(result: Result, ids: pd.Index) -> list[int]:
    return locate(result.stints.player_ids, ids).tolist()


def _season(result: Result, number: int, ci_prob: float) -> pd.DataFrame:
    table = season_table(result, number, ci_prob)
    return table.filter([*RATING, "filtered_mean", "team"]).assign(
        person=person(result, table.index),
        year=result.years[number],
        possessions=table["possessions"].round().astype(int),
    )
