"""The table of games: their ids, seasons, dates and teams, in time order."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.dates import dates
from bayesrapm.errors import InputError

TEAMS = ("home_team", "away_team")
TEAM_IDS = ("home_team_id", "away_team_id")
FACTS = ("season", "date", *TEAMS)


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
    names = [name for name in (*FACTS, *TEAM_IDS) if name in table]
    games = pd.DataFrame({name: one_per_game(table[name], game, ids) for name in names}, index=ids)
    return games.dropna(axis=1, how="all")


def one_per_game(column: pd.Series, game: np.ndarray, ids: pd.Index) -> pd.Series:
    """The value that each game's rows agree on. Blank cells agree with anything."""
    # Only a row that differs from the one above can tell us anything new.
    changed = column.ne(column.shift()).to_numpy(dtype=bool, na_value=True)
    news = np.flatnonzero((changed | (np.diff(game, prepend=-1) != 0)) & (game >= 0))
    parse = dates if column.name == "date" else cells.texts
    codes, meanings = pd.factorize(parse(column.iloc[news]))
    rows, codes = news[codes >= 0], codes[codes >= 0]

    agreed = np.full(len(ids), -1)
    agreed[game[rows]] = codes
    if (clash := agreed[game[rows]] != codes).any():
        row, text = rows[clash.argmax()], meanings.astype("str")
        raise InputError(
            f"game {ids[game[row]]} has two values of {column.name}: {text[codes[clash][0]]} in "
            f"row {column.index[row]}, and {text[agreed[game[row]]]} further down. "
            "Correct one, or give each game an id of its own."
        )
    return pd.Series(meanings.array.take(agreed, allow_fill=True), ids)


def complete(games: pd.DataFrame) -> pd.DataFrame:
    """Let ids stand in for teams' names, and refuse games that cannot be placed in time."""
    for name, team_id in zip(TEAMS, TEAM_IDS, strict=True):
        if team_id in games:
            games = games.assign(**{name: games.get(name, games[team_id]).fillna(games[team_id])})
    for name in games.columns.intersection(["season", "date"]):
        if (blank := games[name].isna()).any():
            raise InputError(f"game {blank.idxmax()} has no {name}, though others have one.")
    return games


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
    if {"date", *TEAMS} <= set(games.columns):
        tired = _back_to_back(games)
        games = games.assign(home_back_to_back=tired[:, 0], away_back_to_back=tired[:, 1])
    return games


def start_year(season: str) -> int | None:
    """The number in a label: 2019 for 2019-20, 201920, 20192020 or 19-20, and 3 for Season 3."""
    for pattern in (r"((?:19|20)\d\d)(?:19|20)?(\d\d)", r"(\d\d)[-/–](\d\d)"):
        span = re.search(rf"(?<![\d/–-]){pattern}(?![\d/–-])", season)
        if span and (int(span[1]) + 1) % 100 == int(span[2]):
            year = int(span[1])
            return year if year >= 100 else year + (1900 if year >= 46 else 2000)
    number = re.search(r"\d{4,9}", season) or re.search(r"\d{1,3}", season)
    return int(number[0]) if number else None


def with_rest_after(games: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """Also mark the back-to-backs whose first game is among the `earlier` ones."""
    flags = ["home_back_to_back", "away_back_to_back"]
    if flags[0] not in games or flags[0] not in earlier:
        return games
    tired = _back_to_back(pd.concat([games, earlier]))[: len(games)] | games[flags].to_numpy()
    return games.assign(**dict(zip(flags, tired.T, strict=True)))


def _back_to_back(games: pd.DataFrame) -> np.ndarray:
    """Whether each side of each game also played the day before."""
    team, teams = pd.factorize(pd.concat([games[name] for name in TEAMS]))
    team = team.reshape(2, -1).T
    day = games["date"].to_numpy().astype("datetime64[D]").astype(np.int64)
    appearance = day[:, None] * len(teams) + team
    return np.isin(appearance - len(teams), appearance[team >= 0]) & (team >= 0)
