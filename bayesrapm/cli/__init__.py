"""The command line: a thin layer over the API."""

import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from bayesrapm.cli.arguments import parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output is UTF-8, as our files are. A terminal shows ? for a letter it lacks.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    arguments = parser().parse_args(argv)
    # Only now, so that --help loads no numerical library.
    with _uncollected() if argv is None else nullcontext():
        from bayesrapm.cli import commands
        from bayesrapm.errors import InputError

    try:
        with _interruptible(), warnings.catch_warnings():
            warnings.showwarning = _print_warning
            getattr(commands, arguments.command)(arguments)
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python must not flush to it again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        parts = (error.filename, error.strerror or error)
        return _fail(": ".join(str(part) for part in parts if part))
    except MemoryError as error:
        return _fail(f"Out of memory. {error}")
    except KeyboardInterrupt:
        return 130
    return 0


@contextmanager
def _interruptible() -> Iterator[None]:
    """Let Ctrl-C or a request to terminate unwind the block, so that no scratch file is left.

    Python drops an exception that is raised in a finalizer, and some libraries do in their
    callbacks. So the signal is remembered, and takes its usual effect when the block ends.
    """
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    received: list[int] = []

    def receive(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    # Only the main thread may set handlers, and a signal that the shell ignores stays ignored.
    in_main = threading.current_thread() is threading.main_thread()
    borrowed = [number for number in usual if in_main and signal.getsignal(number) == usual[number]]
    replaced = {number: signal.signal(number, receive) for number in borrowed}
    try:
        yield
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[-1])


@contextmanager
def _uncollected() -> Iterator[None]:
    """Imports make objects that last. Searching them for garbage slows the start and the exit."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _fail(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return 1
