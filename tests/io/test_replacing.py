import errno
import os
import stat
import subprocess
import sys
import threading

import pandas as pd
import pytest

import bayesrapm as br
from bayesrapm import files
from bayesrapm.files import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="modes and pipes are POSIX's")
FRAME = pd.DataFrame({"a": [1]})


@pytest.fixture
def old(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    return tmp_path / "a.csv"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def is_untouched(old):
    return list(old.parent.iterdir()) == [old] and old.read_text() == "old"


@pytest.mark.parametrize("permissions", [0o600, 0o664])
def test_overwriting_keeps_the_mode_and_a_link(old, permissions):
    old.chmod(permissions)
    link = old.with_name("link.csv")
    link.symlink_to(old)
    br.write_table(FRAME, link)
    assert (mode(old), old.read_text(), link.is_symlink()) == (permissions, "a\n1\n", True)


def test_a_new_file_is_as_readable_as_any_other(old):
    br.write_table(FRAME, old.with_name("b.csv"))
    assert mode(old.with_name("b.csv")) == mode(old)


def test_the_scratch_file_is_beside_the_target_and_no_more_readable(old):
    old.chmod(0o600)
    with replacing(old) as scratch:
        assert (scratch.parent, mode(scratch)) == (old.parent, 0o600)


def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    with pytest.raises(PermissionError, match="Cannot write .*a.csv: it is read-only"):
        br.write_table(FRAME, old)
    assert is_untouched(old)


def test_a_pipe_is_written_into(tmp_path):
    pipe, received = tmp_path / "pipe.csv", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    br.write_table(FRAME, pipe)
    reader.join(5)
    assert pipe.is_fifo() and received == ["a\n1\n"]


def test_a_full_disk_is_named(old, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "Error writing bytes")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="Cannot write .*a.csv: the disk is full. Free some space"):
        br.write_table(FRAME, old)
    assert is_untouched(old)


def test_ctrl_c_leaves_the_old_file_and_nothing_else(old):
    with pytest.raises(KeyboardInterrupt), replacing(old) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert is_untouched(old)


def test_a_thread_can_write(old):
    writer = threading.Thread(target=br.write_table, args=[FRAME, old])
    writer.start()
    writer.join()
    assert old.read_text() == "a\n1\n"


def test_a_killed_update_does_not_lock_the_file_for_good(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_WAIT", 0.5)
    hold = "from bayesrapm.files import *\nwith exclusively('fit.nc'): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], cwd=tmp_path, **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(OSError, match="another update"), files.exclusively(tmp_path / "fit.nc"):
            pass
        holder.kill()
    with files.exclusively(tmp_path / "fit.nc"):
        pass
    assert not list(tmp_path.iterdir())
