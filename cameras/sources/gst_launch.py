"""One run of gst-launch: its frames, and a clean end."""

import os
import re
import signal
import subprocess
import tempfile
from typing import IO

from fs6d_edge.cameras.sources.gst_pipe import read_captures, sink_words
from fs6d_edge.cameras.sources.live import Connection
from fs6d_edge.cameras.sources.pipes import wide_pipe
from fs6d_edge.core.errors import InputError

LAUNCHER = "gst-launch-1.0"
_START_S = 10.0
_STOP_S = 5.0
_MOST_ERROR_BYTES = 4096
# What went wrong, and with which element.
_FAULT = re.compile(rb'(?i)(no element) "([a-z0-9_]+)"|(error) .*?:([a-z0-9_]+): ')


def launch(pipeline: list[str], name: str) -> Connection:
    """The frames of a pipeline that has no sink, given as gst-launch's words."""
    # nvarguscamerasrc logs to standard output, so frames get a pipe of their own. It is wide
    # because each read waits its turn for the interpreter, so a frame should take few of them.
    reading, writing = wide_pipe()
    with os.fdopen(reading, "rb", buffering=0) as frames, tempfile.TemporaryFile() as errors:
        try:
            process = _start(pipeline, writing, errors)
        finally:
            os.close(writing)
        try:
            yield from read_captures(frames, _START_S)
        except EOFError as error:
            raise InputError(
                f"{name} gave no frame{_cause(errors)}. Try it in {LAUNCHER}."
            ) from error
        finally:
            process.send_signal(signal.SIGINT)
            frames.close()  # a pipeline cannot stop while it is blocked in a write
            _wait_or_kill(process)


def _start(pipeline: list[str], writing: int, errors: IO[bytes]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [LAUNCHER, "-q", *pipeline, *sink_words(writing)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        pass_fds=[writing],
        start_new_session=True,
        # With SIGPIPE ignored, as in Python, a closed pipe shuts the pipeline down in good order.
        # That holds even when this process is killed.
        restore_signals=False,
    )


def _wait_or_kill(process: subprocess.Popen[bytes]) -> None:
    """Killing comes last: it can leave a Jetson's nvargus-daemon holding the sensor."""
    try:
        process.wait(_STOP_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _cause(errors: IO[bytes]) -> str:
    """Only the element at fault is named: GStreamer's own words may repeat a password."""
    errors.seek(0)
    fault = _FAULT.search(errors.read(_MOST_ERROR_BYTES))
    if not fault:
        return ""
    words = b" ".join(group for group in fault.groups() if group)
    return f" ({words.decode().lower()})"
