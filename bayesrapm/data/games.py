"""The table of games: their ids, seasons, dates and teams, in time order."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.errors import InputError

FACTS = ("season", "date", "home_team", "away_team")


def game_keys(ids: Iterable[object]) -> pd.Index:
    """Ids in the form in which they are compared, since spreadsheets drop leading zeros."""
    return pd.Index(ids).astype("str").str.replace(r"^0+(\d+)$", r"\1", regex=True)


def identify_games(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes (-1 for a blank) into the game ids, in order of first appearance."""
    codes, ids = cells.labels(column)
    keys = game_keys(ids)
    merged = np.append(pd.factorize(keys)[0], -1).astype(np.int32)
    return merged[codes], ids[~keys.duplicated()].rename("game_id")


def game_facts(table: pd.DataFrame, game: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    """A row per game, of the facts that the table repeats on each of its rows."""
    facts = {name: one_per_game(table[name], game, ids) for name in FACTS if name in table}
    games = pd.DataFrame(facts, index=ids).dropna(axis=1, how="all")
    for name in games.columns.intersection(["season", "date"]):
        if (blank := games[name].isna().to_numpy()[game]).any():
            row = blank.argmax()
            raise InputError(f"row {table.index[row]}: game {ids[game[row]]} has no {name}.")
    return games


def one_per_game(column: pd.Series, game: np.ndarray, ids: pd.Index) -> pd.Series:
    """The value that each game's rows agree on. Blank cells agree with anything."""
    # Only the rows where something changes can tell us anything new.
    cell = pd.factorize(column)[0]
    news = np.flatnonzero(np.diff(cell, prepend=-2) | np.diff(game, prepend=-2))
    parse = cells.dates if column.name == "date" else cells.texts
    values = parse(column.iloc[news])
    seen = pd.DataFrame({"game": game[news], "value": values}).dropna().drop_duplicates()
    if (clash := seen["game"].duplicated()).any():
        culprit = seen["game"][clash].iloc[0]
        (row, first), (other_row, second), *_ = (
            seen["value"][seen["game"] == culprit].astype("str").items()
        )
        raise InputError(
            f"game {ids[culprit]} has two values of {column.name}: {first} in row {row} and "
            f"{second} in row {other_row}. Each game needs a game_id of its own."
        )
    return seen["value"].set_axis(seen["game"]).reindex(range(len(ids))).set_axis(ids)


def chronological(games: pd.DataFrame) -> pd.DataFrame:
    """Sort games by season, date and first appearance, and add what follows from that order."""
    games = games[[name for name in FACTS if name in games]]
    if "date" in games:
        games = games.sort_values("date", kind="stable")
    if "season" in games:
        codes, seasons = pd.factorize(games["season"])
        years = [start_year(season) for season in seasons]
        games.insert(1, "year", codes + 1 if None in years else np.array(years)[codes])
        games = games.sort_values("year", kind="stable")
    if {"date", "home_team", "away_team"} <= set(games.columns):
        rested = _back_to_back(games)
        games = games.assign(home_back_to_back=rested[:, 0], away_back_to_back=rested[:, 1])
    return games


def start_year(season: str) -> int | None:
    number = re.search(r"\d{4,9}", season) or re.search(r"\d{1,3}", season)
    return int(number[0]) if number else None


def _back_to_back(games: pd.DataFrame) -> np.ndarray:
    """Whether each side of each game also played the day before."""
    team, teams = pd.factorize(pd.concat([games["home_team"], games["away_team"]]))
    team = team.reshape(2, -1).T
    day = games["date"].to_numpy().astype("datetime64[D]").astype(np.int64)
    appearance = day[:, None] * len(teams) + team
    return np.isin(appearance - len(teams), appearance[team >= 0]) & (team >= 0)
