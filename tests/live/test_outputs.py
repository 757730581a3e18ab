import errno
import os
import subprocess
import sys
import threading
import time

import pytest

from fs6d_edge.cameras.sources import open_source
from fs6d_edge.serving import growing_file
from fs6d_edge.serving.json_lines import json_lines
from fs6d_edge.serving.recording import recording
from fs6d_edge.serving.report import Report

FLOOD = """
from fs6d_edge.serving import background
from fs6d_edge.serving.json_lines import printed_lines
background._PARTING_S = 0.1
with printed_lines(lambda number: f"{number:100000}", live=True) as show:
    for number in range(500):
        show(number)
"""


def test_a_reader_of_standard_output_that_stalls_holds_up_nothing():
    with subprocess.Popen([sys.executable, "-c", FLOOD], stdout=subprocess.PIPE) as process:
        assert process.wait(20) == 0


def test_each_live_line_is_synced_without_holding_up_the_next(tmp_path, monkeypatch):
    synced = []
    disk_ready = threading.Event()

    def slow_sync(descriptor):
        size = os.fstat(descriptor).st_size
        if threading.current_thread() is not threading.main_thread():
            disk_ready.wait()
        synced.append(size)

    monkeypatch.setattr(os, "fsync", slow_sync)
    with json_lines(tmp_path / "p.jsonl", live=True) as write:
        for frame in range(5):
            write(Report(frame, 0.0, "ok", 0))
        assert (tmp_path / "p.jsonl").read_text().count("\n") == 5
        disk_ready.set()
    assert synced[-1] == (tmp_path / "p.jsonl").stat().st_size


@pytest.mark.parametrize("name", ["o.mp4", "o.avi"])
def test_a_live_recording_is_kept_after_an_error(tmp_path, clip, name):
    with pytest.raises(KeyError), recording(tmp_path / name, 15, live=True) as add:
        for rgb in clip[:14]:
            add(rgb)
        raise KeyError
    times = [frame.time for frame in open_source(str(tmp_path / name))]
    assert times == pytest.approx([number / 15 for number in range(14)], abs=0.001)


def test_a_full_disk_stops_a_live_recording(tmp_path, clip, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(growing_file, "_append", full)
    path = tmp_path / "o.mp4"
    with pytest.raises(OSError, match="No space"), recording(path, 15, live=True) as add:
        for rgb in clip:
            add(rgb)
            time.sleep(0.001)
