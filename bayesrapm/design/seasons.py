"""Cutting stints by time: into seasons, and into the folds of chronological validation."""

from collections.abc import Iterator

import numpy as np

from bayesrapm.data.selection import latest
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError

# Three expanding folds each validate on the next tenth; the last 15% of games is held back.
VALIDATION_CUTS = (0.55, 0.65, 0.75, 0.85)
FEWEST_TO_VALIDATE = 20


def last_season(stints: Stints) -> tuple[str, int]:
    """The label and year of the latest season. A table that names none has label "" and year 0."""
    games = stints.games
    return (games["season"].iloc[-1], int(games["year"].iloc[-1])) if "year" in games else ("", 0)


def each_season(stints: Stints) -> Iterator[Stints]:
    games = stints.games
    if "year" in games:
        years = games["year"].to_numpy()
        yield from (stints.take_games(years == year) for year in np.unique(years))
    elif "date" in games and (games["date"].iloc[-1] - games["date"].iloc[0]).days > 366:
        raise InputError("These stints span more than a year. Add a season column to divide them.")
    else:
        yield stints


def decimal_years(dates: np.ndarray) -> np.ndarray:
    return 1970 + (dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.2425


def validation_cuts(stints: Stints) -> np.ndarray | None:
    """The stint at which each fold ends, always between dates; None if there are too few."""
    games = stints.games
    if len(games) < FEWEST_TO_VALIDATE or ("date" in games and games["date"].nunique() < 5):
        return None
    cuts = [np.argmax(latest(games, 1 - share)) for share in VALIDATION_CUTS]
    return np.searchsorted(stints.game, cuts) if len(set(cuts)) == len(cuts) else None
