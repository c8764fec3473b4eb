"""Tables of games: their ids, teams, dates, order, seasons and final scores."""

import datetime
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from bayesrapm.data import cells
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

LONGEST_GAP = 50  # seasons
# In days. The NBA's shortest summer, in 2020, was 61 from the finals to the preseason.
OFF_SEASON = 60
YEAR = 365.2425
# The league, the kind of game, the season's first year and a number.
_LEAGUE_GAME_ID = r"(10)?[1-6]\d\d0[01]\d{3}"
REGULAR_DIGIT, PLAYOFF_DIGIT = "2", "4"

SCORES = ["home_score", "away_score"]
SHORTEST_GAME = 0.65  # of the usual number of possessions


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


def list_teams(games: pd.DataFrame) -> list[str]:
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


def day_numbers(dates: pd.Series | pd.Index | np.ndarray) -> np.ndarray:
    """Days since 1970."""
    return np.asarray(dates).astype("datetime64[D]").astype(np.int64)


def day_dates(days: ArrayLike) -> np.ndarray:
    """The dates of some `day_numbers`."""
    return np.asarray(days).astype("datetime64[D]").astype("datetime64[s]")


def game_days(games: pd.DataFrame) -> np.ndarray:
    if "date" not in games:
        raise InputError(f"This needs stints with a date column. {_REMEDY}")
    return day_numbers(games["date"])


def sort_games(games: pd.DataFrame) -> pd.DataFrame:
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


def apply_given_rest(games: pd.DataFrame, game: np.ndarray, extra: pd.DataFrame) -> pd.DataFrame:
    """Let the stints' own back-to-back columns overrule those that follow from the dates."""
    if extra.columns.intersection(REST).empty:
        return games
    first_rows = extra.iloc[np.searchsorted(game, np.arange(len(games)))]
    for name in REST:
        given = cells.flags(first_rows[name]) if name in extra else np.full(len(games), np.nan)
        tired = np.where(np.isnan(given), games.get(name, False), given == 1)
        games = games.assign(**{name: tired})
    return games


def mark_rest_after(games: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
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
    wanted = list_labels(seasons)
    known = list(games["season"].unique())
    for season in wanted:
        if season not in known:
            raise InputError(f"There is no season {season}; the seasons are {', '.join(known)}.")
    return games["season"].isin(wanted).to_numpy()


def in_ids(games: pd.DataFrame, game_ids: OneOrMore) -> np.ndarray:
    wanted = list_labels(game_ids)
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


def in_last_share(games: pd.DataFrame, share: float) -> np.ndarray:
    """Mark the last games, as near to `share` of them as a cut between two dates allows."""
    if not 0 < share < 1:
        raise InputError(f"test must be a share of the games, between 0 and 1; got {share}.")
    unit = "date" if "date" in games else "game"
    moments = games["date"].to_numpy() if unit == "date" else np.arange(len(games))
    cuts = np.flatnonzero(moments[1:] != moments[:-1]) + 1
    if not len(cuts):
        raise InputError(f"Splitting needs at least two {unit}s; these stints have one.")
    return np.arange(len(games)) >= cuts[np.abs(cuts - (1 - share) * len(games)).argmin()]


def list_labels(labels: OneOrMore) -> list[str]:
    """One label or several, as a list of text."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        return [str(labels)]
    return [str(label) for label in labels]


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


def label_seasons(games: pd.DataFrame, years: np.ndarray, played: pd.DataFrame) -> pd.Series:
    """The played games' label for each year, or else the games' own, or one written like theirs."""
    known = dict(played[["year", "season"]].drop_duplicates("year").to_numpy())
    latest = played["season"].iloc[-1]
    if "season" in games:
        right = _labelled_alike(games, played) & (_labelled_years(games, played) == years)
        known = dict(zip(years[right], games["season"][right], strict=True)) | known
    labels = {
        year: known.get(year) or label_season_like(latest, year) for year in set(years.tolist())
    }
    return pd.Series(years, games.index).map(labels).astype("str")


def spans_years(label: str) -> bool:
    """True of 2022-23 and 202223, but not of 2022 or Season 3."""
    numbers = re.findall(r"\d+", label)
    return len(numbers) > 1 or any(int(number) != start_year(label) for number in numbers)


def label_season_like(label: str, year: int) -> str:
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


def empty_scores() -> pd.DataFrame:
    """A table of scores is by game_id, with the `FACTS`, the `SCORES` and the home `margin`.

    A row with only a margin keeps what a game's stints added up to before they were filtered.
    """
    index = pd.Index([], dtype="str", name="game_id")
    return pd.DataFrame(index=index, columns=[*SCORES, "margin"], dtype=float)


def final_scores(games: pd.DataFrame) -> pd.DataFrame:
    """The scores of the games that have a winner. One that was called off may be listed at 0-0."""
    scores = games.reindex(columns=SCORES).astype(float)
    margin = scores["home_score"] - scores["away_score"]
    table = games.filter(FACTS).assign(**scores, margin=margin)
    return table[margin.abs() > 0] if (margin.abs() > 0).any() else empty_scores()


def best_scores(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """For each game, the last real score among the tables, or else the last margin."""
    tables = [table for table in tables if len(table)]
    if len(tables) < 2:
        return tables[0] if tables else empty_scores()
    scores = pd.concat(tables)
    scores = scores.iloc[scores["home_score"].notna().argsort(kind="stable")]
    return fill_flags(scores[~scores.index.duplicated("last")])


def scores_of_games(scores: pd.DataFrame, games: pd.DataFrame, keep: np.ndarray) -> pd.DataFrame:
    """The scores of the games to `keep`. A game without stints goes with its season's next one.

    So the earlier part of a split has no score from after its last day, and no score is lost.
    """
    if scores.empty:
        return scores
    place = games.index.get_indexer(scores.index)
    if (lacking := place < 0).any() and "date" in games:
        following = np.searchsorted(games["date"], scores["date"][lacking]).clip(0, len(games) - 1)
        if "season" in games:
            next_season = games["season"].to_numpy()[following] != scores["season"][lacking]
            following = (following - next_season.to_numpy()).clip(0)
        place[lacking] = following
    return scores[keep[place]]
