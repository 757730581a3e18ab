"""A live source: a thread that keeps only the newest frame, and reconnects for ever."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import cv2
import numpy as np

from fs6d_edge.cameras.sources.base import Frame, Lost, Source
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError

# A capture time on the monotonic clock, the pixels, and the cv2 code that makes them RGB.
Capture = tuple[float, Array, int]
# A connection's frames. It ends, or raises InputError, when the camera is lost.
Connection = Generator[Capture, None, None]

_LOST_AFTER_S, _HEARTBEAT_S, _RETRY_S = 1.0, 0.5, 0.15
# Long enough for a source to give up starting and then shut down.
_CLOSE_S = 16.0
log = logging.getLogger("fs6d_edge")


def open_live(
    name: str, identity: str, first: Connection, reconnect: Callable[[], Connection], fps: float
) -> Source:
    """A source that gives no frame at the start is an error. After that it is only ever lost."""
    capture = next(first, None)
    if capture is None:
        raise InputError(f"{name} opened but gave no whole frame. Check its connection and mode.")
    reader = _Reader(name, capture, first, reconnect)
    return Source(name, reader.frames(), fps, identity=identity, stop=reader.stop)


def _same_pixels(one: Array, other: Array) -> bool:
    """A few rows tell most frames apart."""
    return np.array_equal(one[::64], other[::64]) and np.array_equal(one, other)


class _Reader:
    def __init__(
        self, name: str, capture: Capture, first: Connection, reconnect: Callable[[], Connection]
    ) -> None:
        self._name, self._newest, self._stopped = name, (0, capture), False
        self._arrived, self._failure = threading.Event(), list[Exception]()
        self._thread = threading.Thread(target=self._read, args=(first, reconnect), daemon=True)
        self._thread.start()
        atexit.register(self._close)  # Python aborts if it exits while OpenCV is reading

    def stop(self) -> None:
        self._stopped = True

    def frames(self) -> Iterator[Frame | Lost]:
        given, last, lost, due = 0, -1, False, time.monotonic() + _LOST_AFTER_S
        try:
            while not self._stopped:
                self._arrived.clear()
                (index, (captured, pixels, code)), now = self._newest, time.monotonic()
                if self._failure:
                    raise self._failure[0]
                if index > last:
                    if lost:
                        log.info("%s is back", self._name)
                    rgb, stamp = cv2.cvtColor(pixels, code), time.time() - (now - captured)
                    yield Frame(index, stamp, rgb, captured, index - given)
                    given, last, lost, due = given + 1, index, False, now + _LOST_AFTER_S
                elif now >= due:
                    if not lost:
                        log.warning("%s is lost. Reconnecting.", self._name)
                    yield Lost(time.time(), last + 1 - given)
                    lost, due = True, now + _HEARTBEAT_S
                else:
                    self._arrived.wait(min(due - now, 0.1))
        finally:
            self._close()

    def _read(self, connection: Connection, reconnect: Callable[[], Connection]) -> None:
        while not self._stopped:
            try:
                with closing(connection):
                    for capture in connection:
                        index, previous = self._newest
                        # A sensor's noise never repeats, so a repeat keeps the first one's time.
                        repeated = _same_pixels(capture[1], previous[1])
                        self._newest = (index + 1, previous if repeated else capture)
                        self._arrived.set()
                        if self._stopped:
                            return
            except (InputError, OSError, cv2.error) as error:
                log.debug("%s: %s", self._name, error)
            except Exception as error:  # a bug must not pass for a lost camera
                self._failure.append(error)
                return
            time.sleep(_RETRY_S)
            connection = reconnect()

    def _close(self) -> None:
        self.stop()
        self._thread.join(_CLOSE_S)
        atexit.unregister(self._close)
