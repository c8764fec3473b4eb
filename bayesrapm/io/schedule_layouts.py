"""The ways in which schedules are published, brought to one set of columns."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.cells import tip_off_days, tip_off_hours
from bayesrapm.data.games import LONGEST_PLAYOFFS, TEAMS
from bayesrapm.data.scores import SCORES
from bayesrapm.errors import InputError
from bayesrapm.io.columns import Vocabulary, recognise, rename
from bayesrapm.io.games import FINAL_SCORES, OUTSIDE_STANDINGS, PLAYOFFS, read_scores
from bayesrapm.io.layouts import GAME, with_bare_teams
from bayesrapm.io.sides import AWAY_SIDE, HOME_SIDE, NEUTRAL, read_places


def _side(side: str, others: str) -> Vocabulary:
    forms = {
        "team": "{}_display_name {}_team_team_name {}_name {}_neutral",
        "team_abbreviation": "{}_abbreviation {}_team_tricode {}_team_team_tricode",
        "team_id": "{}_team_team_id {}_id",
        "score": "{}_points {}_pts pts_{} points_{} {}_score",
    }
    known, words = {**GAME, **FINAL_SCORES}, [side, *others.split()]
    return {
        f"{side}_{name}": " ".join(
            [known.get(f"{side}_{name}", ""), *(form.replace("{}", word) for word in words)]
        )
        for name, form in forms.items()
    }


SCHEDULE: Vocabulary = {
    **GAME,
    **_side("home", ""),
    **_side("away", "visitor road"),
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


def in_schedule_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """The table under our names, with local days, and `postponed` in place of any status.

    A game may still have several rows, which then agree or are blank.
    """
    table, playoffs_begin = _without_headings(_with_named_scores(table.dropna(how="all")))
    notes = _notes(table)
    # The NBA's gameDate has the month first, and ESPN's date is in UTC.
    for local in ("game_date_est", "game_date"):
        found = recognise(map(str, table.columns), {"date": "", local: ""})
        plain = "date" in found and np.isnan(tip_off_hours(table[found["date"]])).all()
        if local in found and not plain:
            columns = {"date": found[local], **columns}
    table = rename(table, _vocabulary(table), columns)
    if "date" in table:
        table = table.assign(date=tip_off_days(table["date"]))
    for team in TEAMS:
        if f"{team}_id" in table:  # 0 stands for a team that is yet to qualify
            ids = cells.texts(table[f"{team}_id"])
            table = table.assign(**{f"{team}_id": ids.mask((ids == "0") & _is_blank(table, team))})
            table = table.assign(**{team: table.get(team, table[f"{team}_id"])})
    if not set(TEAMS) & set(table):
        table = _from_teams_rows(table)
    table = _with_stages(table, notes, playoffs_begin)
    return _with_status(
        table.assign(**{name: _scores(table[name]) for name in SCORES if name in table})
    )


def _vocabulary(table: pd.DataFrame) -> Vocabulary:
    """Columns called just home and away are the teams, if no others are."""
    vocabulary = with_bare_teams(SCHEDULE, table)
    bare = {"home_team": "home", "away_team": "away visitor road"}
    found = recognise(map(str, table.columns), {**bare, "date": SCHEDULE["date"]})
    if {*TEAMS, "date"} <= set(found):
        return {**vocabulary, **{team: f"{SCHEDULE[team]} {bare[team]}" for team in TEAMS}}
    return vocabulary


def _is_blank(table: pd.DataFrame, name: str) -> pd.Series | bool:
    return name in table and cells.texts(table[name]).isna()


def _with_named_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Basketball-Reference has a column called PTS after each team's."""
    headers = list(map(str, table.columns))
    teams = recognise(headers, _vocabulary(table))
    for team, score in zip(TEAMS, SCORES, strict=True):
        after = headers.index(teams[team]) + 1 if team in teams else len(headers)
        if after < len(headers) and re.fullmatch(_BARE_SCORE, headers[after]):
            headers[after] = score
    return table.set_axis(headers, axis=1)


def _without_headings(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The rows that are games, and whether each is the first under a line that says Playoffs."""
    first = table.iloc[:, 0].astype("str").str.strip()
    alone = (table.count(axis=1) == 1) | (table.iloc[:, -1].astype("str") == first)
    heading = first.str.fullmatch(PLAYOFFS) & alone
    games = ~heading & (first != table.columns[0])
    return table[games], heading.shift(fill_value=False)[games]


def _notes(table: pd.DataFrame) -> pd.Series:
    """Everything that the table says in words of the kind of each game."""
    notes = pd.Series("", table.index, "str")
    for spelling in _NOTES:
        for header in recognise(table.columns, {spelling: ""}).values():
            notes += " " + table[header].astype("str").fillna("")
    return notes


def _with_stages(table: pd.DataFrame, notes: pd.Series, playoffs_begin: pd.Series) -> pd.DataFrame:
    """Mark the games that the notes put outside the regular season, and all after a play-in."""
    if not {"date", *TEAMS} <= set(table):
        return table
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


def _scores(column: pd.Series) -> np.ndarray:
    """Points with a fraction are someone's forecast, and no score."""
    scores = read_scores(column)
    return np.full(len(scores), np.nan) if (scores % 1 > 0).any() else scores


def _with_status(table: pd.DataFrame) -> pd.DataFrame:
    if "status" not in table:
        return table
    status = cells.texts(table["status"]).fillna("")
    postponed = status.str.contains("(?i)postponed|ppd")
    unfinished = postponed | status.str.contains(_UNDER_WAY)
    table = table.assign(**table.filter(SCORES).mask(unfinished, axis=0), postponed=postponed)
    return table[~status.str.contains("(?i)cancel")].drop(columns="status")


def _from_teams_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Rows that each give one team's view, as in "BOS vs. NYK", turned to have the hosts first."""
    own = rename(table.drop(columns=table.columns.intersection(list(SCHEDULE))), _BY_TEAM)
    if "matchup" not in own and not {"team", "opponent"} <= set(own):
        return table
    team, opponent, place = _meetings(own)
    pair = [team.where(team < opponent, opponent), team.where(team > opponent, opponent)]
    keys = [*pair, *(table[name] for name in ("game_id", "date") if name in table)]
    hosts = team.where(place != AWAY_SIDE, opponent).groupby(keys, dropna=False)
    at_home = team == hosts.transform("first")
    # At a neutral site, the NBA lists both teams as away.
    neutral = (place == NEUTRAL) | (hosts.transform("nunique") > 1)
    points = [
        _scores(own[name]) if name in own else np.nan for name in ("points", "opponent_points")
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


def _meetings(own: pd.DataFrame) -> tuple[pd.Series, pd.Series, np.ndarray]:
    """Each row's team, its opponent, and where the team plays."""
    if "matchup" in own:
        parts = cells.texts(own["matchup"]).str.extract(_MATCHUP)
        unread = parts[0].isna().to_numpy()
        cells.refuse(own["matchup"], unread, 'is not like "BOS vs. NYK" or "NYK @ BOS"')
        away = parts[1].str.lower().isin(["@", "at"])
        return parts[0], parts[2], np.where(away, AWAY_SIDE, HOME_SIDE)
    if "location" not in own:
        raise InputError("it has team and opponent, but no location to say who is at home.")
    location = own["location"]
    # Where away games are marked with @, home games are left blank.
    place = read_places(location.fillna("home") if location.isin(["@"]).any() else location)
    cells.refuse(location, place < 0, "is not home, away or neutral")
    return cells.texts(own["team"]), cells.texts(own["opponent"]), place
