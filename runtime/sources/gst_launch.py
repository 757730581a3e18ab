"""One run of gst-launch: its frames, and a clean end."""

import math
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import IO

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.runtime.sources.live import Connection

LAUNCHER = "gst-launch-1.0"
_START_S = 10.0
_STALL_S = 1.5
_STOP_S = 5.0
_PIPE_BYTES = 1 << 20
# A file is played at its own pace, and frames that the reader is too slow for are dropped. Only
# GStreamer knows the source's colour matrix and range, so it makes the colours. Rows of BGRx are
# never padded. The muxer puts each frame's length before it, and -v prints its shape.
_TAIL = (
    "! identity sync=true ! queue max-size-buffers=1 leaky=downstream ! videoconvert "
    "! video/x-raw,format=BGRx ! multipartmux name=fs6d_frames ! fdsink sync=false"
)
_SHAPE = re.compile(rb"fs6d_frames\.\S+ caps = .*\bwidth=\(int\)(\d+).*\bheight=\(int\)(\d+)")
_LENGTH = re.compile(rb"Content-Length: (\d+)\r\n\r\n")


def launch(pipeline: list[str], name: str) -> Connection:
    """The frames of a pipeline that has no sink, given as gst-launch's words."""
    # nvarguscamerasrc logs to standard output, so frames get a pipe of their own.
    ours, theirs = os.pipe()
    _widen(ours)
    with os.fdopen(ours, "rb", buffering=0) as frames, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [LAUNCHER, "-v", *pipeline, *_TAIL.split(), f"fd={theirs}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=[theirs],
                start_new_session=True,
                # With SIGPIPE ignored, as in Python, a closed pipe shuts the pipeline down in
                # good order. That holds even when this process is killed.
                restore_signals=False,
            )
        finally:
            os.close(theirs)
        assert process.stdout
        try:
            yield from _Output(frames, process.stdout).captures()
        except EOFError as error:
            errors.seek(0)
            raise InputError(
                f"{name} gave no frame{_cause(errors.read(4096))}. Try it in {LAUNCHER}."
            ) from error
        finally:
            process.send_signal(signal.SIGINT)
            frames.close()  # a pipeline cannot stop while it is blocked in a write
            process.stdout.close()
            _wait_or_kill(process)


def _widen(pipe: int) -> None:
    """Each read waits its turn for the interpreter, so a frame should take few of them."""
    if sys.platform == "linux":
        import fcntl

        with suppress(PermissionError):  # the system's limit may be lower
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _wait_or_kill(process: subprocess.Popen[bytes]) -> None:
    """Killing comes last: it can leave a Jetson's nvargus-daemon holding the sensor."""
    try:
        process.wait(_STOP_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _cause(errors: bytes) -> str:
    """Only the element at fault is named: GStreamer's own words may repeat a password."""
    found = re.search(rb'(no element) "([a-z0-9_]+)"|(error) .*?:([a-z0-9_]+): ', errors, re.I)
    return f" ({' '.join(g.decode().lower() for g in found.groups() if g)})" if found else ""


class _Output:
    """gst-launch's two pipes. Reading raises EOFError when it ends or stalls."""

    def __init__(self, frames: IO[bytes], log: IO[bytes]) -> None:
        self._frames = frames
        self._log = log
        self._unfinished_line = b""
        self._shapes: dict[int, tuple[int, int, int]] = {}  # by a frame's length

    def captures(self) -> Connection:
        patience = _START_S
        while True:
            header = b""
            while not (length := _LENGTH.search(header)):
                header += self._read(1, patience).tobytes()
            captured = time.monotonic()
            pixels = self._read(int(length[1]), _STALL_S)
            # The line that gives a new shape may come before or after the first frame with it.
            deadline = time.monotonic() + patience
            while pixels.size not in self._shapes:
                self._wait_for([self._log], deadline)
                if not self._read_log():
                    raise EOFError
            yield captured, pixels.reshape(self._shapes[pixels.size]), cv2.COLOR_BGRA2RGB
            patience = _STALL_S

    def _read(self, count: int, patience: float) -> Array:
        data = np.empty(count, np.uint8)
        rest = data.data
        deadline = time.monotonic() + patience
        while rest:
            ready = self._wait_for([self._frames, self._log], deadline)
            # The log ends with the process, when the last frame may still be in its pipe.
            if self._log in ready and self._read_log():
                continue
            received = os.readv(self._frames.fileno(), [rest])
            if not received:
                raise EOFError
            rest = rest[received:]
            deadline = time.monotonic() + patience
        return data

    def _read_log(self) -> bool:
        """Take up any new shape. False once the log has ended."""
        text = os.read(self._log.fileno(), 1 << 16)
        lines, _, self._unfinished_line = (self._unfinished_line + text).rpartition(b"\n")
        for width, height in _SHAPE.findall(lines):
            shape = (int(height), int(width), 4)
            self._shapes[math.prod(shape)] = shape
        return bool(text)

    @staticmethod
    def _wait_for(pipes: list[IO[bytes]], deadline: float) -> list[IO[bytes]]:
        ready = select.select(pipes, [], [], max(deadline - time.monotonic(), 0))[0]
        if not ready:
            raise EOFError
        return ready
