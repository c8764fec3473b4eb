"""Reading a schedule: games to forecast, or the dates, teams and scores that stints lack.

Schedules are published in many forms, which `standardize_schedule` brings to one set of columns.
"""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import (
    LONGEST_PLAYOFFS,
    REST,
    SCORES,
    TEAMS,
    game_keys,
    list_teams,
    season_years,
    sort_games,
)
from bayesrapm.data.league import League
from bayesrapm.data.matching import match_games
from bayesrapm.data.names import spell_teams
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.columns import (
    GAME,
    MAPPING_ADVICE,
    RENAMING_ADVICE,
    Vocabulary,
    add_bare_teams,
    find_columns,
    list_columns,
    rename_columns,
    require_columns,
)
from bayesrapm.io.games import (
    AWAY,
    FINAL_SCORES,
    HOME,
    LONGEST_POSTPONEMENT,
    MEETING,
    NEUTRAL,
    OUTSIDE_STANDINGS,
    PLAYOFFS,
    complete_games,
    find_games,
    has_meetings,
    read_game_fact,
    read_scores,
    read_sides,
    relabel_nba_seasons,
)
from bayesrapm.io.tables import Source, open_table


def _team_columns(side: str, others: str) -> Vocabulary:
    forms = {
        "team": "{}_display_name {}_team_team_name {}_name {}_neutral",
        "team_abbreviation": "{}_abbreviation {}_team_tricode {}_team_team_tricode",
        "team_id": "{}_team_team_id {}_id",
        "score": "{}_points {}_pts pts_{} points_{} {}_score",
    }
    known = GAME | FINAL_SCORES
    words = [side, *others.split()]
    return {
        f"{side}_{name}": " ".join(
            [known.get(f"{side}_{name}", ""), *(form.replace("{}", word) for word in words)]
        )
        for name, form in forms.items()
    }


SCHEDULE: Vocabulary = {
    **GAME,
    **_team_columns("home", ""),
    **_team_columns("away", "visitor road"),
    "date": "game_date game_date_est start_date game_date_time game_date_time_utc commence_time",
    "season": "season_year",
    "season_type": "season_type_description game_type",
    "status": "status_type_name status_name game_status_text game_status game_status_id",
}
# The columns of a table that has a row for each team in each game.
_BY_TEAM: Vocabulary = {
    "team": "team_name team_display_name team_abbreviation team_id",
    "opponent": "opp opponent_name opponent_team_display_name opp_team opponent_id",
    "location": "home_away team_home_away is_home home site venue",
    "matchup": "",
    "points": "pts team_score score",
    "opponent_points": "opp_pts opp_points opponent_score opponent_team_score opp_score",
}
_NOTES = ("notes", "notes_headline", "game_label", "game_sub_label", "type_abbreviation")
_MATCHUP = r"(?i)^(.+?)\s+(vs?\.?|@|at)\s+(.+)$"
_BARE_SCORE = r"(?i)\s*(pts|score)([._ ]?\d)?\s*"
_CUP = r"(?i)\bcup\b|in-season tournament"
_CUP_GAMES = 6  # that a team plays before the NBA's final
_UNDER_WAY = r"(?i)progress|half|qtr|quarter|period|live|^q\d|^2$"
_UNDECIDED = r"(?i)tb[ad]|to be (determined|decided|announced)"
EMPTY = "is empty. Fill it in, or delete the row"


def read_schedule(source: Source) -> pd.DataFrame:
    """Read games that each have a date and teams: as in `Stints.games`, then other columns.

    Without ids, a game goes by its date and teams.
    """
    with open_table(source, "schedule") as table:
        table = standardize_schedule(table, {})
        require_columns(table, MEETING, RENAMING_ADVICE)
        table = _drop_undecided(table)
        if table.empty:
            raise InputError("it has no games.")
        for name in table.columns.intersection(["game_id", *MEETING]):
            column = table[name]
            if name != "game_id" and "game_id" in table:  # one row may speak for a game's others
                column = column.groupby(table["game_id"].to_numpy()).transform("first")
            blank = cells.texts(column).isna().to_numpy()
            cells.refuse(pd.Series("", table.index, name=name), blank, EMPTY)
        return in_order(relabel_nba_seasons(complete_games(_merge_rows(table))))


