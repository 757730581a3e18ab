"""One run of gst-launch: its frames, and a clean end."""

import os
import re
import select
import signal
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import IO

import cv2
import numpy as np

from fs6d_edge.cameras.sources.live import Connection
from fs6d_edge.core.errors import InputError

LAUNCHER = "gst-launch-1.0"
_START_S = 10.0
_STALL_S = 1.5
_STOP_S = 5.0
_PIPE_BYTES = 1 << 20
# A file is played at its own pace, and frames that the reader is too slow for are dropped. Only
# GStreamer knows the source's colour matrix and range, so it makes the colours. Rows of BGRx are
# never padded. rtpgstpay makes one packet of each frame, led by its caps when they are new, and
# multipartmux puts each packet's length before it. (`-v` prints caps too, but loses some.)
_TAIL = (
    "! identity sync=true ! queue max-size-buffers=1 leaky=downstream ! videoconvert "
    "! video/x-raw,format=BGRx ! rtpgstpay mtu=2000000000 ! multipartmux ! fdsink sync=false"
)
_LENGTH = re.compile(rb"Content-Length: (\d+)\r\n\r\n")
# After RTP's twelve bytes: flags, and the type of an event if the packet is one.
_PACKET_HEADER = struct.Struct("12xBB6x")
_HAS_CAPS = 0x80


def launch(pipeline: list[str], name: str) -> Connection:
    """The frames of a pipeline that has no sink, given as gst-launch's words."""
    # nvarguscamerasrc logs to standard output, so frames get a pipe of their own.
    ours, theirs = os.pipe()
    _widen(ours)
    with os.fdopen(ours, "rb", buffering=0) as frames, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [LAUNCHER, "-q", *pipeline, *_TAIL.split(), f"fd={theirs}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                pass_fds=[theirs],
                start_new_session=True,
                # With SIGPIPE ignored, as in Python, a closed pipe shuts the pipeline down in
                # good order. That holds even when this process is killed.
                restore_signals=False,
            )
        finally:
            os.close(theirs)
        try:
            yield from _captures(frames)
        except EOFError as error:
            errors.seek(0)
            raise InputError(
                f"{name} gave no frame{_cause(errors.read(4096))}. Try it in {LAUNCHER}."
            ) from error
        finally:
            process.send_signal(signal.SIGINT)
            frames.close()  # a pipeline cannot stop while it is blocked in a write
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


def _captures(pipe: IO[bytes]) -> Connection:
    """Raises EOFError when the pipeline ends or stalls."""
    shape = (0, 0, 4)
    patience = _START_S
    while True:
        preamble = b""
        while not (length := _LENGTH.search(preamble)):
            preamble += _read(pipe, 1, patience)
        captured = time.monotonic()
        packet = _read(pipe, int(length[1]), _STALL_S)
        flags, event = _PACKET_HEADER.unpack_from(packet)
        start = _PACKET_HEADER.size
        if flags & _HAS_CAPS:
            caps_end = packet.index(0, start)
            sides = dict(re.findall(rb"(width|height)=\(int\)(\d+)", bytes(packet[start:caps_end])))
            shape = (int(sides[b"height"]), int(sides[b"width"]), 4)
            start = caps_end + 1
        if not event and start < len(packet):
            pixels = np.frombuffer(packet, np.uint8, offset=start)
            yield captured, pixels.reshape(shape), cv2.COLOR_BGRA2RGB
            patience = _STALL_S


def _read(pipe: IO[bytes], count: int, patience: float) -> bytearray:
    data = bytearray(count)
    rest = memoryview(data)
    while rest:
        ready = select.select([pipe], [], [], patience)[0]
        received = os.readv(pipe.fileno(), [rest]) if ready else 0
        if not received:
            raise EOFError
        rest = rest[received:]
    return data
