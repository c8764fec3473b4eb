"""A season's wins and places, from many simulations of the games that are left."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import summarise_draws
from bayesrapm.data.games import (
    SCORES,
    TEAMS,
    in_regular_season,
    list_teams,
    start_year,
    teams_by_side,
)
from bayesrapm.data.league import League, TeamNames
from bayesrapm.data.matching import match_games, twice_in_a_day
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.forecasting.minutes import Outlook
from bayesrapm.forecasting.pace import game_length
from bayesrapm.forecasting.resolve import (
    Absences,
    Resolver,
    games_by_team,
    require_points,
    require_scheduled_columns,
)
from bayesrapm.forecasting.simulation import home_wins, turnover_sd, wins_by_team
from bayesrapm.io.rosters import read_groups
from bayesrapm.io.tables import Source, named_errors
from bayesrapm.limits import require_values
from bayesrapm.results.format_2 import read_result

# A team with under this share of the usual number of games is visiting from another league.
_MEMBER = 0.5
# The members' wins and losses against visitors that are assumed before any is seen.
_USUAL_WINS, _USUAL_LOSSES = 4.5, 0.5
# A finished season's schedule that runs further past the fit than this is one to forecast.
_LONGEST_DELAY = pd.Timedelta(days=7)
# The share of games in which a team may play twice in a day. A college season has one or two.
_DOUBLE_HEADERS = 1 / 2000


def standings(
    idata: xr.DataTree,
    schedule: Source,
    rosters: Source | None = None,
    out: Absences = (),
    *,
    teams: TeamNames = None,
    groups: Mapping[str, str] | Source | None = None,
    draws: int = 4000,
    game_minutes: float | None = None,
    ci_prob: float = 0.9,
    random_seed: int | None = 0,
) -> pd.DataFrame:
    """Forecast each team's wins and place at the end of a regular season, before or during it.

    The games that are left are simulated many times. Each time, a team has one strength for all of
    its games. That strength varies with the uncertainty in its players' ratings, and by as much as
    injuries and trades changed teams in past seasons.

    Parameters
    ----------
    idata
        A result, fitted to stints that have dates and teams.
    schedule
        As for `forecast`: the whole season, or the games that are left. Games that have been played
        count as they ended: by the schedule's home_score and away_score, or else by the scores
        that came with the stints, or else by the stints' own points.
    rosters, out, teams, game_minutes
        As for `forecast`. Minutes are averages over the games that are left, missed ones included.
    groups
        Each team's conference or other group, as a dict, or a file or frame with team and group.
        Places are then given within each group.
    draws
        How many seasons to simulate.
    ci_prob
        The probability of lying between `lower` and `upper`.
    random_seed
        The same seed gives the same table.

    Returns
    -------
    DataFrame
        By member of the league, best first: any group; games in all; those won and lost so far,
        and those whose winner is unknown; mean, sd, lower and upper of the final wins; and
        p_place_1, p_place_2... Ties are broken at random.

    Examples
    --------
    >>> earlier, later = br.simulate(teams=6, games=20, random_seed=1).stints.split(0.5)
    >>> table = br.standings(br.RidgeRAPM().fit(earlier), later.games)
    >>> print(table["mean"].sum().round(), table["p_place_1"].sum().round())
    60.0 1.0
    """
    result = read_result(idata)
    rng = np.random.default_rng(random_seed)
    require_points(result, "standings")
    game_minutes = game_length(result.stints, game_minutes)
    if not isinstance(draws, int | np.integer) or draws < 2:
        raise InputError(f"draws must be a whole number of at least 2; got {draws!r}.")
    played = result.stints
    resolver = Resolver(League(played, teams), rosters)
    done, left = _split_season(resolver.games(schedule, visitors=True), resolver.league)
    require_values(len(done) + len(left), draws, "games. Ask for fewer draws", bytes_each=3)
    members = _league_members(pd.concat([done, left]), played.games)
    unseen = games_by_team(left).index.difference([*members, *list_teams(played.games)])
    unrated = left[list(TEAMS)].isin(unseen).any(axis=1)
    games = pd.concat([done, left[unrated], left[~unrated]])

    margin = done["margin"].to_numpy()
    won = np.repeat(margin[:, None] > 0, draws, axis=1)
    won[np.isnan(margin)] = rng.random((np.isnan(margin).sum(), draws)) < 0.5
    if unrated.any():
        against = _wins_against_visitors(left[unrated], unseen, done, members, draws, rng)
        won = np.vstack([won, against])
    if len(rated := left[~unrated].drop(columns="overdue")):
        require_scheduled_columns(result, rated)
        # An overdue game is forecast from all that is known now.
        mornings = rated["date"].clip(lower=played.games["date"].max() + pd.Timedelta(days=1))
        outlook = Outlook.of(result, resolver, rated, out, game_minutes)
        outlook = replace(outlook, mornings=mornings.to_numpy())
        with one_thread_pool():
            turnover = turnover_sd(result, len(done) / len(games), rosters is not None)
            won = np.vstack([won, home_wins(result, outlook, turnover, draws, rng)])
    wins = wins_by_team(games, won)
    group = _resolve_groups(groups, wins.index, members, resolver.league)
    wins = wins.loc[group.index]

    table = _records(done, left).reindex(wins.index)
    table = table.assign(**summarise_draws(wins.T.to_numpy(), ci_prob)).drop(columns="p_positive")
    places = _place_chances(wins.div(table["games"], axis=0), group, rng)
    table = table.join(places).sort_values("mean", ascending=False, kind="stable")
    if groups is None:
        return table
    return group.to_frame().join(table, how="right").sort_values("group", kind="stable")


def _plays_regularly(counts: pd.Series) -> pd.Series:
    """Whether each team has enough games to be a member. The median is weighted by games."""
    return counts >= _MEMBER * np.median(counts.repeat(counts))


def _league_members(games: pd.DataFrame, played: pd.DataFrame) -> pd.Index:
    """The teams of these games that belong to the league, going by this season or the last."""
    now = games_by_team(games)
    seasons = [now]
    if "year" in played and len(earlier := played[played["year"] < games["year"].max()]):
        seasons.append(games_by_team(earlier[earlier["year"] == earlier["year"].max()]))
    regulars = [each.index[_plays_regularly(each)] for each in seasons]
    return now.index.intersection(np.concatenate(regulars))


def _wins_against_visitors(
    games: pd.DataFrame,
    unseen: pd.Index,
    done: pd.DataFrame,
    members: pd.Index,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Home wins by (game, draw). Unseen teams do as well as visitors have done so far."""
    warn(
        "Teams that the fit has not seen are taken for visitors from another league: "
        f"{len(unseen):,}, such as {', '.join(unseen[:5])}. If one is a team of the league, "
        "map its name with teams={yours: ours} or --team.",
        DataWarning,
    )
    margins = _member_sign(done[list(TEAMS)].isin(members)) * done["margin"]
    chance = rng.beta(_USUAL_WINS + sum(margins > 0), _USUAL_LOSSES + sum(margins < 0), draws)
    sign = _member_sign(~games[list(TEAMS)].isin(unseen))
    return rng.random((len(games), draws)) < 0.5 + np.outer(sign, chance - 0.5)


