"""Writing files so that a failure leaves the old one whole."""

import errno
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

type PathLike = str | os.PathLike[str]

# In seconds. A lock outlasts its process only if that died on another machine.
LONGEST_WAIT = 1800
READ_ONLY = "it is read-only. Allow writing, or choose another name"


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield an empty scratch file, which takes the place of `path` only if the block finishes.

    A file that is already there keeps its permissions. A pipe or a device is written into.
    """
    target = Path(path)
    try:
        if target.is_dir():
            raise OSError(errno.EISDIR, "it is a folder")
        if is_read_only(target):
            raise OSError(errno.EACCES, READ_ONLY)
        is_stream = target.exists() and not target.is_file()
        finish = _pour if is_stream else _move
        with _scratch(target, is_stream) as scratch:
            yield scratch
            finish(scratch, target)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {_cause(error)}.") from error


@contextmanager
def exclusively(path: PathLike) -> Iterator[None]:
    """Wait until no other process is changing this file, and keep them waiting meanwhile."""
    from filelock import SoftFileLock, Timeout

    target = Path(path).resolve()
    lock = SoftFileLock(target.with_name(f".{target.name}.lock"), is_singleton=True)
    try:
        lock.acquire(LONGEST_WAIT)
    except Timeout:
        cause = f"another update is changing it. If none is running, delete {lock.lock_file}"
        raise OSError(errno.EBUSY, f"Cannot write {path}: {cause}.") from None
    try:
        yield
    finally:
        lock.release()


def is_read_only(path: Path) -> bool:
    # The superuser has access to anything, so the file's own mode is asked as well.
    return path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)


@contextmanager
def _scratch(target: Path, is_stream: bool) -> Iterator[Path]:
    # Directly beside the target: on Windows, a file made in a private folder stays private.
    folder = Path(tempfile.gettempdir()) if is_stream else target.resolve().parent
    scratch = folder / f".bayesrapm-{secrets.token_hex(6)}{target.suffix}"
    try:
        scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _move(scratch: Path, target: Path) -> None:
    with scratch.open("rb+") as written:
        os.fsync(written.fileno())
    if target.exists():
        old = target.stat()
        with suppress(AttributeError, OSError):  # Windows has no groups, and ours may be others
            os.chown(scratch, -1, old.st_gid)
        with suppress(PermissionError):  # some drives have no modes
            scratch.chmod(stat.S_IMODE(old.st_mode))
    scratch.replace(target.resolve())


def _pour(scratch: Path, target: Path) -> None:
    with scratch.open("rb") as written, target.open("wb") as stream:
        shutil.copyfileobj(written, stream)


def _cause(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full. Free some space, or write elsewhere"
    return error.strerror or str(error)
