"""The leagues that can be downloaded, and how their seasons are written."""

import datetime
import re
from dataclasses import dataclass

from bayesrapm.data.calendar import nba_season
from bayesrapm.data.games import OneOrMore, listed
from bayesrapm.errors import InputError, require_choice

# The year in which the source's first season starts.
FIRST_SEASON = {"nba": 1996, "wnba": 1997, "ncaa-mbb": 2009, "ncaa-wbb": 2009}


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
    """Seasons in order, from labels and from ranges such as 2019-20..2022-23."""
    league = str(league).lower().replace("_", "-")
    require_choice("league", league, FIRST_SEASON)
    years: set[int] = set()
    for label in listed(labels):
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