def _member_sign(belongs: pd.DataFrame) -> np.ndarray:
    """By game: 1 if only the home team belongs, -1 if only the away team does, or else 0."""
    return belongs.to_numpy(int) @ [1, -1]


def _records(done: pd.DataFrame, left: pd.DataFrame) -> pd.DataFrame:
    """By team: its games in all, and those won, lost and of unknown winner so far."""
    teams = pd.Series(teams_by_side(done), dtype="str")
    signed = np.outer(done["margin"], [1, -1]).ravel()
    record = {
        "games": games_by_team(pd.concat([done, left])),
        "won": teams[signed > 0].value_counts(),
        "lost": teams[signed < 0].value_counts(),
        "unknown": games_by_team(pd.concat([done[done["margin"].isna()], left[left["overdue"]]])),
    }
    return pd.DataFrame(record).fillna(0).astype(int)


def _resolve_groups(
    groups: Mapping[str, str] | Source | None, teams: pd.Index, members: pd.Index, league: League
) -> pd.Series:
    """Each member's group, in the order of `teams`. Any team that is given one is a member."""
    if groups is None:
        return pd.Series("", teams[teams.isin(members)], name="group")
    given = read_groups(groups)
    with named_errors(groups, "groups"):
        given = given.groupby(league.teams(given.index, teams))
        if (twice := given.nunique() > 1).any():
            raise InputError(f"it puts {twice.idxmax()} in two groups, under two spellings.")
        if len(missing := members.difference(given.first().index)):
            raise InputError(f"it has no group for {', '.join(missing)}, and must cover all.")
    return given.first().reindex(teams).dropna()


