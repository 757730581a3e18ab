"""Which stored pictures to make anew, and which to use: tracing costs more than training."""

from collections.abc import Iterator

import numpy as np

from fs6d_edge.core.arrays import Array

# Until there are this many batches' worth, pictures are made faster than they are used.
_LEAST_BATCHES = 4


class Ring:
    """Rows of a store, refilled in turn, `chunk` at a time. Each is used about `uses` times."""

    def __init__(self, capacity: int, chunk: int, uses: float, rng: np.random.Generator) -> None:
        self.capacity = max(1, capacity // chunk) * chunk
        self.chunk = chunk
        self._uses = uses
        self._rng = rng
        self._made = 0
        self._owed = 0.0

    def stale(self, count: int) -> Iterator[slice]:
        """The rows to fill before `count` more are used."""
        self._owed += count / self._uses
        least = min(self.capacity, max(1, _LEAST_BATCHES * count))
        while self._owed > 0 or self._made < least:
            start = self._made % self.capacity
            yield slice(start, start + self.chunk)
            self._made += self.chunk
            self._owed = max(self._owed - self.chunk, -self.chunk)

    def draw(self, count: int) -> Array:
        """Rows that have been filled."""
        return self._rng.integers(min(self._made, self.capacity), size=count, dtype=np.int32)
