"""RTSP, MJPEG over HTTP, and videos at a URL."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from fs6d_edge.core.errors import InputError
from fs6d_edge.runtime.sources.base import Source
from fs6d_edge.runtime.sources.decoders import decoder_for
from fs6d_edge.runtime.sources.files import frame_rate, open_video
from fs6d_edge.runtime.sources.live import Connection, open_live
from fs6d_edge.runtime.sources.secrets import host_of, without_credentials

_FIRST_OPEN_S, _STALL_S = 10.0, 1.2
# TCP loses no packets, and a short probe leaves no queue of old frames.
_LOW_DELAY = "rtsp_transport;tcp|flags;low_delay|analyzeduration;100000|fpsprobesize;0"
# A stream that stays this late for this long has a backlog, which only reconnecting clears.
_LATE_S, _LATE_FOR_S = 0.25, 1.0
_CLOCK_DRIFT = 1e-3


def open_url(url: str) -> Source:
    name, began = host_of(url), time.monotonic()
    capture = _open(url, _FIRST_OPEN_S)
    if capture.get(cv2.CAP_PROP_FRAME_COUNT) > 0 and not url.startswith("rtsp"):
        capture.release()
        return open_video(_open(url, _FIRST_OPEN_S, _FIRST_OPEN_S), name)
    # A short wait finds a returned server sooner, but a camera may need long for a key frame.
    patience = max(_STALL_S, 2 * (time.monotonic() - began))

    def reconnect() -> Connection:
        yield from _frames(_open(url, patience), url)

    first = _frames(capture, url)
    return open_live(name, without_credentials(url), first, reconnect, frame_rate(capture))


def _open(url: str, open_s: float, read_s: float = _STALL_S) -> cv2.VideoCapture:
    settings = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, round(open_s * 1000)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(read_s * 1000)),
        *(cv2.CAP_PROP_N_THREADS, 1),  # each further thread holds a frame back
    ]
    with _ffmpeg_options():
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, settings)
    if not capture.isOpened():
        raise InputError(
            f"Cannot open the stream at {host_of(url)}. Check the address and the password."
        )
    return capture


@contextmanager
def _ffmpeg_options() -> Iterator[None]:
    """OpenCV takes them only from the environment. The user's own come first."""
    name = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
    ours = name not in os.environ
    os.environ.setdefault(name, _LOW_DELAY)
    try:
        yield
    finally:
        if ours:
            os.environ.pop(name, None)


def _frames(capture: cv2.VideoCapture, url: str) -> Connection:
    """RTSP's time stamps show how long a frame was held up on its way. MJPEG has none."""
    offset, on_time = float("inf"), time.monotonic()
    previous = on_time
    last_whole = on_time
    decode = decoder_for(capture, host_of(url))
    try:
        while capture.grab():
            captured = now = time.monotonic()
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if url.startswith("rtsp") and stamp:  # OpenCV 4.8 stamps only what it decodes
                offset = min(offset + (now - previous) * _CLOCK_DRIFT, now - stamp)
                captured, previous = stamp + offset, now
            on_time = now if now - captured < _LATE_S else on_time
            if now - on_time > _LATE_FOR_S:
                return
            if (bgr := decode()) is not None:
                last_whole = now
                yield captured, bgr, cv2.COLOR_BGR2RGB
            elif now - last_whole > _STALL_S:
                return
    finally:
        capture.release()
