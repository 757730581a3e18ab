"""The time between a camera's frames."""

import statistics
from collections import deque
from typing import NamedTuple

_REMEMBERED_INTERVALS = 15
# After a gap of more steps than this, where things were says little of where they are.
_LONGEST_GAP = 30.0
# Frames that are stamped on arrival can come in bursts, which must not pass for fast motion.
_SHORTEST_STEP = 0.5


class Interval(NamedTuple):
    """From the last frame to this one."""

    seconds: float
    steps: float  # in the camera's usual intervals
    is_break: bool = False  # time went backwards, or too much of it passed


class FrameClock:
    """Learns the usual interval from the times that it is given. Until then that is a second."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._usual = 1.0
        self._intervals: deque[float] = deque(maxlen=_REMEMBERED_INTERVALS)

    def interval_to(self, time: float | None) -> Interval:
        """It is the usual one if either frame has no time, and after a break."""
        last = self._last
        self._last = time
        if time is None or last is None or time == last:
            return Interval(self._usual, 1.0)
        if time < last:
            return Interval(self._usual, 1.0, is_break=True)
        self._intervals.append(time - last)
        self._usual = statistics.median_low(self._intervals)
        steps = max((time - last) / self._usual, _SHORTEST_STEP)
        if steps > _LONGEST_GAP:
            return Interval(self._usual, 1.0, is_break=True)
        return Interval(steps * self._usual, steps)
