"""RTSP, MJPEG over HTTP, and videos at a URL."""

import math
import time
from dataclasses import replace

import cv2

from fs6d_edge.cameras.sources.base import Source
from fs6d_edge.cameras.sources.captures import frame_rate
from fs6d_edge.cameras.sources.codecs import codec_of
from fs6d_edge.cameras.sources.coded_sizes import unstretched
from fs6d_edge.cameras.sources.ffmpeg import open_capture
from fs6d_edge.cameras.sources.files import open_video
from fs6d_edge.cameras.sources.live import Capture, Connection, open_live
from fs6d_edge.cameras.sources.relay import stream_frames
from fs6d_edge.cameras.sources.secrets import host_of, without_credentials
from fs6d_edge.core.errors import InputError

_FIRST_OPEN_S = 10.0
_STALL_S = 1.2
# TCP loses no packets, and a short probe leaves no queue of old frames.
_LOW_DELAY = "rtsp_transport;tcp|flags;low_delay|analyzeduration;100000|fpsprobesize;0"
# A stream that stays this late for this long has a backlog, which only reconnecting clears.
_LATE_S = 0.25
_LATE_FOR_S = 1.0
# The most that a camera's clock may lose on ours, in seconds a second.
_CLOCK_DRIFT = 1e-3


def open_url(url: str) -> Source:
    """A live stream or, if it states how many frames it has, a video."""
    name = host_of(url)
    began = time.monotonic()
    capture = _open(url, open_s=_FIRST_OPEN_S, read_s=_STALL_S)
    if capture.get(cv2.CAP_PROP_FRAME_COUNT) > 0 and not _is_rtsp(url):
        capture.release()
        return _open_file(url, name)
    # A short wait finds a returned server sooner, but a camera may need long for a key frame.
    patience_s = max(_STALL_S, 2 * (time.monotonic() - began))

    def reconnect() -> Connection:
        yield from _frames(_open(url, open_s=patience_s, read_s=_STALL_S), url)

    first = _frames(capture, url)
    return open_live(name, without_credentials(url), first, reconnect, frame_rate(capture))


def _open_file(url: str, name: str) -> Source:
    def connect() -> cv2.VideoCapture:
        return _open(url, open_s=_FIRST_OPEN_S, read_s=_FIRST_OPEN_S)

    capture = connect()
    video = open_video(capture, name)
    return replace(video, frames=unstretched(video.pictures(), name, codec_of(capture), connect))


def _open(url: str, open_s: float, read_s: float) -> cv2.VideoCapture:
    capture = open_capture(url, _LOW_DELAY, open_s, read_s)
    if not capture.isOpened():
        raise InputError(
            f"Cannot open the stream at {host_of(url)}. Check the address and the password."
        )
    return capture


def _is_rtsp(url: str) -> bool:
    return url.startswith("rtsp")


class _StreamClock:
    """Puts a stream's time stamps on our clock, taking its quickest frame to have had no delay."""

    def __init__(self) -> None:
        self._offset = math.inf
        self._last_arrival = time.monotonic()

    def capture_time(self, stamp: float, arrival: float) -> float:
        drift = (arrival - self._last_arrival) * _CLOCK_DRIFT
        self._offset = min(self._offset + drift, arrival - stamp)
        self._last_arrival = arrival
        return stamp + self._offset


def _frames(capture: cv2.VideoCapture, url: str) -> Connection:
    """It ends when the stream does, and when its frames stay late or damaged."""
    clock = _StreamClock()
    last_on_time = time.monotonic()
    last_whole = time.monotonic()
    frames = stream_frames(capture, host_of(url))
    try:
        for stamp, decode in frames:
            now = time.monotonic()
            # RTSP's stamps show how long a frame was held up on its way. MJPEG has none, and
            # OpenCV 4.8 stamps only what it decodes.
            captured = clock.capture_time(stamp, now) if _is_rtsp(url) and stamp else now
            if now - captured < _LATE_S:
                last_on_time = now
            elif now - last_on_time > _LATE_FOR_S:
                return
            bgr = decode()
            if bgr is not None:
                last_whole = now
                yield Capture(captured, bgr, cv2.COLOR_BGR2RGB)
            elif now - last_whole > _STALL_S:
                return
    finally:
        frames.close()
        capture.release()
