"""Tiles: stored pictures of one part each, with its labels, from which crops are cut."""

import warp as wp

from fs6d_edge.synthesis.tracing.layout import Tile, lay_out_tiles
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.outlines import REACH_PX, measure_edges, pack_labels
from fs6d_edge.synthesis.tracing.tracer import Tracer

TILE_SIDE = 144
_SLOTS = 8


@wp.struct
class Tiles:
    """A store of tiles, one to a row of each array."""

    records: wp.array[Tile]
    pictures: wp.array3d[wp.vec4ub]  # the last channel is where the part is visible
    labels: wp.array3d[wp.vec4ub]


def empty_tiles(count: int, device: str) -> Tiles:
    """Room for `count` tiles, at 166 kB each."""
    tiles = Tiles()
    tiles.records = wp.empty(count, Tile, device)
    tiles.pictures = wp.empty((count, TILE_SIDE, TILE_SIDE), wp.vec4ub, device)
    tiles.labels = wp.empty_like(tiles.pictures)
    return tiles


def label_tiles(stock: Stock, geometry: wp.array, labels: wp.array) -> None:
    """Fill `labels` from each pixel's point of the part and its coverage."""
    distances = wp.full(geometry.shape, float(REACH_PX), float, stock.device)
    stock.launch(measure_edges, geometry.shape, geometry, distances)
    stock.launch(pack_labels, geometry.shape, geometry, distances, labels)


class TileTracer:
    """Makes `count` tiles at a time."""

    def __init__(self, stock: Stock, count: int) -> None:
        self._stock = stock
        self._tracer = Tracer(stock, count, TILE_SIDE, _SLOTS)

    def fill(self, tiles: Tiles, rows: slice, seed: int) -> None:
        """Trace and label new tiles in `rows`."""
        records = tiles.records[rows]
        inputs = [self._stock.library, seed, TILE_SIDE, self._tracer.scenes, records]
        self._stock.launch(lay_out_tiles, len(records), *inputs)
        self._tracer.trace(tiles.pictures[rows])
        label_tiles(self._stock, self._tracer.geometry, tiles.labels[rows])
