"""Reading the tables that go with forecasts: rosters, teams' groups, and others' forecasts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import game_keys, season_years
from bayesrapm.data.league import League
from bayesrapm.data.matching import match_games
from bayesrapm.data.names import fold_name
from bayesrapm.errors import InputError
from bayesrapm.io.columns import (
    GAME,
    PLAYER_MINUTES,
    RENAMING_ADVICE,
    Vocabulary,
    find_columns,
    list_columns,
    rename_columns,
    require_columns,
)
from bayesrapm.io.games import MEETING, has_meetings
from bayesrapm.io.schedules import EMPTY, SCHEDULE, standardize_schedule
from bayesrapm.io.tables import Source, open_table

VOCABULARY: Vocabulary = {
    "team": "team_name team_abbreviation team_id",
    "player_id": PLAYER_MINUTES["player_id"],
    "game_id": GAME["game_id"],
    "date": GAME["date"],
    "season": "",
    "status": "current_status injury_status availability",
    "minutes": "min mins mp mpg",
}
# Of regulars on the NBA's injury report, 2% of the doubtful play, and 57% of the questionable.
_OUT = (
    r"(out|inactive|injured|doubtful|suspended|unavailable|waived|released|rest|dnp|did not"
    r"|not with team|g league)\b.*"
)
_PLAYS = (
    r"(available|active|in|healthy|probable|questionable|day to day|dtd|gtd|game time decision"
    r"|playing|starter|starting|bench|reserve|two way)"
)
# More than anyone has played in one game, so these are a season's minutes or a game's seconds.
MOST_PLANNED_MINUTES = 70

# How a betting line says that neither team is favoured.
_LEVEL = r"(?i)\s*(pk|pick|pick ?'?em|even?)\s*"
# Among this many lines that differ by this many points, each side is sometimes the favourite.
_MANY_LINES, _WIDE_RANGE = 20, 7
_WIDEST_MARGIN = 200


def read_rosters(source: Source) -> pd.DataFrame:
    """Read who can play, with every column of the vocabulary, blank where the table lacks it.

    In place of a status, a player who is out has 0 minutes.
    """
    parsers = {"minutes": _planned_minutes, "date": cells.tip_off_days, "status": is_out}
    with open_table(source, "rosters") as table:
        table = rename_columns(table, VOCABULARY)
        require_columns(table, ["team", "player_id"], RENAMING_ADVICE)
        table = table.filter(list(VOCABULARY))
        parsed = {name: parsers.get(name, cells.texts)(column) for name, column in table.items()}
        rosters = pd.DataFrame(dict.fromkeys(VOCABULARY, np.nan) | parsed, table.index)
        rosters["minutes"] = rosters["minutes"].mask(rosters.pop("status") == 1, 0)
        rosters = rosters.dropna(how="all")
        if rosters.empty:
            raise InputError("it lists no players.")
        for name in ("team", "player_id"):
            blank = rosters[name].isna().to_numpy()
            cells.refuse(rosters[name].fillna(""), blank, EMPTY)
        return rosters


def is_out(status: pd.Series) -> np.ndarray:
    """Find which statuses say that a player will not play. An empty one says nothing."""
    codes, words = cells.labels(status)
    words = words.map(fold_name).astype("str")
    out, plays = (np.append(words.str.fullmatch(each), False)[codes] for each in (_OUT, _PLAYS))
    reason = "does not say whether the player will play. Write Available or Out"
    cells.refuse(status, (codes >= 0) & ~out & ~plays, reason)
    return out


def read_groups(source: Mapping[str, str] | Source) -> pd.Series:
    """Read each team's group, such as its conference, in the commonest spelling of that group."""
    pairs: Any = source
    if isinstance(source, Mapping | pd.Series):
        pairs = pd.DataFrame(dict(source).items(), columns=["team", "group"])
    with open_table(pairs, "groups") as table:
        table = rename_columns(table, {"team": VOCABULARY["team"], "group": "conference division"})
        require_columns(table, ["team", "group"], RENAMING_ADVICE)
        rows = table[["team", "group"]].apply(cells.texts).dropna()
        spellings = rows["group"].groupby(rows["group"].map(fold_name))
        rows = rows.assign(group=spellings.transform(lambda each: each.mode()[0])).drop_duplicates()
        cells.refuse(rows["team"], rows["team"].duplicated().to_numpy(), "is in two groups")
        return rows.set_index("team")["group"]


