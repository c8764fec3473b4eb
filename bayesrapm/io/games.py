"""What a table says about each of its games: the id, season, date, teams, site and stage."""

import re

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.calendar import PLAYOFF_DIGIT, REGULAR_DIGIT, league_game_kinds, nba_season
from bayesrapm.data.cells import dates
from bayesrapm.data.games import FACTS, FLAGS, REST, TEAMS, game_keys
from bayesrapm.data.scores import SCORES
from bayesrapm.errors import InputError
from bayesrapm.io.columns import Vocabulary, recognise

TEAM_IDS = ("home_team_id", "away_team_id")
YES_OR_NO = (*FLAGS, *REST, "has_home")
PLAYOFFS = r"(?i)play-?offs?|post[- ]?season"
OUTSIDE_STANDINGS = r"(?i)pre[- ]?season|exhibition|all[- ]?star|play[- ]?in\b"
# ESPN's numbers for the kinds of game.
STAGES = {"1": "preseason", "2": "regular", "3": "playoffs", "4": "exhibition", "5": "play-in"}
FINAL_SCORES: Vocabulary = {
    "home_score": "home_final_score home_final final_home_score home_team_score",
    "away_score": "away_final_score away_final final_away_score away_team_score visitor_score",
}
HIGHEST_SCORE = 300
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
    if "season_type" in table:
        stages = _stages(one_per_game(table["season_type"], game, ids))
        if "outside_standings" in stages and "outside_standings" in facts:
            facts["outside_standings"] = np.fmax(
                facts["outside_standings"], stages["outside_standings"]
            )
        facts = stages | facts
    return pd.DataFrame({name: fact for name, fact in facts.items() if fact.count()}, index=ids)


def _stages(stage: pd.Series) -> dict[str, pd.Series]:
    if stage.isin(["2", "3"]).any():
        stage = stage.replace(STAGES)
    flags = {"playoffs": stage.str.contains(PLAYOFFS)} if stage.str.match(STAGE).any() else {}
    if (outside := stage.str.contains(OUTSIDE_STANDINGS)).any():
        flags["outside_standings"] = outside
    return {name: flag.astype(float) for name, flag in flags.items()}


def read_scores(column: pd.Series) -> np.ndarray:
    scores = cells.numbers(column)
    impossible = (scores < 0) | (scores > HIGHEST_SCORE)
    cells.refuse(column, impossible, "is not a team's score in one game")
    return scores


def repeated_scores(table: pd.DataFrame, game: np.ndarray, ids: pd.Index) -> dict[str, pd.Series]:
    """Each game's final score, by the name of its column, if every row of the game has it.

    A running score, or anything else under those names, is just another column.
    """
    found = recognise(map(str, table.columns), FINAL_SCORES)
    if len(found) < len(SCORES):
        return {}
    try:
        columns = (pd.Series(read_scores(table[found[name]]), name=found[name]) for name in SCORES)
        return {str(each.name): one_per_game(each, game, ids).astype(float) for each in columns}
    except InputError:
        return {}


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
    kinds = league_game_kinds(games.index)
    if kinds is not None and (outside := ~kinds.isin([REGULAR_DIGIT, PLAYOFF_DIGIT])).any():
        games = games.assign(outside_standings=outside | (games.get("outside_standings") == 1))
    return _with_playoffs(games, None if kinds is None else kinds == PLAYOFF_DIGIT)


def _with_playoffs(games: pd.DataFrame, playoffs: np.ndarray | None) -> pd.DataFrame:
    """Mark playoffs from labels such as "2022-23 Playoffs", or else as the ids have them."""
    if "season" in games and re.search(PLAYOFFS, " ".join(games["season"].unique())):
        playoffs = games["season"].str.contains(PLAYOFFS).to_numpy()
        label = games["season"].str.replace(STAGE, "", regex=True).str.strip(" -_,:()")
        games = games.assign(season=label.mask(label == "", games["season"]))
    return games if playoffs is None or "playoffs" in games else games.assign(playoffs=playoffs)


def with_nba_season_labels(games: pd.DataFrame) -> pd.DataFrame:
    """Write 2022-23 for sportsdataverse's 2023, where NBA game ids show it to be the end year."""
    if "season" not in games or not games["season"].str.fullmatch(r"\d{4}").all():
        return games
    start = games["season"].astype(int) - 1
    keys = game_keys(games.index)
    if keys.str.fullmatch(r"\d{8}").all() and (keys.str[1:3].astype(int) == start % 100).all():
        return games.assign(season=start.map({year: nba_season(year) for year in start.unique()}))
    return games
