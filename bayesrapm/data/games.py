"""Tables of games: their ids, teams, dates and order, and the choice of some of them."""

import datetime
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesrapm.data import cells
from bayesrapm.data.fading import day_numbers
from bayesrapm.errors import InputError

TEAMS = ("home_team", "away_team")
# The endings of further columns that name a game's teams, which are tried if those names fail.
OTHER_NAMES = ("_abbreviation", "_id")
FLAGS = ("neutral", "playoffs", "outside_standings")
FACTS = ("season", "date", *TEAMS, *FLAGS)
REST = ("home_back_to_back", "away_back_to_back")
LONGEST_PLAYOFFS = pd.Timedelta(days=100)
_REMEDY = "Add what is missing, or read the stints with schedule=."

type OneOrMore = str | int | Iterable[str | int]
type Day = str | datetime.date | np.datetime64


def game_keys(ids: Iterable[object]) -> pd.Index:
    """Ids in the form in which they are compared, since spreadsheets drop leading zeros."""
    text = pa.array(pd.Index(ids).astype("str").array)
    keys = pc.if_else(
        pc.ascii_is_decimal(text), pc.ascii_lpad(pc.ascii_ltrim(text, "0"), 1, "0"), text
    )
    return pd.Index(keys, dtype="str")


def has_teams(*tables: pd.DataFrame) -> bool:
    return all(name in games for games in tables for name in TEAMS)


def teams_by_side(games: pd.DataFrame) -> np.ndarray:
    """The home team of game g is at 2g, and its visitors are at 2g + 1."""
    return np.column_stack([column.to_numpy(object) for column in team_columns(games)]).ravel()


def teams_of(games: pd.DataFrame) -> list[str]:
    return number_teams(games)[1].tolist()


def team_columns(games: pd.DataFrame) -> list[pd.Series]:
    if not has_teams(games):
        raise InputError(f"This needs stints with the columns home_team and away_team. {_REMEDY}")
    return [games[name] for name in TEAMS]


def number_teams(games: pd.DataFrame) -> tuple[np.ndarray, pd.Index]:
    """Codes by (game, side), with -1 for a blank, and the teams that they stand for."""
    codes, teams = pd.concat(team_columns(games), ignore_index=True).factorize()
    return codes.reshape(2, -1).T, teams


def game_years(games: pd.DataFrame) -> np.ndarray:
    """Each game's `year`, which is 0 if the games name no seasons."""
    return games["year"].to_numpy() if "year" in games else np.zeros(len(games), int)


def fill_flags(games: pd.DataFrame, names: Iterable[str] = FLAGS) -> pd.DataFrame:
    """Make the flags that the games have into booleans. A blank is false."""
    return games.assign(**{name: games[name] == 1 for name in names if name in games})


def game_days(games: pd.DataFrame) -> np.ndarray:
    if "date" not in games:
        raise InputError(f"This needs stints with a date column. {_REMEDY}")
    return day_numbers(games["date"])


def chronological(games: pd.DataFrame) -> pd.DataFrame:
    """Sort games by season, date and first appearance, and add what follows from that order."""
    games = fill_flags(games.filter(FACTS))
    if "date" in games:
        games = games.sort_values("date", kind="stable")
    elif "playoffs" in games:
        games = games.sort_values("playoffs", kind="stable")
    if {"season", "date", "playoffs"} <= set(games.columns) and games["playoffs"].any():
        games = games.assign(season=_seasons_of_playoffs(games))
    if "season" in games:
        codes, seasons = pd.factorize(games["season"])
        years = [start_year(season) for season in seasons]
        games.insert(1, "year", codes + 1 if None in years else np.array(years)[codes])
        games = games.sort_values("year", kind="stable")
    if "date" in games and has_teams(games):
        games[REST[0]], games[REST[1]] = _back_to_back(games, games).T
    return games


def _seasons_of_playoffs(games: pd.DataFrame) -> pd.Series:
    """Playoffs take the label of the regular season just before: 2023's belong to 2022-23."""
    regular = games[["season", "date"]].mask(games["playoffs"]).ffill()
    follows = games["date"] - regular["date"] <= LONGEST_PLAYOFFS
    adopted = regular["season"].where(follows & games["playoffs"]).groupby(games["season"]).ffill()
    return adopted.where(games["playoffs"]).fillna(games["season"])


