"""Where a frame's time goes."""

from time import perf_counter

STAGES = ("detector", "crop", "networks", "refine", "confidence")


class Stopwatch:
    """`ms` holds the milliseconds spent in each stage since the last restart."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Begin a frame."""
        self.ms = dict.fromkeys(STAGES, 0.0)
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Charge the time since the last lap to `stage`."""
        now = perf_counter()
        self.ms[stage] += (now - self._last) * 1000
        self._last = now
