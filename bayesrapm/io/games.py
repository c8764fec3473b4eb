"""What a table says about each of its games: id, season, date, teams, site, stage and score."""

import re

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import (
    FACTS,
    FLAGS,
    PLAYOFF_DIGIT,
    REGULAR_DIGIT,
    REST,
    SCORES,
    TEAMS,
    game_keys,
    league_game_kinds,
    nba_season,
)
from bayesrapm.errors import InputError
from bayesrapm.io.columns import Vocabulary, find_columns

# A team's side in a game. NEITHER is for a team that is not one of the game's two.
HOME, AWAY, NEUTRAL, NEITHER = 0, 1, 2, -1
SIDE_WORDS = {"home": HOME, "h": HOME, "neutral": NEUTRAL, "n": NEUTRAL}
SIDE_WORDS |= dict.fromkeys(["away", "a", "road", "visitor", "v", "@"], AWAY)
# These name a game that has no id.
MEETING = ["date", *TEAMS]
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
LONGEST_POSTPONEMENT = 200  # days
STAGE = rf"{PLAYOFFS}|regular([- ]?season)?"
MIRRORED_ADVICE = (
    "If each stint is there once for each team, call the sides team and opponent, as in "
    "team_1..5 and opponent_points."
)


def has_meetings(*tables: pd.DataFrame) -> bool:
    """Say whether each of the tables has a date and both teams."""
    return all(name in table for table in tables for name in MEETING)


def find_games(table: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame, bool]:
    """Return each row's game (-1 if blank), a table of the games, and whether they are real.

    Without ids, rows that agree on every fact stand in for a game. Given the date and both
    teams, that is a real one.
    """
    column = table["game_id"] if "game_id" in table else _make_game_ids(table)
    begins = _differs_from_above(column)
    codes, ids = cells.labels(column[begins])
    merged, _ = pd.factorize(game_keys(ids))
    game = np.append(merged, -1).astype(np.int32)[codes][np.cumsum(begins) - 1]
    ids = ids[np.unique(merged, return_index=True)[1]].rename("game_id")
    if "game_id" in table and ids.empty:
        raise InputError("column game_id is empty.")

    names = [name for name in (*FACTS, *TEAM_IDS, *REST, "has_home") if name in table]
    facts = {name: read_game_fact(table[name], game, ids) for name in names}
    if "season_type" in table:
        stages = _read_stages(read_game_fact(table["season_type"], game, ids))
        if (name := "outside_standings") in stages and name in facts:
            facts[name] = np.fmax(facts[name], stages[name])
        facts = stages | facts
    games = pd.DataFrame({name: fact for name, fact in facts.items() if fact.count()}, index=ids)
    return game, games, "game_id" in table or has_meetings(table)


def _make_game_ids(table: pd.DataFrame) -> pd.Series:
    """Label each row with the facts of its game, in words."""
    names = [name for name in FACTS if name in table]
    if "has_home" in table and table["has_home"].nunique() > 1:
        names.append("has_home")
    label = pd.Series("rows", table.index, dtype="str")
    for position, name in enumerate(MEETING if has_meetings(table) else names):
        text = _parse_fact(table[name]).astype("str").fillna("")
        label = label + " " + text if position else text
    return label


def _read_stages(stage: pd.Series) -> dict[str, pd.Series]:
    if stage.isin(["2", "3"]).any():
        stage = stage.replace(STAGES)
    flags = {"playoffs": stage.str.contains(PLAYOFFS)} if stage.str.match(STAGE).any() else {}
    if (outside := stage.str.contains(OUTSIDE_STANDINGS)).any():
        flags["outside_standings"] = outside
    return {name: flag.astype(float) for name, flag in flags.items()}


def read_sides(column: pd.Series) -> np.ndarray:
    """Read words such as home and away, or else true and false for being at home."""
    codes, words = cells.labels(column)
    sides = words.str.lower().map(SIDE_WORDS).to_numpy(float)
    if not np.isin(sides, [HOME, AWAY]).any() and "neutral" not in words.str.lower():
        return np.nan_to_num(1 - cells.flags(column), nan=NEITHER).astype(int)
    cells.refuse(column, np.append(np.isnan(sides), False)[codes], "is not home, away or neutral")
    return np.append(sides, NEITHER).astype(int)[codes]


def read_scores(column: pd.Series) -> np.ndarray:
    scores = cells.numbers(column)
    impossible = (scores < 0) | (scores > HIGHEST_SCORE)
    cells.refuse(column, impossible, "is not a team's score in one game")
    return scores


def find_final_scores(table: pd.DataFrame, game: np.ndarray, ids: pd.Index) -> dict[str, pd.Series]:
    """Find each game's final scores, by their columns' names, if all of a game's rows agree.

    A running score, or anything else under those names, is just another column.
    """
    found = find_columns(table, FINAL_SCORES)
    if len(found) < len(SCORES):
        return {}
    try:
        columns = (pd.Series(read_scores(table[found[name]]), name=found[name]) for name in SCORES)
        return {str(each.name): read_game_fact(each, game, ids).astype(float) for each in columns}
    except InputError:
        return {}


def read_game_fact(column: pd.Series, game: np.ndarray, ids: pd.Index) -> pd.Series:
    """Read the value that each game's rows agree on. Blank cells agree with anything."""
    # Only a row that differs from the one above can tell us anything new.
    changes = _differs_from_above(column) | (np.diff(game, prepend=-1) != 0)
    news = np.flatnonzero(changes & (game >= 0))
    codes, meanings = pd.factorize(_parse_fact(column.iloc[news]))
    rows, codes = news[codes >= 0], codes[codes >= 0]

    agreed = np.full(len(ids), -1)
    agreed[game[rows]] = codes
    if (clash := agreed[game[rows]] != codes).any():
        row = rows[clash.argmax()]
        text = meanings.astype("str")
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


def _parse_fact(column: pd.Series) -> pd.Series:
    if column.name in YES_OR_NO:
        return pd.Series(cells.flags(column), column.index)
    return cells.dates(column) if column.name == "date" else cells.texts(column)


def complete_games(games: pd.DataFrame) -> pd.DataFrame:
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

    # Labels such as "2022-23 Playoffs" overrule the ids.
    playoffs = None if kinds is None else kinds == PLAYOFF_DIGIT
    if "season" in games and re.search(PLAYOFFS, " ".join(games["season"].unique())):
        playoffs = games["season"].str.contains(PLAYOFFS).to_numpy()
        label = games["season"].str.replace(STAGE, "", regex=True).str.strip(" -_,:()")
        games = games.assign(season=label.mask(label == "", games["season"]))
    return games if playoffs is None or "playoffs" in games else games.assign(playoffs=playoffs)


def relabel_nba_seasons(games: pd.DataFrame) -> pd.DataFrame:
    """Write 2022-23 for sportsdataverse's 2023, where NBA game ids show it to be the end year."""
    if "season" not in games or not games["season"].str.fullmatch(r"\d{4}").all():
        return games
    start = games["season"].astype(int) - 1
    keys = game_keys(games.index)
    if keys.str.fullmatch(r"\d{8}").all() and (keys.str[1:3].astype(int) == start % 100).all():
        return games.assign(season=start.map({year: nba_season(year) for year in start.unique()}))
    return games
