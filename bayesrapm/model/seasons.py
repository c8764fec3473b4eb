"""Cutting stints by time: into seasons, and into the folds of chronological validation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesrapm.data.calendar import LONGEST_GAP
from bayesrapm.data.games import latest
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError

# Three expanding folds each validate on the next tenth; the last 15% of games is held back.
VALIDATION_CUTS = (0.55, 0.65, 0.75, 0.85)
FEWEST_TO_VALIDATE = 20


def last_season(stints: Stints) -> tuple[str, int]:
    """The label and year of the latest season. A table that names none has label "" and year 0."""
    games = stints.games
    return (games["season"].iloc[-1], int(games["year"].iloc[-1])) if "year" in games else ("", 0)


def season_index(stints: Stints) -> np.ndarray:
    """Each stint's position in `stints.seasons`, or 0 throughout if the table names none."""
    if "season" not in stints.games:
        return np.zeros(len(stints), np.intp)
    return pd.factorize(stints.games["season"])[0][stints.game]


def each_season(stints: Stints) -> Iterator[Stints]:
    games = stints.games
    if "year" in games:
        require_calendar(games)
        years = games["year"].to_numpy()
        yield from (stints.take_games(years == year) for year in np.unique(years))
    elif "date" in games and (games["date"].iloc[-1] - games["date"].iloc[0]).days > 366:
        raise InputError("These stints span more than a year. Add a season column to divide them.")
    else:
        yield stints


def require_calendar(games: pd.DataFrame) -> None:
    """Refuse season labels whose numbers cannot be counting seasons."""
    firsts = games.drop_duplicates("season")
    labels, gaps = firsts["season"].tolist(), np.diff(firsts["year"])
    faults = {
        "have the same number": gaps == 0,
        f"are numbered over {LONGEST_GAP} apart": gaps > LONGEST_GAP,
    }
    if "date" in games:
        faults["are numbered against the order of their dates"] = (
            firsts["date"].diff().dt.days[1:] < 0
        )
    for fault, found in faults.items():
        if found.any():
            earlier, later = labels[np.argmax(found) :][:2]
            raise InputError(
                f"Seasons {earlier!r} and {later!r} {fault}. Label each season by its year, as "
                "2022-23 or 2022, or count them 1, 2, 3."
            )


def decimal_years(dates: np.ndarray) -> np.ndarray:
    return 1970 + (dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.2425


def validation_cuts(stints: Stints) -> np.ndarray | None:
    """The stint at which each fold ends, always between dates; None if there are too few."""
    games = stints.games
    few_dates = "date" in games and games["date"].nunique() < 5
    if not stints.has_games or len(games) < FEWEST_TO_VALIDATE or few_dates:
        return None
    # Few dates can make two cuts fall together, which leaves fewer folds.
    cuts = np.unique([np.argmax(latest(games, 1 - share)) for share in VALIDATION_CUTS])
    return np.searchsorted(stints.game, cuts) if len(cuts) > 1 else None
