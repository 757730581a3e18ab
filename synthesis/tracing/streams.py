"""Endless batches for the networks, made and kept on the training device."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import warp as wp

from fs6d_edge.core.arrays import Array
from fs6d_edge.synthesis.tracing.crops import Cropper
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.panoramas import PanoramaTracer, empty_panoramas
from fs6d_edge.synthesis.tracing.ring import Ring
from fs6d_edge.synthesis.tracing.tiles import TileTracer, empty_tiles
from fs6d_edge.synthesis.tracing.windows import WindowCutter

Arrays = dict[str, wp.array]
# How often a stored picture is used. On a CPU, tracing then takes under a third of training's time.
TILE_USES = 8.0
PANORAMA_USES = 14.0
# A store holds this many batches, so that a picture's uses lie far apart: 1 GB on a CPU.
_STORED_BATCHES = 200
# A GPU's batches are larger, and its stores stop at 2 GB.
_MOST_TILES = 12000
_MOST_PANORAMAS = 5400


class Source(Protocol):
    """Something that makes stored pictures: tiles or panoramas."""

    def fill(self, store: Any, rows: slice, seed: int) -> None:
        """Put new pictures in `rows` of `store`."""


@dataclass(frozen=True)
class Real:
    """Photographs, and their share of each batch."""

    source: Source
    share: float


class _Supply:
    """The rows of one store: renders first, then photographs."""

    def __init__(
        self, capacity: int, batch: int, uses: float, real: Real | None, seed: int
    ) -> None:
        self._rng = np.random.default_rng(seed)
        self._real = real
        self._batch = batch
        self.chunk = max(1, batch // 4)
        capacity = min(capacity, _STORED_BATCHES * batch)
        real_capacity = round(capacity * real.share) if real else 0
        self._renders = Ring(capacity - real_capacity, self.chunk, uses, self._rng)
        self._photographs = Ring(real_capacity, self.chunk, uses, self._rng)
        self.first_photograph = self._renders.capacity
        self.capacity = self._renders.capacity + self._photographs.capacity

    def seed(self) -> int:
        return int(self._rng.integers(2**31))

    def next_rows(self, tracer: Source, store: Any) -> Array:
        """Bring the store up to date, and choose a batch from it."""
        real_count = int(self._rng.binomial(self._batch, self._real.share)) if self._real else 0
        for rows in self._renders.stale(self._batch - real_count):
            tracer.fill(store, rows, self.seed())
        chosen = self._renders.draw(self._batch - real_count)
        if not self._real:
            return chosen
        first = self.first_photograph
        for rows in self._photographs.stale(real_count):
            moved = slice(first + rows.start, first + rows.stop)
            self._real.source.fill(store, moved, self.seed())
        return np.concatenate([chosen, first + self._photographs.draw(real_count)])

    def any_renders(self) -> Array:
        return self._renders.draw(self._batch)


def crop_batches(
    stock: Stock, batch: int, seed: int, real: Real | None = None, uses: float = TILE_USES
) -> Iterator[Arrays]:
    """Crops for the pose networks, with their labels."""
    supply = _Supply(_MOST_TILES, batch, uses, real, seed)
    tiles = empty_tiles(supply.capacity, stock.device)
    tracer = TileTracer(stock, supply.chunk)
    cropper = Cropper(stock, tiles, batch, supply.first_photograph)
    while True:
        rows = stock.array(supply.next_rows(tracer, tiles), int)
        yield cropper.cut(rows, stock.array(supply.any_renders(), int), supply.seed())


def window_batches(
    stock: Stock, focal_px: float, batch: int, seed: int, real: Real | None = None
) -> Iterator[Arrays]:
    """Windows for a detector that works at `focal_px`, with their boxes."""
    supply = _Supply(_MOST_PANORAMAS, batch, PANORAMA_USES, real, seed)
    panoramas = empty_panoramas(supply.capacity, stock)
    tracer = PanoramaTracer(stock, supply.chunk, focal_px)
    cutter = WindowCutter(stock, panoramas, batch, supply.first_photograph)
    while True:
        rows = stock.array(supply.next_rows(tracer, panoramas), int)
        yield cutter.cut(rows, supply.seed())