def _planned_minutes(column: pd.Series) -> np.ndarray:
    minutes = cells.minutes(column)
    reason = "is not a player's minutes in one game. Leave it empty to have them predicted"
    cells.refuse(column, (minutes < 0) | (minutes > MOST_PLANNED_MINUTES), reason)
    return minutes


# Someone else's forecasts of games


def is_by_game(source: Source) -> bool:
    """Say whether a table's rows are games, and not players."""
    with open_table(source, "forecasts") as table:
        found = find_columns(table, VOCABULARY)
    return ("game_id" in found or "date" in found) and "player_id" not in found


def read_game_forecasts(source: Source, column: str | None) -> pd.DataFrame:
    """Read games' expected home `margin`, from `column` or the only one that could hold it."""
    with open_table(source, "forecasts") as table:
        table = standardize_schedule(table, {})
        if not has_meetings(table):
            require_columns(
                table, ["game_id"], f" Give it, or the date and both teams.{RENAMING_ADVICE}"
            )
        offered = table.columns.difference([*SCHEDULE, "postponed"], sort=False)
        if len(offered) > 1 and not column:  # remarks are no forecasts
            offered = offered[[table[n].astype("str").str.contains(r"\d").any() for n in offered]]
        if column not in offered and (column or len(offered) != 1):
            raise InputError(
                f"say which of {list_columns(offered)} is the expected home margin, with "
                "OutsideForecasts(table, column) or, on the command line, as FILE:COLUMN."
            )
        games = table.filter(["date"]).assign(margin=_read_margins(table[column or offered[0]]))
        if has_meetings(table):
            games = table.filter(regex="^(home|away)_team").apply(cells.texts).assign(**games)
        keys = ["game_id"] if "game_id" in table else MEETING
        if "game_id" in table:
            games["game_id"] = game_keys(cells.texts(table["game_id"]))
        games = games.dropna(subset=[*keys, "margin"]).drop_duplicates([*keys, "margin"])
        twice = games.duplicated(keys).to_numpy()
        cells.refuse(games[keys[0]], twice, "has two forecasts. Keep one")
        if "game_id" in games:
            return games.set_index("game_id")
        return games.rename(index="row {}".format)


def _read_margins(column: pd.Series) -> np.ndarray:
    level = column.astype("str").str.fullmatch(_LEVEL)
    margins = cells.numbers(column.astype("str").mask(level, "0") if level.any() else column)
    cells.refuse(column, np.abs(margins) > _WIDEST_MARGIN, "is not a game's margin")
    given = margins[~np.isnan(margins)]
    if len(given) >= _MANY_LINES and np.ptp(given) > _WIDE_RANGE and given.min() * given.max() >= 0:
        raise InputError(
            f"in column {column.name}, no {'visitor' if given.max() > 0 else 'home team'} is ever "
            "favoured, so these are the favourites' spreads. Give the expected home margin, which "
            "is negative when the visitors are favoured."
        )
    return margins


def margins_by_game(forecasts: pd.DataFrame, league: League) -> np.ndarray:
    """Return the forecast of each of the league's games that have stints, or NaN."""
    played = league.played.games
    if has_meetings(forecasts, played) and forecasts["date"].notna().all():
        # Lines also cover other seasons, whose teams need not be known.
        forecasts = forecasts[np.isin(season_years(forecasts, played), played.get("year", 0))]
        try:
            forecasts = league.games(forecasts)
        except InputError:
            if not forecasts.index.isin(game_keys(played.index)).any():
                raise
    if "year" not in forecasts:  # then only its ids can be matched
        forecasts = forecasts[["margin"]]
    place = match_games(forecasts, played, postponed=False)
    margins = np.full(len(played), np.nan)
    margins[place[place >= 0]] = forecasts["margin"].to_numpy()[place >= 0]
    return margins