def _place_chances(
    records: pd.DataFrame, group: pd.Series, rng: np.random.Generator
) -> pd.DataFrame:
    """The chance of each place within a group, from shares of games won by (team, draw)."""
    code = group.factorize(sort=True)[0]
    untied = records.to_numpy(float).T + 1e-9 * rng.random(records.shape[::-1])
    # Sorted by group and then by record, so every draw has the same place at each position.
    team = np.argsort(2 * code - untied)
    in_order = np.sort(code)
    place = np.arange(len(code)) - np.searchsorted(in_order, in_order)
    size = place.max() + 1
    counts = np.bincount((team * size + place).ravel(), minlength=len(code) * size)
    names = [f"p_place_{number + 1}" for number in range(size)]
    return pd.DataFrame(counts.reshape(-1, size) / len(team), records.index, names)


def _split_season(schedule: pd.DataFrame, league: League) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split a regular season into the games that are done and those left, counting each once.

    Those done have a `margin`, which is NaN if their winner is unknown. Those left are `overdue`
    if their day has passed with no result.
    """
    played = league.played.games
    regular = in_regular_season(schedule)
    year = _require_one_season(schedule[regular], league)
    schedule = schedule.assign(regular=regular, postponed=schedule.get("postponed", False))
    schedule = schedule[schedule["year"] == year]
    once_a_day = twice_in_a_day(played).empty
    if once_a_day:  # then one meeting under two ids is one game
        schedule = schedule.drop_duplicates(["date", *TEAMS])
    results = League(league.with_scores(_scores_to_count(schedule, played["date"].max()))).results
    results = results.assign(year=results.get("year", 0))
    place = match_games(schedule, results)
    counted = in_regular_season(results) & (results["year"] == year).to_numpy()
    counted[place[(place >= 0) & ~schedule["regular"]]] = False
    done, left = results[counted], schedule[(place < 0) & schedule["regular"]]
    left = left.assign(overdue=left["date"] < results["date"].max())
    left = left[~_was_rescheduled(done, left)]

    shifted = schedule["date"][place >= 0] - results["date"].to_numpy()[place[place >= 0]]
    in_another_zone = once_a_day and (shifted.dt.days.abs() == 1).any()
    if once_a_day:
        dated = pd.concat([done, left[~left["overdue"] & ~left["postponed"]]])
        _require_one_game_a_day(dated, in_another_zone)
    _warn_of_odd_lengths(pd.concat([done, left]), results[results["year"] < year], in_another_zone)
    _warn_of_unknown_winners(done, left)
    return done, left.drop(columns=["regular", "postponed", *SCORES], errors="ignore")


def _require_one_season(schedule: pd.DataFrame, league: League) -> int:
    """The year of the schedule's one season, which must be the fit's latest or a later one."""
    years = schedule["year"].unique()
    if len(years) != 1:
        labels = schedule["season"].unique() if "season" in schedule else years.astype(str)
        starts = ", ".join(str(start_year(label) or label) for label in labels)
        found = f"those starting in {starts}" if len(years) else "no regular-season game"
        raise InputError(f"standings needs the schedule of one regular season; got {found}.")
    if years[0] < league.latest_year:
        raise InputError(
            "The fit runs past the season of this schedule. Fit only the earlier games, or give "
            "the schedule of its latest season or a later one."
        )
    return int(years[0])


def _scores_to_count(schedule: pd.DataFrame, last_day: pd.Timestamp) -> pd.DataFrame:
    """The schedule, less the scores after `last_day` if it is that of a finished season."""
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


def _was_rescheduled(done: pd.DataFrame, left: pd.DataFrame) -> np.ndarray:
    """Whether each game left is the old row of a postponed game, which has another row too.

    Where all teams have as many games, such a row gives two teams too many. Elsewhere it is one
    that is marked as postponed.
    """
    counts = games_by_team(pd.concat([done, left]))
    counts = counts[_plays_regularly(counts)]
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


def _require_one_game_a_day(games: pd.DataFrame, in_another_zone: bool) -> None:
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


def _warn_of_odd_lengths(games: pd.DataFrame, earlier: pd.DataFrame, in_another_zone: bool) -> None:
    """Warn if a few teams have fewer games than the rest, or any has far more than last season."""
    counts = games_by_team(games)
    short = counts.index[counts < counts.max()]
    # In another time zone two meetings can share a date, and then they look like one.
    if in_another_zone and 0 < len(short) < len(counts) / 2:
        warn(
            f"{', '.join(short)} would play fewer games than the other teams' {counts.max()}. The "
            "schedule's dates are not local, so two meetings may share one. Give local dates, or "
            "times of tip-off.",
            DataWarning,
        )
    earlier = earlier[in_regular_season(earlier) & (earlier["year"] == earlier["year"].max())]
    if len(earlier) and counts.max() >= 1.5 * (before := games_by_team(earlier).max()):
        warn(
            f"{counts.idxmax()} would play {counts.max()} games, and no team had over {before} in "
            "the season before. Check that the schedule has each game once.",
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
