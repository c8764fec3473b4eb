"""Asking the source for one Parquet file, with patience."""

import datetime
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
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
from bayesrapm.io.tables import opened

PAUSES = (1, 2)  # seconds before each further attempt, unless the source says how long
LONGEST_PAUSE = 120
TIMEOUT = 30
BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
# What identifies a version of a file, and the header that asks whether it is still current.
VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class NotPublishedError(InputError):
    """The source answers, but has no such file."""


class _PassingError(InputError):
    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


class OutageError(_PassingError):
    """The source is out of reach or too busy, for any file."""


@dataclass(frozen=True)
class Fetched:
    contents: bytes
    conditions: dict[str, str]


def transfer(session: requests.Session, url: str, conditions: Mapping[str, str]) -> Fetched | None:
    """The whole file, or None if the copy that `conditions` describe is current."""
    for usual_pause in PAUSES:
        try:
            return _attempt(session, url, conditions)
        except _PassingError as error:
            pause = usual_pause if error.pause is None else error.pause
            if pause > LONGEST_PAUSE:
                raise OutageError(f"{error} Try again in {pause / 60:.0f} minutes.") from None
            if pause > max(PAUSES):
                print(f"Waiting {pause:.0f} seconds, as the source asks.", file=sys.stderr)
            time.sleep(pause)
    return _attempt(session, url, conditions)


def is_whole(contents: bytes) -> bool:
    """The source gives no checksums, but Parquet ends in a footer."""
    try:
        pq.read_metadata(pa.BufferReader(contents))
    except (pa.ArrowException, OSError):
        return False
    return True


def _attempt(session: requests.Session, url: str, conditions: Mapping[str, str]) -> Fetched | None:
    damaged = _PassingError(f"the file from {url} was cut short or damaged. Try again.")
    try:
        with session.get(url, headers=conditions, stream=True, timeout=TIMEOUT) as response:
            if response.status_code == HTTPStatus.NOT_MODIFIED:
                return None
            _require_success(response, url)
            contents = _body(response, url.rpartition("/")[2])
    except requests.exceptions.ChunkedEncodingError:
        raise damaged from None
    except requests.RequestException:
        raise OutageError(f"there is no answer from {url}. Are you offline?") from None
    if not is_whole(contents):
        raise damaged
    headers = response.headers
    return Fetched(contents, {ask: headers[n] for n, ask in VALIDATORS.items() if n in headers})


def _require_success(response: requests.Response, url: str) -> None:
    answer = f"the source answered {response.status_code} {response.reason} at {url}."
    if response.status_code == HTTPStatus.NOT_FOUND:
        raise NotPublishedError(f"the source has no such file (404 at {url}).")
    if response.ok:
        return
    pause = _asked_pause(response.headers.get("Retry-After", ""))
    if response.status_code in BUSY or pause is not None:
        raise OutageError(answer, pause)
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


def _body(response: requests.Response, name: str) -> bytes:
    size, chunks = response.headers.get("Content-Length", ""), []
    total = int(size) if size.isdecimal() else None
    with progress(None, name, total=total, unit="B", unit_scale=True) as bar:
        for chunk in response.iter_content(2**16):
            chunks.append(chunk)
            bar.update(len(chunk))
    return b"".join(chunks)


# MERGED: Local copies of the source's files, kept current.
SOURCE_URL = "https://github.com/sportsdataverse/sportsdataverse-data/releases/download"


class Cache:
    """The files of one download. Finished seasons get republished, so each is asked about once."""

    def __init__(self, session: requests.Session, refresh: bool) -> None:
        self._session, self._refresh = session, refresh
        self._url = (os.environ.get("BAYESRAPM_SOURCE_URL") or SOURCE_URL).rstrip("/")
        root = os.environ.get("BAYESRAPM_CACHE") or platformdirs.user_cache_dir("bayesrapm")
        # A mirror's files are kept apart from the source's.
        self._folder = Path(root, hashlib.sha256(self._url.encode()).hexdigest()[:8])
        self._failures: dict[str, InputError | None] = {}
        self._outage: InputError | None = None
        self._told_of: InputError | None = None

    @contextmanager
    def table(self, address: str, what: str) -> Iterator[pd.DataFrame]:
        """Yield the current file's table, or an old copy's with a warning if there is no other."""
        path = self._folder / address
        if address not in self._failures:
            self._failures[address] = self._outage or self._update(address)
        if failure := self._failures[address]:
            kind = NotPublishedError if isinstance(failure, NotPublishedError) else InputError
            problem = f"Cannot download the {what}: {failure}"
            if self._refresh or not path.exists():
                raise kind(problem)
            if failure is not self._told_of:
                self._told_of, day = failure, datetime.date.fromtimestamp(path.stat().st_mtime)
                warn(f"{problem} Using the copy from {day}, which may be out of date.", DataWarning)
        with opened(path, what) as table:
            yield table

    def _update(self, address: str) -> InputError | None:
        path = self._folder / address
        note = path.with_suffix(".json")
        try:
            fetched = transfer(
                self._session, f"{self._url}/{address}", self._conditions(path, note)
            )
        except InputError as error:
            if isinstance(error, OutageError):  # Dozens of files may follow, each to wait in vain.
                self._outage = error
            return error
        if fetched:
            path.parent.mkdir(parents=True, exist_ok=True)
            for target, contents in {
                path: fetched.contents,
                note: json.dumps(fetched.conditions).encode(),
            }.items():
                with replacing(target) as scratch:
                    scratch.write_bytes(contents)
        return None

    def _conditions(self, path: Path, note: Path) -> dict[str, str]:
        """The headers that spare a transfer, if there is a whole copy to fall back on."""
        try:
            usable = not self._refresh and is_whole(path.read_bytes())
            return json.loads(note.read_bytes()) if usable else {}
        except (OSError, ValueError):
            return {}
