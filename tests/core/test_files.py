"""What is left on the disk, and on the screen, when a command is stopped."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fs6d_edge.core import scratch
from fs6d_edge.core.files import atomic, atomic_folder, write_bytes, write_together
from fs6d_edge.core.signals import stoppable

KILLED_WRITER = """
import os, pathlib
from fs6d_edge.core.files import atomic, atomic_folder
with atomic(pathlib.Path("a.mp4")), atomic_folder(pathlib.Path("set")) as folder:
    (folder / "frame").touch()
    os.kill(os.getpid(), 9)
"""


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "file") as unfinished:
        unfinished.write_text("half")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_next_write_removes_what_a_kill_left_and_nothing_else(tmp_path):
    with atomic(tmp_path / "busy") as busy, atomic_folder(tmp_path / "busy-set") as busy_set:
        subprocess.run([sys.executable, "-c", KILLED_WRITER], cwd=tmp_path)
        (tmp_path / ".theirs.12345678.partial").touch()
        assert len(list(tmp_path.iterdir())) == 5
        scratch._remove_abandoned.cache_clear()  # as in a new process
        write_bytes(tmp_path / "new", b"")
        left = {path.name for path in tmp_path.iterdir()}
        assert left == {busy.name, busy_set.name, ".theirs.12345678.partial", "new"}


@pytest.mark.parametrize(("step", "expected"), [("write_bytes", b"old"), ("replace", b"new")])
def test_sigterm_leaves_all_the_old_files_or_all_the_new(tmp_path, monkeypatch, step, expected):
    paths = [tmp_path / name for name in "abc"]
    write_together(dict.fromkeys(paths, b"old"))
    original = getattr(Path, step)

    def then_stop(*arguments):
        original(*arguments)
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(Path, step, then_stop)
    with pytest.raises(SystemExit, match="130"), stoppable():
        write_together(dict.fromkeys(paths, b"new"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [expected] * 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_interrupt_that_compiled_code_turns_into_its_own_error_is_a_clean_stop(number):
    before = signal.signal(number, signal.default_int_handler)
    with pytest.raises(SystemExit, match="130"), stoppable():
        try:
            signal.raise_signal(number)
        except KeyboardInterrupt as interrupt:
            raise SystemError("returned a result with an exception set") from interrupt
    signal.signal(number, before)
    with pytest.raises(SystemError), stoppable():
        raise SystemError("a real fault")


def test_an_interrupt_that_python_drops_still_stops():
    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit, match="130"), stoppable():
        Doomed()
        for _ in range(500):
            time.sleep(0.01)


def test_a_hangup_under_nohup_stays_ignored():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with stoppable():
        during = signal.getsignal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, before)
    assert during == signal.SIG_IGN
