"""Reading someone else's forecasts of games."""

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.calendar import season_years
from bayesrapm.data.games import TEAMS, game_keys
from bayesrapm.data.league import League
from bayesrapm.data.matching import match_games
from bayesrapm.errors import InputError
from bayesrapm.io.columns import RENAMING_ADVICE, brief, recognise, require
from bayesrapm.io.rosters import VOCABULARY
from bayesrapm.io.schedule_layouts import SCHEDULE, in_schedule_columns
from bayesrapm.io.tables import Source, opened

_LEVEL = r"(?i)\s*(pk|pick|pick ?'?em|even?)\s*"
# Among this many lines that differ by this many points, each side is sometimes the favourite.
_MANY_LINES, _WIDE_RANGE = 20, 7
_WIDEST_MARGIN = 200


def is_by_game(source: Source) -> bool:
    """Whether a table's rows are games, and not players."""
    with opened(source, "forecasts") as table:
        found = recognise(map(str, table.columns), VOCABULARY)
    return ("game_id" in found or "date" in found) and "player_id" not in found


def read_game_forecasts(source: Source, column: str | None) -> pd.DataFrame:
    """Games with the expected home `margin`, from `column` or the only one that could hold it."""
    with opened(source, "forecasts") as table:
        table = in_schedule_columns(table, {})
        described = {"date", *TEAMS} <= set(table)
        if not described:
            require(table, ["game_id"], f" Give it, or the date and both teams.{RENAMING_ADVICE}")
        offered = table.columns.difference([*SCHEDULE, "postponed"], sort=False)
        if len(offered) > 1 and not column:  # remarks are no forecasts
            offered = offered[[table[n].astype("str").str.contains(r"\d").any() for n in offered]]
        if column not in offered and (column or len(offered) != 1):
            raise InputError(
                f"say which of {brief(offered)} is the expected home margin, with "
                "OutsideForecasts(table, column) or, on the command line, as FILE:COLUMN."
            )
        named = (
            table.filter(regex="^(home|away)_team").apply(cells.texts) if described else table[[]]
        )
        games = named.assign(**table.filter(["date"]), margin=_margins(table[column or offered[0]]))
        keys = ["game_id"] if "game_id" in table else ["date", *TEAMS]
        if "game_id" in table:
            games["game_id"] = game_keys(cells.texts(table["game_id"]))
        games = games.dropna(subset=[*keys, "margin"]).drop_duplicates([*keys, "margin"])
        twice = games.duplicated(keys).to_numpy()
        cells.refuse(games[keys[0]], twice, "has two forecasts. Keep one")
        return (
            games.set_index("game_id")
            if "game_id" in games
            else games.rename(index="row {}".format)
        )


def _margins(column: pd.Series) -> np.ndarray:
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
    """The forecast of each of the league's games that have stints, or NaN."""
    played = league.played.games
    if {"date", *TEAMS} <= set(forecasts) & set(played) and forecasts["date"].notna().all():
        # Lines also cover other seasons, whose teams need not be known.
        forecasts = forecasts[np.isin(season_years(forecasts, played), played.get("year", 0))]
        try:
            forecasts = league.games(forecasts)
        except InputError:
            if not forecasts.index.isin(game_keys(played.index)).any():
                raise
    if "year" not in forecasts:  # then only its ids can be matched
        forecasts = forecasts[["margin"]]
    place, margins = match_games(forecasts, played, postponed=False), np.full(len(played), np.nan)
    margins[place[place >= 0]] = forecasts["margin"].to_numpy()[place >= 0]
    return margins
