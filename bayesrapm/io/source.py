"""sportsdataverse's release files: where they are, and a cache of them."""

import datetime
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.errors import DataWarning, InputError, require_choice, warn
from bayesrapm.files import replacing
from bayesrapm.io.games import nba_season

SOURCE_URL = "https://github.com/sportsdataverse/sportsdataverse-data/releases/download"
FIRST_YEAR = {"nba": 1996, "wnba": 1997}
FILE_STEMS = {
    "possessions": "{league}_possessions",
    "schedules": "{league}_schedule",
    "rosters": "rosters",
}
RETRIES = 2


@dataclass(frozen=True, order=True)
class Season:
    league: str
    start_year: int

    @classmethod
    def parse(cls, league: str, label: str) -> Self:
        require_choice("league", league, FIRST_YEAR)
        first = cls(league, FIRST_YEAR[league])
        season = cls(league, int(label[:4])) if re.match(r"\d{4}", label) else first
        if season < first or label not in (season.label, str(season.start_year)):
            raise InputError(
                f"{league.upper()} seasons are written like {cls(league, 2022).label}, "
                f"from {first.label} on; got {label!r}."
            )
        return season

    @property
    def label(self) -> str:
        return nba_season(self.start_year) if self.league == "nba" else str(self.start_year)

    @property
    def end_year(self) -> int:
        return self.start_year + (self.league == "nba")

    def over_by(self, day: datetime.date) -> bool:
        """Late enough for any finals so far: both leagues have played into October."""
        return (day.year, day.month) > (self.end_year, 10)

    def address(self, kind: str) -> str:
        stem = FILE_STEMS[kind].format(league=self.league)
        return f"{self.league}_stats_{kind}/{stem}_{self.end_year}.parquet"


def fetch(season: Season, kind: str, refresh: bool) -> Path:
    """The cached file. One that was fetched before its season ended is fetched again."""
    import pooch

    source = (os.environ.get("BAYESRAPM_SOURCE_URL") or SOURCE_URL).rstrip("/")
    cache = Path(os.environ.get("BAYESRAPM_CACHE") or pooch.os_cache("bayesrapm"))
    # A mirror's files are kept apart from the source's.
    path = cache / hashlib.sha256(source.encode()).hexdigest()[:8] / season.address(kind)
    fetched = datetime.date.fromtimestamp(path.stat().st_mtime) if path.exists() else None
    if fetched and season.over_by(fetched) and not refresh:
        return path

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with replacing(path) as scratch:
            _transfer(f"{source}/{season.address(kind)}", scratch)
    except InputError as error:
        problem = f"Cannot download the {season.league.upper()} {season.label} {kind}: {error}"
        if refresh or not fetched:
            raise InputError(problem) from None
        warn(f"{problem} Using the copy from {fetched}, which may lack later games.", DataWarning)
    return path


class _NotPublishedError(Exception):
    """Unlike the errors that pooch retries, this one would only happen again."""


def _transfer(url: str, path: Path) -> None:
    import pooch
    import requests

    def get_whole_file(url: str, partial: str, fetcher: pooch.Pooch) -> None:
        try:
            pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)(url, partial, fetcher)
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code == 404:
                raise _NotPublishedError from None
            raise
        pq.read_metadata(partial)  # The source gives no checksums, but Parquet ends in a footer.

    path.unlink()  # or pooch takes the empty file for a cached one
    files = {path.name: None}
    fetcher = pooch.Pooch(path.parent, "", files, urls={path.name: url}, retry_if_failed=RETRIES)
    try:
        fetcher.fetch(path.name, downloader=get_whole_file)
    except _NotPublishedError:
        raise InputError(f"the source has no such file (404 at {url}).") from None
    except requests.HTTPError as error:
        raise InputError(f"the source answered with {error}.") from None
    except (requests.exceptions.ChunkedEncodingError, pa.ArrowInvalid):
        raise InputError(f"the file from {url} was cut short or damaged. Try again.") from None
    except requests.RequestException:
        raise InputError(f"there is no answer from {url}. Are you offline?") from None
