"""The command line handles Ctrl-C and requests to terminate. The library leaves signals alone."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

import bayesrapm as br
from bayesrapm.cli import main
from tests.mirror import files, professional, server

__all__ = ["files", "professional", "server"]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these signals are POSIX's")
SIMULATE = ["simulate", "a.csv", "--teams", "4", "--games", "2"]
TERMINATED_WHILE_WRITING = """
import os, signal
from bayesrapm.cli import main
os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)
main()
"""


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    """A file to be replaced, in a process where Ctrl-C has its usual effect."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("old")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield tmp_path / "a.csv"
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def is_untouched(old):
    return list(old.parent.iterdir()) == [old] and old.read_text() == "old"


def test_the_library_installs_no_handlers(season, files, monkeypatch):
    installed = []
    with monkeypatch.context() as patch:
        patch.setattr(signal, "signal", lambda number, _: installed.append(number))
        idata = br.RidgeRAPM(0.1).fit(season, draws=0)
        br.save(idata, "fit.nc")
        br.write_table(br.ratings(br.load("fit.nc")), "ratings.csv")
        br.download("nba", "2022-23", folder="data")
    assert not installed


def test_ctrl_c_leaves_the_old_file_and_nothing_else(old, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    assert main(SIMULATE) == 130
    assert is_untouched(old)


@pytest.mark.parametrize("then", [None, RuntimeError, br.InputError])
def test_ctrl_c_counts_even_if_a_library_swallows_it(monkeypatch, capsys, then):
    def swallow(_):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        if then:
            raise then

    monkeypatch.setattr(os, "fsync", swallow)
    assert main(SIMULATE) == 130
    assert "error" not in capsys.readouterr().err


def test_termination_leaves_nothing_behind(old):
    run = subprocess.run([sys.executable, "-c", TERMINATED_WHILE_WRITING, *SIMULATE])
    assert run.returncode == -signal.SIGTERM
    assert is_untouched(old)


def test_a_thread_can_run_a_command(old):
    thread = threading.Thread(target=main, args=[SIMULATE])
    thread.start()
    thread.join()
    assert old.read_text() != "old"
