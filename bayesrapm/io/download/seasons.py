"""The seasons that can be downloaded, and which of a season's games the source has in full."""

import datetime
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesrapm.data.games import SHORTEST_GAME, TEAMS, OneOrMore, list_labels, nba_season
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, require_choice, warn
from bayesrapm.io.checks import find_broken_lineups
from bayesrapm.io.read import build_stints
from bayesrapm.io.schedules import add_listed_scores, parse_schedule

# The year in which the source's first season starts.
FIRST_SEASON = {"nba": 1996, "wnba": 1997, "ncaa-mbb": 2009, "ncaa-wbb": 2009}
FINAL_SCORES = ["home_points", "away_points"]
MAX_WITHOUT_LINEUPS = 0.03  # of a game's possessions
MAX_POINTS_OFF = 6  # technical free throws may belong to no possession


@dataclass(frozen=True, order=True)
class LeagueSeason:
    league: str
    start_year: int

    def __str__(self) -> str:
        return f"{self.league.upper()} {self.label}"

    @property
    def is_college(self) -> bool:
        return self.league.startswith("ncaa")

    @property
    def label(self) -> str:
        return str(self.start_year) if self.league == "wnba" else nba_season(self.start_year)

    @property
    def end_year(self) -> int:
        """The year in the names of the source's files."""
        return self.start_year + (self.league != "wnba")


def parse_seasons(league: str, labels: OneOrMore) -> list[LeagueSeason]:
    """List seasons in order, from labels and from ranges such as 2019-20..2022-23."""
    league = str(league).lower().replace("_", "-")
    require_choice("league", league, FIRST_SEASON)
    years: set[int] = set()
    for label in list_labels(labels):
        first, *rest = (_start_year(league, end.strip()) for end in label.split("..", 1))
        last = rest[0] if rest else first
        if last < first:
            raise InputError(f"A range of seasons goes from first to last; got {label!r}.")
        years.update(range(first, last + 1))
    if not years:
        raise InputError("Name at least one season to download.")
    return [LeagueSeason(league, year) for year in sorted(years)]


def _start_year(league: str, label: str) -> int:
    first = LeagueSeason(league, FIRST_SEASON[league])
    year = int(label[:4]) if re.match(r"\d{4}", label) else 0
    is_bare = label == str(year)
    # A college season is known by the year of its tournament.
    season = LeagueSeason(league, year - (is_bare and first.is_college))
    if season < first or not (is_bare or label == season.label):
        raise InputError(
            f"{league.upper()} seasons are written like {LeagueSeason(league, 2022).label}, from "
            f"{first.label} on, and a range as FIRST..LAST; got {label!r}."
        )
    if season.start_year > datetime.date.today().year + 1:
        raise InputError(f"The {season} season is years away.")
    return season.start_year


@dataclass(frozen=True)
class Published:
    """What the source has of a season's regular games or its playoffs, in any league.

    Attributes
    ----------
    games
        By `game_id`: the facts of a schedule, and the `FINAL_SCORES`, which are blank if unknown.
    possessions
        With `game_id`, `period`, `points`, `offense_is_home` and the columns named in `slots`.
        It may have no rows.
    """

    season: LeagueSeason
    playoffs: bool
    games: pd.DataFrame
    possessions: pd.DataFrame
    slots: list[str]

    @cached_property
    def whole_games(self) -> pd.Index:
        """The games that have lineups throughout, every period, and the final score's points."""
        rows = self.possessions
        if rows.empty:
            return self.games.index[:0]
        at_home = rows["offense_is_home"]
        by_game = pd.DataFrame(
            {
                "period": rows["period"],
                "broken": _lacks_ten_players(rows[self.slots]) | at_home.isna(),
                "home_points": rows["points"] * (at_home == 1),
                "away_points": rows["points"] * (at_home == 0),
            }
        ).groupby(rows["game_id"])
        periods = by_game["period"].nunique()
        size = by_game.size()
        points_off = by_game[FINAL_SCORES].sum() - self.games[FINAL_SCORES].reindex(size.index)
        whole = (
            (by_game["broken"].mean() <= MAX_WITHOUT_LINEUPS)
            & ~(points_off.abs() > MAX_POINTS_OFF).any(axis=1)
            # A final score may be unknown, or come from the same record that was cut short.
            & (periods >= periods.mode().min())
            & (size >= SHORTEST_GAME * size.median())
        )
        return self.games.index.intersection(whole.index[whole])

    @property
    def is_played(self) -> pd.Series:
        return self.games[FINAL_SCORES].notna().all(axis=1) | self.games.index.isin(
            self.whole_games
        )

    def warn_of_missing_games(self) -> None:
        recorded = pd.Index(self.possessions["game_id"].dropna().unique())
        played = recorded.union(self.games.dropna(subset=FINAL_SCORES).index)
        causes = {
            "not in the source's possessions": played.difference(recorded),
            "incomplete there": recorded.difference(self.whole_games),
        }
        counts = [f"{len(ids):,} {c} (such as {ids[0]})" for c, ids in causes.items() if len(ids)]
        if missing := len(played) - len(self.whole_games):
            warn(
                f"{self.season}{' playoffs' if self.playoffs else ''}: {missing:,} of the "
                f"{len(played):,} games played are missing: {' and '.join(counts)}.",
                DataWarning,
            )

    def make_stints(self) -> Stints:
        """Make stints of the whole games, with the final scores of all that were played."""
        kept = self.possessions["game_id"].isin(self.whole_games)
        try:
            schedule = parse_schedule(self.games[self.is_played].reset_index(), {})
            stints = build_stints(self.possessions[kept], str(self.season), {}, schedule)
            stints = add_listed_scores(stints, schedule, later=True)
        except InputError as error:
            raise InputError(f"The {self.season} possessions: {error}") from None
        left_out = {} if kept.all() else {"an incomplete game": int((~kept).sum())}
        return replace(stints, left_out={**left_out, **stints.left_out})

    def games_to_play(self) -> pd.DataFrame:
        """List the games with no result. One from before the latest result was called off."""
        day = self.games["date"]
        ahead = ~self.is_played & ~(day < day[self.is_played].max())
        # The teams of later playoff rounds are not yet known.
        games = self.games[ahead].dropna(subset=["date", *TEAMS])
        return games.filter(["season", "date", *TEAMS, "neutral", "playoffs"]).reset_index()


def _lacks_ten_players(lineups: pd.DataFrame) -> np.ndarray:
    ids = pd.concat([lineups[slot] for slot in lineups], ignore_index=True)
    codes = pd.factorize(ids.mask(ids.isin([0, ""])))[0]
    # Each five is taken alone: where lineups are names, opponents may share one.
    fives = codes.reshape(2, -1, len(lineups)).transpose(0, 2, 1)
    return np.any([fault for five in fives for fault in find_broken_lineups(five)], axis=0)
