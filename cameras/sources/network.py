"""RTSP, MJPEG over HTTP, and videos at a URL."""

import time
from dataclasses import replace

import cv2

from fs6d_edge.cameras.sources.base import Source
from fs6d_edge.cameras.sources.codecs import codec_of
from fs6d_edge.cameras.sources.coded_sizes import unstretched
from fs6d_edge.cameras.sources.ffmpeg import open_capture
from fs6d_edge.cameras.sources.files import frame_rate, open_video
from fs6d_edge.cameras.sources.live import Connection, open_live
from fs6d_edge.cameras.sources.relay import stream_frames
from fs6d_edge.cameras.sources.secrets import host_of, without_credentials
from fs6d_edge.core.errors import InputError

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
        return _open_file(url, name)
    # A short wait finds a returned server sooner, but a camera may need long for a key frame.
    patience = max(_STALL_S, 2 * (time.monotonic() - began))

    def reconnect() -> Connection:
        yield from _frames(_open(url, patience), url)

    first = _frames(capture, url)
    return open_live(name, without_credentials(url), first, reconnect, frame_rate(capture))


def _open_file(url: str, name: str) -> Source:
    def connect() -> cv2.VideoCapture:
        return _open(url, _FIRST_OPEN_S, _FIRST_OPEN_S)

    capture = connect()
    video = open_video(capture, name)
    return replace(video, frames=unstretched(video.pictures(), name, codec_of(capture), connect))


def _open(url: str, open_s: float, read_s: float = _STALL_S) -> cv2.VideoCapture:
    capture = open_capture(url, _LOW_DELAY, open_s, read_s)
    if not capture.isOpened():
        raise InputError(
            f"Cannot open the stream at {host_of(url)}. Check the address and the password."
        )
    return capture


def _frames(capture: cv2.VideoCapture, url: str) -> Connection:
    """RTSP's time stamps show how long a frame was held up on its way. MJPEG has none."""
    offset, on_time = float("inf"), time.monotonic()
    previous = on_time
    last_whole = on_time
    frames = stream_frames(capture, host_of(url))
    try:
        for stamp, decode in frames:
            captured = now = time.monotonic()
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
        frames.close()
        capture.release()
