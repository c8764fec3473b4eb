"""Fetching the source's Parquet files, with retries, and keeping local copies of them current."""

import datetime
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path

import pandas as pd
import platformdirs
import pyarrow as pa
import pyarrow.parquet as pq
import requests

from bayesrapm.errors import DataWarning, InputError, progress, warn
from bayesrapm.files import replacing
from bayesrapm.io.columns import require_columns
from bayesrapm.io.tables import open_table

# The headers that ask whether a copy of a file is still current.
type Conditions = dict[str, str]

SOURCE_URL = "https://github.com/sportsdataverse/sportsdataverse-data/releases/download"
PAUSES = (1, 2)  # seconds before each further attempt, unless the source says how long
LONGEST_PAUSE = 120
TIMEOUT = 30
BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
# What identifies a version of a file, and the header that asks whether it is still current.
VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class NotPublishedError(InputError):
    """The source answers, but has no such file."""


class _PassingError(InputError):
    """Another attempt may succeed, after the `pause` that the source asks for, if any."""

    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


class _OutageError(_PassingError):
    """The source is out of reach or too busy, for any file."""


class Cache:
    """The files of one download. Finished seasons get republished, so each is asked about once."""

    def __init__(self, session: requests.Session, refresh: bool) -> None:
        self._session = session
        self._refresh = refresh
        self._url = (os.environ.get("BAYESRAPM_SOURCE_URL") or SOURCE_URL).rstrip("/")
        root = os.environ.get("BAYESRAPM_CACHE") or platformdirs.user_cache_dir("bayesrapm")
        # A mirror's files are kept apart from the source's.
        self._folder = Path(root, hashlib.sha256(self._url.encode()).hexdigest()[:8])
        self._failures: dict[str, InputError | None] = {}
        self._outage: InputError | None = None
        self._told_of: InputError | None = None

    @contextmanager
    def open(self, address: str, what: str, needed: Iterable[str]) -> Iterator[pd.DataFrame]:
        """Yield a file's table, which has the `needed` columns. An old copy brings a warning."""
        path = self._folder / address
        if address not in self._failures:
            self._failures[address] = self._outage or self._update(address)
        if failure := self._failures[address]:
            kind = NotPublishedError if isinstance(failure, NotPublishedError) else InputError
            problem = f"Cannot download the {what}: {failure}"
            if self._refresh or not path.exists():
                raise kind(problem)
            if failure is not self._told_of:
                self._told_of = failure
                day = datetime.date.fromtimestamp(path.stat().st_mtime)
                warn(f"{problem} Using the copy from {day}, which may be out of date.", DataWarning)
        with open_table(path, what) as table:
            require_columns(table, needed, advice="")
            yield table

    def _update(self, address: str) -> InputError | None:
        """Bring the copy of a file up to date, or return the reason why that failed."""
        path = self._folder / address
        note = path.with_suffix(".json")
        conditions = {}
        with suppress(OSError, ValueError):
            if not self._refresh and _is_whole(path.read_bytes()):
                conditions = json.loads(note.read_bytes())
        try:
            fetched = _fetch(self._session, f"{self._url}/{address}", conditions)
        except InputError as error:
            if isinstance(error, _OutageError):  # Dozens of files may follow, each to wait in vain.
                self._outage = error
            return error
        if fetched:
            contents, conditions = fetched
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch:
                scratch.write_bytes(contents)
            with replacing(note) as scratch:
                scratch.write_text(json.dumps(conditions))
        return None


def _fetch(
    session: requests.Session, url: str, conditions: Conditions
) -> tuple[bytes, Conditions] | None:
    """Return a file and its new conditions, or None if the copy that we have is current."""
    for usual_pause in PAUSES:
        try:
            return _attempt(session, url, conditions)
        except _PassingError as error:
            pause = usual_pause if error.pause is None else error.pause
            if pause > LONGEST_PAUSE:
                raise _OutageError(f"{error} Try again in {pause / 60:.0f} minutes.") from None
            if pause > max(PAUSES):
                print(f"Waiting {pause:.0f} seconds, as the source asks.", file=sys.stderr)
            time.sleep(pause)
    return _attempt(session, url, conditions)


def _attempt(
    session: requests.Session, url: str, conditions: Conditions
) -> tuple[bytes, Conditions] | None:
    try:
        with session.get(url, headers=conditions, stream=True, timeout=TIMEOUT) as response:
            if response.status_code == HTTPStatus.NOT_MODIFIED:
                return None
            _require_success(response, url)
            contents = _read_body(response, url.rpartition("/")[2])
    except requests.exceptions.ChunkedEncodingError:
        contents = b""
    except requests.RequestException:
        raise _OutageError(f"there is no answer from {url}. Are you offline?") from None
    if not _is_whole(contents):
        raise _PassingError(f"the file from {url} was cut short or damaged. Try again.")
    headers = response.headers
    return contents, {ask: headers[name] for name, ask in VALIDATORS.items() if name in headers}


def _is_whole(contents: bytes) -> bool:
    """The source gives no checksums, but Parquet ends in a footer."""
    try:
        pq.read_metadata(pa.BufferReader(contents))
    except (pa.ArrowException, OSError):
        return False
    return True


def _require_success(response: requests.Response, url: str) -> None:
    if response.ok:
        return
    if response.status_code == HTTPStatus.NOT_FOUND:
        raise NotPublishedError(f"the source has no such file (404 at {url}).")
    answer = f"the source answered {response.status_code} {response.reason} at {url}."
    pause = _asked_pause(response.headers.get("Retry-After", ""))
    if response.status_code in BUSY or pause is not None:
        raise _OutageError(answer, pause)
    is_our_fault = response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR
    raise InputError(answer) if is_our_fault else _PassingError(answer)


def _asked_pause(retry_after: str) -> float | None:
    """The header holds seconds or a time."""
    if retry_after.isdecimal():
        return int(retry_after)
    try:
        until = parsedate_to_datetime(retry_after)
    except ValueError:
        return None
    return max(0, until.replace(tzinfo=until.tzinfo or datetime.UTC).timestamp() - time.time())


def _read_body(response: requests.Response, name: str) -> bytes:
    chunks = []
    size = response.headers.get("Content-Length", "")
    total = int(size) if size.isdecimal() else None
    with progress(None, name, total=total, unit="B", unit_scale=True) as bar:
        for chunk in response.iter_content(2**16):
            chunks.append(chunk)
            bar.update(len(chunk))
    return b"".join(chunks)
