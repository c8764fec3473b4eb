"""Which season a game is in, and whether it counts in that season's standings."""

import re

import numpy as np
import pandas as pd

from bayesrapm.data.fading import day_numbers
from bayesrapm.data.games import game_keys, game_years, start_year

LONGEST_GAP = 50  # seasons
# In days. The NBA's shortest summer, in 2020, was 61 from the finals to the preseason.
OFF_SEASON = 60
YEAR = 365.2425
# The league, the kind of game, the season's first year and a number.
_LEAGUE_GAME_ID = r"(10)?[1-6]\d\d0[01]\d{3}"
REGULAR_DIGIT, PLAYOFF_DIGIT = "2", "4"


def season_years(games: pd.DataFrame, played: pd.DataFrame) -> np.ndarray:
    """Each game's season as a `year` of the `played` games, which is 0 if they name no seasons.

    Dates decide. A label settles only what they leave open, such as a restart in late July.
    """
    year = game_years(played)
    labelled = _labelled_years(games, played)
    near = np.abs(labelled - year[-1]) <= LONGEST_GAP
    if "date" not in games or "date" not in played:
        return np.where(near, labelled, year[-1]).astype(int)
    if near.all() and year[-1] < 1900:  # seasons that are only counted need not be a year apart
        return labelled.astype(int)

    # Each game is placed from its `base`, the last played season to have begun by its day.
    day, played_days = day_numbers(games["date"]), day_numbers(played["date"])
    spans = pd.Series(played_days).groupby(year).agg(["min", "max"]).sort_values("min")
    begun = spans.iloc[(np.searchsorted(spans["min"], day, side="right") - 1).clip(0)]
    start, end, base = begun["min"].to_numpy(), begun["max"].to_numpy(), begun.index.to_numpy()
    # A run is a stretch of days with no off-season in it. All of a new run is in one season.
    every = np.union1d(day, played_days)
    openings = every[np.diff(every, prepend=-np.inf) >= OFF_SEASON]
    opening = openings[np.searchsorted(openings, day, side="right") - 1]
    base_opening = openings[np.searchsorted(openings, day.clip(start, end), side="right") - 1]
    resumed = opening != base_opening  # an off-season lies between the game and its base
    age = (np.where(resumed, opening, day) - start) / YEAR
    by_date = np.where(resumed, np.floor(age + 0.25) + (day - opening) // YEAR, np.trunc(age))
    by_date[(start <= day) & (day <= end)] = 0

    # A label is believed if the game is near that season's time of year, or among its games.
    elapsed = age - (labelled - base)
    plausible = (elapsed >= np.where(resumed, -0.5, -0.25)) & (elapsed < 0.9)
    plausible &= (day < start) | (day > end)
    theirs = spans.reindex(labelled)
    plausible |= (theirs["min"].to_numpy() <= day) & (day <= theirs["max"].to_numpy())
    if "season" in games and "season" in played:
        plausible &= _labelled_alike(games, played)
    return np.where(plausible, labelled, base + by_date).astype(int)


def _labelled_years(games: pd.DataFrame, played: pd.DataFrame) -> np.ndarray:
    """The years that the labels give, or NaN. A new label with no number is of a season to come."""
    if "season" not in games or "season" not in played:
        return np.full(len(games), np.nan)
    codes, labels = pd.factorize(games["season"])
    known = dict(played[["season", "year"]].drop_duplicates().to_numpy())
    for label in labels:
        if label not in known:
            known[label] = start_year(label) or max(known.values()) + 1
    return np.array([known[label] for label in labels], float)[codes]


def _labelled_alike(games: pd.DataFrame, played: pd.DataFrame) -> np.ndarray:
    """Whether each game's label is in the latest season's style, such as 2022-23 or 2022."""
    codes, labels = pd.factorize(games["season"])
    style = spans_years(played["season"].iloc[-1])
    return np.array([spans_years(label) == style for label in labels], bool)[codes]


def season_labels(games: pd.DataFrame, years: np.ndarray, played: pd.DataFrame) -> pd.Series:
    """The played games' label for each year, or else the games' own, or one written like theirs."""
    known = dict(played[["year", "season"]].drop_duplicates("year").to_numpy())
    latest = played["season"].iloc[-1]
    if "season" in games:
        right = _labelled_alike(games, played) & (_labelled_years(games, played) == years)
        known = dict(zip(years[right], games["season"][right], strict=True)) | known
    labels = {year: known.get(year) or written_like(latest, year) for year in set(years.tolist())}
    return pd.Series(years, games.index).map(labels).astype("str")


def spans_years(label: str) -> bool:
    """True of 2022-23 and 202223, but not of 2022 or Season 3."""
    numbers = re.findall(r"\d+", label)
    return len(numbers) > 1 or any(int(number) != start_year(label) for number in numbers)


def written_like(label: str, year: int) -> str:
    """The label of the season `year`, in the style of another season's."""
    if spans_years(label):
        return nba_season(year)
    return re.sub(r"\d+", str(year), label) if start_year(label) else f"Season {year}"


def nba_season(start_year: int) -> str:
    return f"{start_year}-{(start_year + 1) % 100:02d}"


def league_game_kinds(ids: pd.Index) -> pd.Index | None:
    """The digit that gives each game's kind, if these are the NBA's or the WNBA's ids."""
    keys = game_keys(ids)
    if not keys.str.fullmatch(_LEAGUE_GAME_ID).all():
        return None
    kinds = keys.str[-8]
    # Serial numbers from 10000001 on are no preseason.
    in_full = (ids.astype("str").str.len() == 10).all()
    return kinds if in_full or kinds.isin([REGULAR_DIGIT, PLAYOFF_DIGIT]).any() else None


def in_regular_season(games: pd.DataFrame) -> np.ndarray:
    """False for playoff, preseason, all-star, play-in and cup final games."""
    regular = ~(games.filter(["playoffs", "outside_standings"]) == 1).any(axis=1).to_numpy()
    kinds = league_game_kinds(games.index)
    return regular if kinds is None else regular & kinds.isin([REGULAR_DIGIT, PLAYOFF_DIGIT])
