"""What a table says about each of its games: the id, season, date, teams, site and stage."""

import re

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.dates import dates
from bayesrapm.data.games import FACTS, FLAGS, REST, TEAMS, game_keys
from bayesrapm.errors import InputError

TEAM_IDS = ("home_team_id", "away_team_id")
YES_OR_NO = (*FLAGS, *REST, "has_home")
# The league, the kind of game (4 is the playoffs), the season's first year and a number.
LEAGUE_GAME_ID = r"(10)?[1-6]\d\d0[01]\d{3}"
PLAYOFFS = r"(?i)play-?offs?|post[- ]?season"
STAGE = rf"{PLAYOFFS}|regular([- ]?season)?"
MIRRORED_ADVICE = (
    "If each stint is there once for each team, call the sides team and opponent, as in "
    "team_1..5 and opponent_points."
)


def identify_games(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes (-1 for a blank) into the game ids, in order of first appearance."""
    begins = _differs_from_above(column)
    codes, ids = cells.labels(column[begins])
    merged, _ = pd.factorize(game_keys(ids))
    game = np.append(merged, -1).astype(np.int32)[codes][np.cumsum(begins) - 1]
    return game, ids[np.unique(merged, return_index=True)[1]].rename("game_id")


def find_games(table: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame, bool]:
    """Each row's game, the games, and whether they are real.

    Without ids, rows that agree on every fact stand in for a game. Given the date and both
    teams, that is a real one.
    """
    if "game_id" in table:
        game, ids = identify_games(table["game_id"])
        if ids.empty:
            raise InputError("column game_id is empty.")
        return game, game_facts(table, game, ids), True
    real = {"date", *TEAMS} <= set(table.columns)
    names = ["date", *TEAMS] if real else [name for name in FACTS if name in table]
    if not real and "has_home" in table and table["has_home"].nunique() > 1:
        names.append("has_home")
    label = pd.Series("rows", table.index, dtype="str")
    for position, name in enumerate(names):
        text = _parse(table[name]).astype("str").fillna("")
        label = label + " " + text if position else text
    game, ids = identify_games(label)
    return game, game_facts(table, game, ids), real


def game_facts(table: pd.DataFrame, game: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    """A row per game, of the facts that the table repeats on each of its rows."""
    names = [name for name in (*FACTS, *TEAM_IDS, *REST, "has_home") if name in table]
    facts = {name: one_per_game(table[name], game, ids) for name in names}
    if "season_type" in table and "playoffs" not in facts:
        stage = one_per_game(table["season_type"], game, ids)
        if stage.str.match(STAGE).any():
            facts["playoffs"] = stage.str.contains(PLAYOFFS).astype(float)
    return pd.DataFrame({name: fact for name, fact in facts.items() if fact.count()}, index=ids)


def one_per_game(column: pd.Series, game: np.ndarray, ids: pd.Index) -> pd.Series:
    """The value that each game's rows agree on. Blank cells agree with anything."""
    # Only a row that differs from the one above can tell us anything new.
    news = np.flatnonzero(
        (_differs_from_above(column) | (np.diff(game, prepend=-1) != 0)) & (game >= 0)
    )
    codes, meanings = pd.factorize(_parse(column.iloc[news]))
    rows, codes = news[codes >= 0], codes[codes >= 0]

    agreed = np.full(len(ids), -1)
    agreed[game[rows]] = codes
    if (clash := agreed[game[rows]] != codes).any():
        row, text = rows[clash.argmax()], meanings.astype("str")
        mirrored = f" {MIRRORED_ADVICE}" if column.name in TEAMS and clash.sum() > 1 else ""
        raise InputError(
            f"game {ids[game[row]]} has two values of {column.name}: {text[codes[clash][0]]} in "
            f"row {column.index[row]}, and {text[agreed[game[row]]]} further down. "
            f"Correct one, or give each game an id of its own.{mirrored}"
        )
    return pd.Series(meanings.array.take(agreed, allow_fill=True), ids)


def _differs_from_above(column: pd.Series) -> np.ndarray:
    differs = np.ones(len(column), dtype=bool)
    differs[1:] = pd.Series(column.array[1:] != column.array[:-1]).to_numpy(bool, na_value=True)
    return differs


def _parse(column: pd.Series) -> pd.Series:
    if column.name in YES_OR_NO:
        return pd.Series(cells.flags(column), column.index)
    return dates(column) if column.name == "date" else cells.texts(column)


def complete(games: pd.DataFrame) -> pd.DataFrame:
    """Fill in what follows from the other facts, and refuse games that have no place in time."""
    for name, team_id in zip(TEAMS, TEAM_IDS, strict=True):
        if team_id in games:
            games = games.assign(**{name: games.get(name, games[team_id]).fillna(games[team_id])})
    for name in ("season", "date"):
        if name in games and (blank := games[name].isna()).any():
            raise InputError(f"game {blank.idxmax()} has no {name}, though others have one.")
    if "has_home" in games and games["has_home"].nunique() > 1:
        games = games.assign(neutral=(games["has_home"] == 0) | (games.get("neutral") == 1))
    return _with_playoffs(games)


def _with_playoffs(games: pd.DataFrame) -> pd.DataFrame:
    """Mark playoffs from labels such as "2022-23 Playoffs", or from the NBA's and WNBA's ids."""
    keys, playoffs = game_keys(games.index), None
    if keys.str.fullmatch(LEAGUE_GAME_ID).all():
        playoffs = keys.str.match(r"(10)?4\d{7}$")
    if "season" in games and re.search(PLAYOFFS, " ".join(games["season"].unique())):
        playoffs = games["season"].str.contains(PLAYOFFS).to_numpy()
        label = games["season"].str.replace(STAGE, "", regex=True).str.strip(" -_,:()")
        games = games.assign(season=label.mask(label == "", games["season"]))
    return games if playoffs is None or "playoffs" in games else games.assign(playoffs=playoffs)


def nba_season(start_year: int) -> str:
    return f"{start_year}-{(start_year + 1) % 100:02d}"


def with_nba_season_labels(games: pd.DataFrame) -> pd.DataFrame:
    """Write 2022-23 for sportsdataverse's 2023, where NBA game ids show it to be the end year."""
    if "season" not in games or not games["season"].str.fullmatch(r"\d{4}").all():
        return games
    start = games["season"].astype(int) - 1
    keys = game_keys(games.index)
    if keys.str.fullmatch(r"\d{8}").all() and (keys.str[1:3].astype(int) == start % 100).all():
        return games.assign(season=start.map({year: nba_season(year) for year in start.unique()}))
    return games
