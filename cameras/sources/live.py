"""A live source: a thread that keeps only the newest frame, and reconnects for ever."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import cv2
import numpy as np

from fs6d_edge.cameras.sources.base import Frame, Lost, Source
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError

_LOST_AFTER_S = 1.0
_HEARTBEAT_S = 0.5  # between one `Lost` and the next
_RETRY_S = 0.15
# A stop may come from a signal's handler, which must take no lock, so it is polled for.
_POLL_S = 0.1
# Long enough for a source to give up starting and then shut down.
_CLOSE_S = 16.0
# One row in so many tells most frames apart.
_SAMPLED_ROWS = slice(None, None, 64)

log = logging.getLogger("fs6d_edge")


class Capture(NamedTuple):
    """A picture as a connection gives it. Only those that are not dropped are made RGB."""

    time: float  # on the monotonic clock
    pixels: Array
    to_rgb: int  # the code for cv2.cvtColor


# A connection's frames. It ends, or raises InputError, when the camera is lost.
Connection = Generator[Capture, None, None]


def open_live(
    name: str, identity: str, first: Connection, reconnect: Callable[[], Connection], fps: float
) -> Source:
    """A source that gives no frame at the start is an error. After that it is only ever lost."""
    capture = next(first, None)
    if capture is None:
        raise InputError(f"{name} opened but gave no whole frame. Check its connection and mode.")
    reader = _Reader(name, capture, first, reconnect)
    return Source(name, reader.frames(), fps, identity=identity, stop=reader.stop)


class _Reader:
    """Its thread replaces the newest capture, and `frames` takes whichever is there."""

    def __init__(
        self, name: str, capture: Capture, first: Connection, reconnect: Callable[[], Connection]
    ) -> None:
        self._name = name
        self._newest = (0, capture)  # with its index, so that both change at once
        self._is_stopped = False
        self._arrived = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._read, args=(first, reconnect), daemon=True)
        self._thread.start()
        atexit.register(self._close)  # Python aborts if it exits while OpenCV is reading

    def stop(self) -> None:
        self._is_stopped = True

    def frames(self) -> Iterator[Frame | Lost]:
        next_index = 0
        dropped = 0
        is_lost = False
        deadline = time.monotonic() + _LOST_AFTER_S
        try:
            while not self._is_stopped:
                self._arrived.clear()
                index, capture = self._newest
                now = time.monotonic()
                if self._failure is not None:
                    raise self._failure
                if index >= next_index:
                    if is_lost:
                        log.info("%s is back", self._name)
                    dropped += index - next_index
                    next_index = index + 1
                    is_lost = False
                    deadline = now + _LOST_AFTER_S
                    yield _as_frame(capture, index, dropped)
                elif now >= deadline:
                    if not is_lost:
                        log.warning("%s is lost. Reconnecting.", self._name)
                    is_lost = True
                    deadline = now + _HEARTBEAT_S
                    yield Lost(time.time(), dropped)
                else:
                    self._arrived.wait(min(deadline - now, _POLL_S))
        finally:
            self._close()

    def _read(self, connection: Connection, reconnect: Callable[[], Connection]) -> None:
        while not self._is_stopped:
            try:
                with closing(connection):
                    for capture in connection:
                        self._keep(capture)
                        if self._is_stopped:
                            return
            except (InputError, OSError, cv2.error) as error:
                log.debug("%s: %s", self._name, error)
            except Exception as error:  # a bug must not pass for a lost camera
                self._failure = error
                return
            time.sleep(_RETRY_S)
            connection = reconnect()

    def _keep(self, capture: Capture) -> None:
        index, previous = self._newest
        # A sensor's noise never repeats, so a repeat keeps the first one's time.
        is_repeat = _same_pixels(capture.pixels, previous.pixels)
        self._newest = (index + 1, previous if is_repeat else capture)
        self._arrived.set()

    def _close(self) -> None:
        self.stop()
        self._thread.join(_CLOSE_S)
        atexit.unregister(self._close)


def _as_frame(capture: Capture, index: int, dropped: int) -> Frame:
    age = time.monotonic() - capture.time
    since_1970 = time.time() - age
    rgb = cv2.cvtColor(capture.pixels, capture.to_rgb)
    return Frame(index, since_1970, rgb, capture.time, dropped)


def _same_pixels(one: Array, other: Array) -> bool:
    return np.array_equal(one[_SAMPLED_ROWS], other[_SAMPLED_ROWS]) and np.array_equal(one, other)
