"""Choosing games by season, date or id. Each function gives a boolean per game."""

import datetime
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesrapm.data.dates import dates
from bayesrapm.data.games import game_keys
from bayesrapm.errors import InputError

type OneOrMore = str | int | Iterable[str | int]
type Day = str | datetime.date | np.datetime64


def in_seasons(games: pd.DataFrame, seasons: OneOrMore) -> np.ndarray:
    if "season" not in games:
        raise InputError("Cannot select by season: these stints have no season column.")
    wanted, known = listed(seasons), list(games["season"].unique())
    for season in wanted:
        if season not in known:
            raise InputError(f"There is no season {season}; the seasons are {', '.join(known)}.")
    return games["season"].isin(wanted).to_numpy()


def among(games: pd.DataFrame, game_ids: OneOrMore) -> np.ndarray:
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
        parsed = dates(pd.Series([day])).iloc[0]
    except InputError:
        parsed = pd.NaT
    if parsed is pd.NaT:
        raise InputError(f"Days must be dates such as '2023-01-31'; got {day!r}.")
    return (games["date"] - parsed).dt.days.to_numpy()


def latest(games: pd.DataFrame, share: float) -> np.ndarray:
    """The last games, as near to `share` of them as a cut between two dates allows."""
    if not 0 < share < 1:
        raise InputError(f"test must be a share of the games, between 0 and 1; got {share}.")
    unit = "date" if "date" in games else "game"
    moments = games["date"].to_numpy() if unit == "date" else np.arange(len(games))
    cuts = np.flatnonzero(moments[1:] != moments[:-1]) + 1
    if not len(cuts):
        raise InputError(f"Splitting needs at least two {unit}s; these stints have one.")
    return np.arange(len(games)) >= cuts[np.abs(cuts - (1 - share) * len(games)).argmin()]


def span(games: pd.DataFrame) -> str:
    """A clause that tells the user which dates there are."""
    if "date" not in games:
        return ""
    return f"; the dates run from {games['date'].min():%Y-%m-%d} to {games['date'].max():%Y-%m-%d}"


def listed(labels: OneOrMore) -> list[str]:
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        return [str(labels)]
    return [str(label) for label in labels]