def in_order(games: pd.DataFrame) -> pd.DataFrame:
    """Sort games, and work out from their dates the back-to-backs that the table does not give."""
    ordered = sort_games(games)
    given = {name: games[name].fillna(ordered[name]) == 1 for name in REST if name in games}
    return ordered.assign(**given).join(games.drop(columns=ordered.columns, errors="ignore"))


def parse_schedule(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Return whatever a table says of games that have ids, or else dates and teams."""
    table = standardize_schedule(table, columns)
    if not has_meetings(table):
        require_columns(table, ["game_id"])
    games = _merge_rows(table).filter([*SCHEDULE, "postponed"])
    if games.empty:
        raise InputError(
            "it gives no game a date, a season, a home_team or a home_team_id. "
            f"It has {list_columns(table)}.{MAPPING_ADVICE}"
        )
    return games


def _drop_undecided(table: pd.DataFrame) -> pd.DataFrame:
    home, away = (cells.texts(table[name]) for name in TEAMS)
    undecided = home.str.fullmatch(_UNDECIDED) | away.str.fullmatch(_UNDECIDED)
    undecided |= home.isna() & away.isna() & ("home_team_id" in table)
    if undecided.any():
        warn(
            f"{undecided.sum():,} of the schedule's games, such as row {undecided.idxmax()}, are "
            "left out because their teams are not yet known.",
            DataWarning,
        )
    return table[~undecided]


def _merge_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each game. Of a postponed game's rows, those of its new date count."""
    if "game_id" in table and has_meetings(table) and table["game_id"].duplicated().any():
        meeting = [table[name].to_numpy() for name in ("game_id", *TEAMS)]
        wait = table["date"].groupby(meeting).transform("max") - table["date"]
        table = table[~wait.dt.days.between(1, LONGEST_POSTPONEMENT)]
    game, games, _ = find_games(table)
    for name in SCORES:
        if name in table:
            games[name] = read_game_fact(table[name], game, games.index).astype(float)
    others = table.drop(columns=[*GAME, *SCORES, "year"], errors="ignore")
    first_rows = ~pd.Index(game).duplicated() & (game >= 0)
    others = others[first_rows].set_axis(games.index)
    names = {name: cells.texts(column) for name, column in others.items() if name in SCHEDULE}
    return games.join(cells.infer_types(others).assign(**names))


def fill_from_schedule(
    games: pd.DataFrame, schedule: pd.DataFrame, has_ids: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """Fill the games' gaps, and say which of them a schedule of their ids does not list.

    Games that have dates and teams of their own need not be listed, nor under the same ids.
    """
    schedule = schedule.filter(GAME)
    place = game_keys(schedule.index).get_indexer(game_keys(games.index))
    unlisted = place < 0
    if has_meetings(games, schedule) and (unlisted.all() or not has_ids):
        spelling = spell_teams(list_teams(schedule), list_teams(games))
        place = match_games(games, schedule.replace(dict.fromkeys(TEAMS, spelling)), False)
        if (place < 0).all():
            raise InputError("none of its games is in the schedule, by id or by date and teams.")
        unlisted = np.zeros(len(games), bool)
        schedule = schedule.drop(columns="season", errors="ignore") if min(place) < 0 else schedule
    elif not has_ids:
        require_columns(games, ["game_id"])
    listed = schedule.reset_index(drop=True).reindex(place).set_axis(games.index)
    known = {
        name: games[name].fillna(listed[name]) if name in listed else games[name] for name in games
    }
    return listed.dropna(axis=1, how="all").assign(**known), unlisted


def add_listed_scores(stints: Stints, schedule: pd.DataFrame, later: bool = False) -> Stints:
    """Add the schedule's final scores, of the stints' games and of those that they lack.

    Those are games of the same seasons, and unless `later` is true, up to the stints' last day.
    """
    if not set(SCORES) <= set(schedule) or not stints.has_games:
        return stints
    games = schedule.dropna(subset=schedule.columns.intersection([*SCORES, "date"]))
    if "season" in games and games["season"].hasnans:
        games = games.drop(columns="season")
    if games.empty:
        return stints
    games = complete_games(games)
    league = League(stints)
    played = stints.games
    own = game_keys(games.index).isin(game_keys(played.index))
    if not has_meetings(games, played):
        return league.with_scores(games.loc[own, SCORES])
    wanted = np.isin(season_years(games, played), played.get("year", 0))
    wanted &= later | (games["date"] <= played["date"].max()).to_numpy() | own
    if not wanted.any():
        return stints
    # Teams with no stints are known only if the schedule spells teams as the stints do.
    new_teams = list_teams(games) if set(list_teams(games[own])) == set(list_teams(played)) else []
    return league.with_scores(league.games(games[wanted], new_teams, optional=True))


# The ways in which schedules are published


def standardize_schedule(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Give a table our names, local days, and `postponed` in place of any status.

    A game may still have several rows, which then agree or are blank.
    """
    table, playoffs_begin = _drop_headings(_name_scores(table.dropna(how="all")))
    notes = _join_notes(table)
    # The NBA's gameDate has the month first, and ESPN's date is in UTC.
    for local in ("game_date_est", "game_date"):
        found = find_columns(table, {"date": "", local: ""})
        plain = "date" in found and np.isnan(cells.tip_off_hours(table[found["date"]])).all()
        if local in found and not plain:
            columns = {"date": found[local], **columns}
    table = rename_columns(table, _vocabulary(table), columns)
    if "date" in table:
        table = table.assign(date=cells.tip_off_days(table["date"]))
    for team in TEAMS:
        if f"{team}_id" in table:  # 0 stands for a team that is yet to qualify
            ids = cells.texts(table[f"{team}_id"])
            if team in table:
                table[f"{team}_id"] = ids.mask((ids == "0") & cells.texts(table[team]).isna())
            else:
                table[f"{team}_id"] = table[team] = ids
    if not set(TEAMS) & set(table):
        table = _put_hosts_first(table)
    if has_meetings(table):
        table = _mark_stages(table, notes, playoffs_begin)
    table = table.assign(
        **{name: _read_final_scores(table[name]) for name in SCORES if name in table}
    )
    return _apply_status(table) if "status" in table else table


def _vocabulary(table: pd.DataFrame) -> Vocabulary:
    """Take columns called just home and away for the teams, if no others are."""
    vocabulary = add_bare_teams(SCHEDULE, table)
    bare = {"home_team": "home", "away_team": "away visitor road"}
    found = find_columns(table, {**bare, "date": SCHEDULE["date"]})
    if set(MEETING) <= set(found):
        return {**vocabulary, **{team: f"{SCHEDULE[team]} {bare[team]}" for team in TEAMS}}
    return vocabulary


def _name_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Rename the columns called PTS that Basketball-Reference has after each team's."""
    headers = list(map(str, table.columns))
    teams = find_columns(headers, _vocabulary(table))
    for team, score in zip(TEAMS, SCORES, strict=True):
        after = headers.index(teams[team]) + 1 if team in teams else len(headers)
        if after < len(headers) and re.fullmatch(_BARE_SCORE, headers[after]):
            headers[after] = score
    return table.set_axis(headers, axis=1)


def _drop_headings(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Keep the rows that are games, and mark each that comes first under the heading Playoffs."""
    first = table.iloc[:, 0].astype("str").str.strip()
    alone = (table.count(axis=1) == 1) | (table.iloc[:, -1].astype("str") == first)
    heading = first.str.fullmatch(PLAYOFFS) & alone
    games = ~heading & (first != table.columns[0])
    return table[games], heading.shift(fill_value=False)[games]


def _join_notes(table: pd.DataFrame) -> pd.Series:
    """Join everything that the table says in words of the kind of each game."""
    notes = pd.Series("", table.index, "str")
    for spelling in _NOTES:
        for header in find_columns(table, {spelling: ""}).values():
            notes += " " + table[header].astype("str").fillna("")
    return notes


def _mark_stages(table: pd.DataFrame, notes: pd.Series, playoffs_begin: pd.Series) -> pd.DataFrame:
    """Mark the games that the notes put outside the regular season, and all after a play-in."""
    outside = notes.str.contains(OUTSIDE_STANDINGS) | _is_cup_final(table, notes)
    marks = {"outside_standings": outside}
    if not {"playoffs", "season_type"} & set(table):
        days = table["date"].sort_values()
        ends = days[playoffs_begin | notes.str.contains(r"(?i)play[- ]?in\b")]
        since = days.where(days.isin(ends)).ffill()
        marks["playoffs"] = (days - since <= LONGEST_PLAYOFFS)[table.index] & ~outside
    return table.assign(
        **{name: each for name, each in marks.items() if each.any() and name not in table}
    )


def _is_cup_final(table: pd.DataFrame, notes: pd.Series) -> pd.Series:
    """Where the notes name the NBA's cup and no round, its final is both teams' seventh game."""
    cup = notes.str.contains(_CUP)
    named = cup & notes.str.contains(r"(?i)championship|(?<![a-z-])final")
    if not notes.str.contains(r"(?i)nba cup|in-season tournament").any():
        return named
    sides = table[cup].melt("date", list(TEAMS), value_name="team", ignore_index=False)
    sides = sides.assign(year=sides["date"].dt.year).sort_values("date")
    seventh = sides.groupby(["team", "year"]).cumcount() == _CUP_GAMES
    return named | seventh.groupby(level=0).all().reindex(table.index, fill_value=False)


def _read_final_scores(column: pd.Series) -> np.ndarray:
    """Read scores. Points with a fraction are someone's forecast, and count as blank."""
    scores = read_scores(column)
    return np.full(len(scores), np.nan) if (scores % 1 > 0).any() else scores


def _apply_status(table: pd.DataFrame) -> pd.DataFrame:
    """Drop cancelled games, mark postponed ones, and blank the scores of any unfinished."""
    status = cells.texts(table["status"]).fillna("")
    postponed = status.str.contains("(?i)postponed|ppd")
    unfinished = postponed | status.str.contains(_UNDER_WAY)
    table = table.assign(**table.filter(SCORES).mask(unfinished, axis=0), postponed=postponed)
    return table[~status.str.contains("(?i)cancel")].drop(columns="status")


def _put_hosts_first(table: pd.DataFrame) -> pd.DataFrame:
    """Put the hosts first in rows that each give one team's view, as in "BOS vs. NYK"."""
    own = rename_columns(table.drop(columns=table.columns.intersection(list(SCHEDULE))), _BY_TEAM)
    if "matchup" not in own and not {"team", "opponent"} <= set(own):
        return table
    team, opponent, side = _read_meetings(own)
    pair = [team.where(team < opponent, opponent), team.where(team > opponent, opponent)]
    keys = [*pair, *(table[name] for name in ("game_id", "date") if name in table)]
    hosts = team.where(side != AWAY, opponent).groupby(keys, dropna=False)
    at_home = team == hosts.transform("first")
    # At a neutral site, the NBA lists both teams as away.
    neutral = (side == NEUTRAL) | (hosts.transform("nunique") > 1)
    points = [
        _read_final_scores(own[name]) if name in own else np.nan
        for name in ("points", "opponent_points")
    ]
    games = table.filter(list(SCHEDULE)).assign(
        home_team_abbreviation=team.where(at_home, opponent),
        away_team_abbreviation=opponent.where(at_home, team),
        home_score=np.where(at_home, *points),
        away_score=np.where(at_home, *points[::-1]),
    )
    full = cells.texts(own.get("team", team)).groupby(team).last()
    for name in TEAMS:
        games[name] = games[f"{name}_abbreviation"].map(full).fillna(games[f"{name}_abbreviation"])
    return games.assign(neutral=neutral) if neutral.any() and "neutral" not in games else games


def _read_meetings(own: pd.DataFrame) -> tuple[pd.Series, pd.Series, np.ndarray]:
    """Read each row's team, its opponent, and the team's side."""
    if "matchup" in own:
        parts = cells.texts(own["matchup"]).str.extract(_MATCHUP)
        unread = parts[0].isna().to_numpy()
        cells.refuse(own["matchup"], unread, 'is not like "BOS vs. NYK" or "NYK @ BOS"')
        away = parts[1].str.lower().isin(["@", "at"])
        return parts[0], parts[2], np.where(away, AWAY, HOME)
    if "location" not in own:
        raise InputError("it has team and opponent, but no location to say who is at home.")
    location = own["location"]
    # Where away games are marked with @, home games are left blank.
    side = read_sides(location.fillna("home") if location.isin(["@"]).any() else location)
    cells.refuse(location, side < 0, "is not home, away or neutral")
    return cells.texts(own["team"]), cells.texts(own["opponent"]), side
