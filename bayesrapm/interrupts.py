"""Ctrl-C and requests to terminate, during work that has to clean up after itself."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_DEFAULTS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


@contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Let either signal unwind the block, and only then take its usual effect.

    Python drops an exception that is raised in a finalizer, and some libraries do in their
    callbacks. So the signal is remembered, and the function that is yielded raises it again.
    """
    received: list[int] = []

    def stop_if_interrupted() -> None:
        if received:
            raise KeyboardInterrupt

    def receive(number: int, _frame: object) -> None:
        received.append(number)
        stop_if_interrupted()

    # Only the main thread may set handlers, and a program's own are not ours to replace.
    in_main = threading.current_thread() is threading.main_thread()
    borrowed = [n for n, usual in _DEFAULTS.items() if in_main and signal.getsignal(n) == usual]
    try:
        for number in borrowed:
            signal.signal(number, receive)
        yield stop_if_interrupted
    finally:
        for number in borrowed:
            signal.signal(number, _DEFAULTS[number])
        if signal.SIGTERM in received:
            signal.raise_signal(signal.SIGTERM)
        if received:
            raise KeyboardInterrupt from None
