"""Local copies of the source's files, kept current."""

import datetime
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import platformdirs
import requests

from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.files import replacing
from bayesrapm.io.download.transfer import NotPublishedError, OutageError, is_whole, transfer
from bayesrapm.io.tables import opened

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
