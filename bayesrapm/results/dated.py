"""The table of ratings on one morning."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.fading import day_numbers
from bayesrapm.data.selection import Day, days_after
from bayesrapm.errors import InputError
from bayesrapm.model.roster import roster
from bayesrapm.results.history import daily_ratings, dated_games, seen_by
from bayesrapm.results.marginals import StudentT
from bayesrapm.results.margins import years_of
from bayesrapm.results.projection import nearest_season, project_ratings, records_for
from bayesrapm.results.read import Result


def on_date(result: Result, date: Day) -> tuple[pd.DataFrame, dict[str, StudentT]]:
    """Who had played by that morning, with their team and the season's possessions; and ratings.

    After the last game that is everyone. On an earlier day, those of that season and the one
    before.
    """
    games = dated_games(result)
    after = days_after(games, date)
    day, earlier = int(day_numbers(games["date"])[0] - after[0]), after < 0
    if not earlier.any():
        raise InputError(
            f"No game of this fit is before {date}. The first is on "
            f"{games['date'].iloc[0]:%Y-%m-%d}."
        )
    year = int(
        years_of(
            result, pd.DataFrame({"date": np.array([day], "datetime64[D]").astype("datetime64[s]")})
        )[0]
    )
    if (
        not earlier.all()
    ):  # a day in the summer before a fitted season is that season's first morning
        year = (
            max(year, int(games["year"].iloc[earlier.argmin()]))
            if len(result.years) > 1
            else result.years[0]
        )
    number = nearest_season(result, year)
    rosters = [result.rosters[past] for past in result.years[: number + 1]]
    if earlier.all():
        ids = seen_by(result, number)
        moments = project_ratings(result, ids, replace(records_for(result, year), day=day))
        sides = {side: StudentT(*each, result.latest.df) for side, each in moments.items()}
    else:
        begun = earlier & games.index.isin(dated_games(result, number).index)
        rosters[-1] = roster(result.stints.take_games(begun)) if begun.any() else rosters[-1][:0]
        ids = pd.concat(rosters[-2:]).index.unique()
        if not result.model.joint:  # each season has only its own players
            ids = ids.intersection(result.rosters[year].index)
        (sides,) = daily_ratings(result, number, ids, np.array([day]))
    latest = pd.concat(rosters).groupby(level=0)["team"].last()
    played = rosters[-1]["possessions"] * (year == result.years[number])
    return pd.DataFrame(
        {"team": latest.reindex(ids), "possessions": played.reindex(ids, fill_value=0.0)}
    ), sides
