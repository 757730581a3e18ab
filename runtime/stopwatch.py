"""Where a frame's time goes."""

from time import perf_counter

STAGES = ("detector", "crop", "networks", "refine", "confidence")


class Stopwatch:
    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.ms, self._last = dict.fromkeys(STAGES, 0.0), perf_counter()

    def lap(self, stage: str) -> None:
        """Charge the time since the last lap to `stage`."""
        now = perf_counter()
        self.ms[stage] += (now - self._last) * 1000
        self._last = now