def start_year(season: str) -> int | None:
    """The number in a label: 2019 for 2019-20, 201920, 20192020 or 19-20, and 3 for Season 3."""
    for pattern in (r"((?:19|20)\d\d)(?:19|20)?(\d\d)", r"(\d\d)[-/–](\d\d)"):
        span = re.search(rf"(?<![\d/–-]){pattern}(?![\d/–-])", season)
        if span and (int(span[1]) + 1) % 100 == int(span[2]):
            year = int(span[1])
            return year if year >= 100 else year + (1900 if year >= 46 else 2000)
    number = re.search(r"\d{4,9}", season) or re.search(r"\d{1,3}", season)
    return int(number[0]) if number else None


def with_given_rest(games: pd.DataFrame, game: np.ndarray, extra: pd.DataFrame) -> pd.DataFrame:
    """Let the stints' own back-to-back columns overrule those that follow from the dates."""
    if extra.columns.intersection(REST).empty:
        return games
    first_rows = extra.iloc[np.searchsorted(game, np.arange(len(games)))]
    for name in REST:
        given = cells.flags(first_rows[name]) if name in extra else np.full(len(games), np.nan)
        tired = np.where(np.isnan(given), games.get(name, False), given == 1)
        games = games.assign(**{name: tired})
    return games


def with_rest_after(games: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """Also mark the back-to-backs whose first game is among the `earlier` ones."""
    if not all({"date", *TEAMS, *REST} <= set(table.columns) for table in (games, earlier)):
        return games
    earlier = earlier[~earlier.index.isin(games.index) | (earlier["date"] < games["date"].min())]
    tired = _back_to_back(games, earlier) | games[list(REST)].to_numpy()
    return games.assign(**dict(zip(REST, tired.T, strict=True)))


def _back_to_back(games: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Whether each side of each game played one of the others on the day before."""
    both = games if others is games else pd.concat([games, others])
    team, teams = number_teams(both)
    appearance = day_numbers(both["date"])[:, None] * len(teams) + team
    own, other = slice(len(games)), slice(len(both) - len(others), None)
    played = appearance[other][team[other] >= 0]
    return np.isin(appearance[own] - len(teams), played) & (team[own] >= 0)


def in_seasons(games: pd.DataFrame, seasons: OneOrMore) -> np.ndarray:
    if "season" not in games:
        raise InputError("Cannot select by season: these stints have no season column.")
    wanted = listed(seasons)
    known = list(games["season"].unique())
    for season in wanted:
        if season not in known:
            raise InputError(f"There is no season {season}; the seasons are {', '.join(known)}.")
    return games["season"].isin(wanted).to_numpy()


def in_ids(games: pd.DataFrame, game_ids: OneOrMore) -> np.ndarray:
    wanted = listed(game_ids)
    positions = game_keys(games.index).get_indexer(game_keys(wanted))
    if (positions < 0).any():
        raise InputError(
            f"There is no game {wanted[positions.argmin()]}; ids look like {games.index[0]}."
        )
    return np.bincount(positions, minlength=len(games)) > 0


def in_playoffs(games: pd.DataFrame) -> np.ndarray:
    if "playoffs" not in games:
        raise InputError("Cannot tell which games are playoffs: add a playoffs column.")
    return games["playoffs"].to_numpy(bool)


def days_after(games: pd.DataFrame, day: Day) -> np.ndarray:
    """How many days after `day` each game was played."""
    if "date" not in games:
        raise InputError("Cannot select by date: these stints have no date column.")
    try:
        parsed = cells.dates(pd.Series([day])).iloc[0]
    except InputError:
        parsed = pd.NaT
    if parsed is pd.NaT:
        raise InputError(f"Days must be dates such as '2023-01-31'; got {day!r}.")
    return (games["date"] - parsed).dt.days.to_numpy()


def in_dates(games: pd.DataFrame, start: Day | None, end: Day | None) -> np.ndarray:
    keep = np.ones(len(games), bool)
    if start is not None:
        keep &= days_after(games, start) >= 0
    if end is not None:
        keep &= days_after(games, end) <= 0
    return keep


def latest(games: pd.DataFrame, share: float) -> np.ndarray:
    """Mark the last games, as near to `share` of them as a cut between two dates allows."""
    if not 0 < share < 1:
        raise InputError(f"test must be a share of the games, between 0 and 1; got {share}.")
    unit = "date" if "date" in games else "game"
    moments = games["date"].to_numpy() if unit == "date" else np.arange(len(games))
    cuts = np.flatnonzero(moments[1:] != moments[:-1]) + 1
    if not len(cuts):
        raise InputError(f"Splitting needs at least two {unit}s; these stints have one.")
    return np.arange(len(games)) >= cuts[np.abs(cuts - (1 - share) * len(games)).argmin()]


def listed(labels: OneOrMore) -> list[str]:
    """One label or several, as a list of text."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        return [str(labels)]
    return [str(label) for label in labels]
