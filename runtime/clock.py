"""The time between a camera's frames, counted in its usual steps."""

import statistics
from collections import deque

_REMEMBERED_INTERVALS = 15
# After a gap of more steps than this, where things were says little of where they are.
_LONGEST_GAP = 30.0


class FrameClock:
    """Learns the usual interval from the times that it is given."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._intervals: deque[float] = deque(maxlen=_REMEMBERED_INTERVALS)

    def steps_to(self, time: float | None) -> float | None:
        """Since the last frame: one if either has no time, and None after a break."""
        last = self._last
        self._last = time
        if time is None or last is None or time == last:
            return 1.0
        if time < last:
            return None
        self._intervals.append(time - last)
        steps = (time - last) / statistics.median_low(self._intervals)
        return steps if steps <= _LONGEST_GAP else None
