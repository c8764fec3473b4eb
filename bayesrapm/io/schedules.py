"""Reading a schedule: games to forecast, or the dates, teams and scores that stints lack."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.calendar import season_years
from bayesrapm.data.games import REST, TEAMS, chronological, game_keys, teams_of
from bayesrapm.data.league import League
from bayesrapm.data.matching import match_games
from bayesrapm.data.scores import SCORES
from bayesrapm.data.stints import Stints
from bayesrapm.data.teams import spell_teams
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.columns import MAPPING_ADVICE, RENAMING_ADVICE, brief, has_column, require
from bayesrapm.io.games import complete, find_games, one_per_game, with_nba_season_labels
from bayesrapm.io.layouts import GAME
from bayesrapm.io.schedule_layouts import SCHEDULE, in_schedule_columns
from bayesrapm.io.tables import Source, opened

EMPTY = "is empty. Fill it in, or delete the row"
_UNDECIDED = r"(?i)tb[ad]|to be (determined|decided|announced)"


def mapped_in(table: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
    """The part of the user's mapping that is about games and names columns of this table."""
    return {
        ours: name for ours, name in columns.items() if ours in GAME and has_column(table, name)
    }


def read_schedule(source: Source) -> pd.DataFrame:
    """Games that each have a date and teams: as in `Stints.games`, and then their other columns.

    Without ids, a game goes by its date and teams.
    """
    with opened(source, "schedule") as table:
        table = in_schedule_columns(table, {})
        require(table, ["date", *TEAMS], RENAMING_ADVICE)
        table = _with_decided_teams(table)
        if table.empty:
            raise InputError("it has no games.")
        for name in table.columns.intersection(["game_id", "date", *TEAMS]):
            own = table[name] if name == "game_id" else _by_game(table, name)
            blank = cells.texts(own).isna().to_numpy()
            cells.refuse(pd.Series("", table.index, name=name), blank, EMPTY)
        return in_order(with_nba_season_labels(complete(_games(table))))


def in_order(games: pd.DataFrame) -> pd.DataFrame:
    """Sorted, with the back-to-backs that the table does not give worked out from its dates."""
    ordered = chronological(games)
    given = {name: games[name].fillna(ordered[name]) == 1 for name in REST if name in games}
    return ordered.assign(**given).join(games.drop(columns=ordered.columns, errors="ignore"))


def parse_schedule(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Whatever a table says of games that have ids, or else dates and teams."""
    table = in_schedule_columns(table, columns)
    if not {"date", *TEAMS} <= set(table):
        require(table, ["game_id"])
    games = _games(table).filter([*SCHEDULE, "postponed"])
    if games.empty:
        raise InputError(
            "it gives no game a date, a season, a home_team or a home_team_id. "
            f"It has {brief(table.columns)}.{MAPPING_ADVICE}"
        )
    return games


def _by_game(table: pd.DataFrame, name: str) -> pd.Series:
    """A column whose blanks are filled from the other rows of their games."""
    if "game_id" not in table:
        return table[name]
    return table[name].groupby(table["game_id"].to_numpy()).transform("first")


def _with_decided_teams(table: pd.DataFrame) -> pd.DataFrame:
    teams = table[list(TEAMS)].apply(cells.texts)
    undecided = pd.Series(False, table.index)
    if len(table):
        undecided = teams.apply(lambda team: team.str.fullmatch(_UNDECIDED)).any(axis=1)
        undecided |= teams.isna().all(axis=1) & ("home_team_id" in table)
    if undecided.any():
        warn(
            f"{undecided.sum():,} of the schedule's games, such as row {undecided.idxmax()}, are "
            "left out because their teams are not yet known.",
            DataWarning,
        )
    return table[~undecided]


def _games(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each game. Of a postponed game's rows, those of its new date count."""
    if {"game_id", "date", *TEAMS} <= set(table) and table["game_id"].duplicated().any():
        meeting = [table[name].to_numpy() for name in ("game_id", *TEAMS)]
        wait = table["date"].groupby(meeting).transform("max") - table["date"]
        table = table[~wait.dt.days.between(1, 200)]
    game, games, _ = find_games(table)
    scores = {
        n: one_per_game(table[n], game, games.index).astype(float) for n in SCORES if n in table
    }
    others = table.drop(columns=[*GAME, *SCORES, "year"], errors="ignore")
    first_rows = ~pd.Index(game).duplicated() & (game >= 0)
    others = others[first_rows].set_axis(games.index)
    names = {name: cells.texts(column) for name, column in others.items() if name in SCHEDULE}
    return games.assign(**scores).join(cells.typed(others).assign(**names))


def consult(
    schedule: pd.DataFrame, games: pd.DataFrame, has_ids: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """The games with their gaps filled, and which of them a schedule of their ids does not list.

    Games that have dates and teams of their own need not be listed, nor under the same ids.
    """
    schedule = schedule.filter(GAME)
    place = game_keys(schedule.index).get_indexer(game_keys(games.index))
    unlisted = place < 0
    described = {"date", *TEAMS} <= set(games) & set(schedule)
    if described and (unlisted.all() or not has_ids):
        spelling = spell_teams(teams_of(schedule), teams_of(games))
        place = match_games(games, schedule.replace(dict.fromkeys(TEAMS, spelling)), False)
        if (place < 0).all():
            raise InputError("none of its games is in the schedule, by id or by date and teams.")
        unlisted = np.zeros(len(games), bool)
        schedule = schedule.drop(columns="season", errors="ignore") if min(place) < 0 else schedule
    elif not has_ids:
        require(games, ["game_id"])
    listed = schedule.reset_index(drop=True).reindex(place).set_axis(games.index)
    known = {
        name: games[name].fillna(listed[name]) if name in listed else games[name] for name in games
    }
    return listed.dropna(axis=1, how="all").assign(**known), unlisted


def with_listed_scores(stints: Stints, schedule: pd.DataFrame, later: bool = False) -> Stints:
    """The stints with the schedule's final scores, of their games and of those that they lack.

    Those are games of the same seasons, and unless `later` is true, up to the stints' last day.
    """
    if not set(SCORES) <= set(schedule) or not stints.has_games:
        return stints
    league, played = League(stints), stints.games
    games = schedule.dropna(subset=schedule.columns.intersection([*SCORES, "date"]))
    if "season" in games and games["season"].hasnans:
        games = games.drop(columns="season")
    if games.empty:
        return stints
    games = complete(games)
    own = game_keys(games.index).isin(game_keys(played.index))
    if {"date", *TEAMS} <= set(games) & set(played):
        wanted = np.isin(season_years(games, played), played.get("year", 0))
        wanted &= later | (games["date"] <= played["date"].max()).to_numpy() | own
        games, new = games[wanted], _visitors(games, own, played)
        return (
            league.with_scores(league.games(games, new, optional=True)) if wanted.any() else stints
        )
    return league.with_scores(games.loc[own, SCORES])


def _visitors(games: pd.DataFrame, own: np.ndarray, played: pd.DataFrame) -> Collection[str]:
    """Teams with no stints. They are known only if the schedule spells teams as the stints do."""
    return teams_of(games) if set(teams_of(games[own])) == set(teams_of(played)) else ()
