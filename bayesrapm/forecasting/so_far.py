"""A regular season's games, each counted once: those that have been played, and those left."""

import numpy as np
import pandas as pd

from bayesrapm.data.calendar import in_regular_season
from bayesrapm.data.games import TEAMS, start_year, teams_by_side
from bayesrapm.data.league import League
from bayesrapm.data.matching import match_games, twice_in_a_day
from bayesrapm.data.scores import SCORES
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.forecasting.members import games_by_team, plays_regularly

# A finished season's schedule that runs further past the fit than this is one to forecast.
_LONGEST_DELAY = pd.Timedelta(days=7)
# A college season of 6,000 games has one or two.
_DOUBLE_HEADERS = 1 / 2000


def season_so_far(schedule: pd.DataFrame, played: Stints) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The games that are done, with their `margin` or NaN; and the games that are left.

    Those are `overdue` if their day has passed with no result.
    """
    regular, last_day = in_regular_season(schedule), played.games["date"].max()
    year = _only_season(schedule[regular], played.games)
    schedule = schedule.assign(regular=regular, postponed=schedule.get("postponed", False))
    schedule, once_a_day = schedule[schedule["year"] == year], twice_in_a_day(played.games).empty
    if once_a_day:  # then one meeting under two ids is one game
        schedule = schedule.drop_duplicates(["date", *TEAMS])
    results = League(League(played).with_scores(_scores_to_count(schedule, last_day))).results
    results = results.assign(year=results.get("year", 0))
    place = match_games(schedule, results)
    counts = in_regular_season(results) & (results["year"] == year).to_numpy()
    counts[place[(place >= 0) & ~schedule["regular"]]] = False
    done, left = results[counts], schedule[(place < 0) & schedule["regular"]]
    left = left.assign(overdue=left["date"] < results["date"].max())
    left = left[~_replayed(done, left)]
    season = pd.concat([done, left])

    if once_a_day:
        shifted = schedule["date"][place >= 0] - results["date"].to_numpy()[place[place >= 0]]
        in_another_zone = (shifted.dt.days.abs() == 1).any()
        _check_days(pd.concat([done, left[~left["overdue"] & ~left["postponed"]]]), in_another_zone)
        if in_another_zone:
            _warn_of_lost_rematches(season)
    _check_lengths(season, results[results["year"] < year])
    _warn_of_unknown_winners(done, left)
    return done, left.drop(columns=["regular", "postponed", *SCORES], errors="ignore")


def _only_season(schedule: pd.DataFrame, played: pd.DataFrame) -> int:
    years = schedule["year"].unique()
    if len(years) != 1:
        labels = schedule["season"].unique() if "season" in schedule else years.astype(str)
        starts = ", ".join(str(start_year(label) or label) for label in labels)
        found = f"those starting in {starts}" if len(years) else "no regular-season game"
        raise InputError(f"standings needs the schedule of one regular season; got {found}.")
    if years[0] < (played["year"].iloc[-1] if "year" in played else 0):
        raise InputError(
            "The fit runs past the season of this schedule. Fit only the earlier games, or give "
            "the schedule of its latest season or a later one."
        )
    return int(years[0])


def _scores_to_count(schedule: pd.DataFrame, last_day: pd.Timestamp) -> pd.DataFrame:
    later = schedule["date"] > last_day
    scored = (schedule.reindex(columns=SCORES).sum(axis=1) > 0) | schedule["postponed"]
    ends = schedule["date"][schedule["regular"]].max()
    if not scored[later & schedule["regular"]].all() or ends <= last_day + _LONGEST_DELAY:
        return schedule
    warn(
        f"The schedule has the scores of a finished season, and the fit ends on "
        f"{last_day:%Y-%m-%d}. The {later.sum():,} later games are forecast, and their scores are "
        "not used. Update the fit to count them.",
        DataWarning,
    )
    return schedule.assign(**schedule[SCORES].mask(later, axis=0))


def _replayed(done: pd.DataFrame, left: pd.DataFrame) -> np.ndarray:
    """The rows that a postponed game has left behind, beside the row of its new date.

    Where all teams have as many games, such a row gives two teams too many. Elsewhere it is one
    that is marked as postponed.
    """
    counts = games_by_team(pd.concat([done, left]))
    counts = counts[plays_regularly(counts)]
    spare = counts - counts.mode().min()
    even = (spare == 0).mean() >= 0.5 and (spare >= 0).all()
    suspects = left.reset_index(drop=True)
    suspects = suspects[suspects["postponed"] | (suspects["overdue"] & even)]
    replayed = np.zeros(len(left), bool)
    for row, teams in suspects.sort_values("postponed", ascending=False)[list(TEAMS)].iterrows():
        if not even or (spare.reindex(teams) > 0).all():
            replayed[row] = True
            spare[spare.index.isin(teams)] -= 1
    return replayed


def _check_days(games: pd.DataFrame, in_another_zone: bool) -> None:
    """Dates of another time zone can put a back-to-back on one day, but not a rematch."""
    twice = twice_in_a_day(games)
    pairs = np.sort(teams_by_side(games).reshape(-1, 2).astype(str))
    rematch = games[["date"]].assign(first=pairs[:, 0], second=pairs[:, 1]).duplicated().any()
    if rematch or (len(twice) > _DOUBLE_HEADERS * len(games) and not in_another_zone):
        day, team = twice.iloc[0]
        raise InputError(
            f"{team} would play twice on {day:%Y-%m-%d}. List each game once in the schedule, with "
            "its local date or its time of tip-off."
        )


def _warn_of_lost_rematches(games: pd.DataFrame) -> None:
    """In another time zone two meetings can share a date, and then they look like one."""
    counts = games_by_team(games)
    short = counts.index[counts < counts.max()]
    if 0 < len(short) < len(counts) / 2:
        warn(
            f"{', '.join(short)} would play fewer games than the other teams' {counts.max()}. The "
            "schedule's dates are not local, so two meetings may share one. Give local dates, or "
            "times of tip-off.",
            DataWarning,
        )


def _check_lengths(games: pd.DataFrame, earlier: pd.DataFrame) -> None:
    earlier = earlier[in_regular_season(earlier) & (earlier["year"] == earlier["year"].max())]
    now = games_by_team(games)
    if len(earlier) and now.max() >= 1.5 * (before := games_by_team(earlier).max()):
        warn(
            f"{now.idxmax()} would play {now.max()} games, and no team had over {before} in the "
            "season before. Check that the schedule has each game once.",
            DataWarning,
        )


def _warn_of_unknown_winners(done: pd.DataFrame, left: pd.DataFrame) -> None:
    unknown = done.index[done["margin"].isna()].append(left.index[left["overdue"]])
    if unknown.empty:
        return
    close = np.sum(done["home_score"].isna() & (done["margin"].abs() == 1))
    doubt = f" Games won by one point in the stints, which may miss a free throw: {close:,}."
    warn(
        f"Games with no known winner: {len(unknown):,}, such as {unknown[0]}. Their stints "
        f"are tied, incomplete or missing, so they are simulated.{doubt if close else ''} To "
        "settle them, give the schedule home_score and away_score.",
        DataWarning,
    )
