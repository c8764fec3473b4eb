"""Running a job in a fork, which starts with this process's inputs and leaves nothing behind."""

import gc
import multiprocessing
import pickle
import resource
import sys
import time
from typing import NamedTuple

from benchmarks.harness import figure


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self):
        return f"{figure(self.seconds)} / {self.gigabytes:.1f}"


def forked(job, keep=False, set_up=lambda: None):
    """The job's seconds and the most memory that it added; and its value, if that is to be kept."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def measure():
        set_up()
        # A fork's record of its peak starts at the memory that it shares with its parent.
        before, started = peak_gigabytes(), time.perf_counter()
        value = job()
        cost = Cost(time.perf_counter() - started, peak_gigabytes() - before)
        with open(sender.fileno(), "wb", closefd=False) as pipe:
            pickle.dump((cost, value if keep else None), pipe, protocol=5)

    # Or the fork's collector would touch, and so copy, every page of its parent's objects.
    gc.freeze()
    process = context.Process(target=measure)
    process.start()
    sender.close()
    with receiver, open(receiver.fileno(), "rb", closefd=False) as pipe:
        answer = pickle.load(pipe) if pipe.peek() else None
    process.join()
    if answer is None:
        raise ChildProcessError(f"the job ended with status {process.exitcode}")
    return answer


def peak_gigabytes():
    return gigabytes(resource.getrusage(resource.RUSAGE_SELF))


def gigabytes(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
