"""Photographs stored as the tracer stores its pictures, so that one code path trains on both."""

from dataclasses import dataclass

import cv2
import numpy as np
import warp as wp

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import dehomogenise
from fs6d_edge.meshes.rasteriser import ALPHA, XYZ, XYZ_SCALE
from fs6d_edge.synthesis.tracing.layout import Sighting, Tile
from fs6d_edge.synthesis.tracing.library import Stock, blank_records
from fs6d_edge.synthesis.tracing.maths import BRIGHTEST
from fs6d_edge.synthesis.tracing.panoramas import PANORAMA_SIDE, SLOTS, Panoramas
from fs6d_edge.synthesis.tracing.streams import Real
from fs6d_edge.synthesis.tracing.tiles import Tiles, label_tiles
from fs6d_edge.training.photographs.pool import Cutout, Instance, LabelledFrame, Photographs

# With many photographs, they are this share of each network's samples.
_CROP_SHARE = 0.65
_WINDOW_SHARE = 0.5
# Crops are mostly near the way up that they were filmed, which is how they will be seen.
_UPRIGHT_SHARE = 0.75
# How often the surroundings are replaced. A network must not learn to look for the board.
_REPLACED_ON_BOARD = 0.85
_REPLACED_ELSEWHERE = 0.35
# The least and one past the greatest side of the box by which a silhouette is then widened.
_MARGINS_ON_BOARD_PX = (3, 9)
_MARGINS_ELSEWHERE_PX = (5, 15)
# This share of panoramas is aimed at a part, and misses it by up to this share of its side.
_AIMED_SHARE = 0.7
_MOST_MISS = 0.3
# A cutout's channel that says whether the photograph reaches a pixel.
_COVERED = 3


def real_crops(photographs: Photographs, stock: Stock) -> Real:
    """Photographs for the translation network."""
    return Real(_PhotoTiles(photographs, stock), _CROP_SHARE * photographs.weight)


def real_windows(photographs: Photographs, stock: Stock) -> Real:
    """Photographs for the detector."""
    return Real(_PhotoPanoramas(photographs, stock), _WINDOW_SHARE * photographs.weight)


@dataclass(frozen=True)
class _PhotoTiles:
    photographs: Photographs
    stock: Stock

    def fill(self, tiles: Tiles, rows: slice, seed: int) -> None:
        rng = np.random.default_rng(seed)
        cutouts = [self.photographs.cutout(rng) for _ in range(rows.start, rows.stop)]
        records = blank_records(Tile, len(cutouts))
        records["sighting"] = _sightings([cutout.instance for cutout in cutouts])
        records["focal_px"] = [cutout.focal_px for cutout in cutouts]
        records["standing"] = rng.random(len(cutouts)) < _UPRIGHT_SHARE
        tiles.records[rows].assign(records)
        tiles.pictures[rows].assign(np.stack([self._picture(cutout, rng) for cutout in cutouts]))
        geometry = self.stock.array(_geometry(cutouts), wp.vec4)
        label_tiles(self.stock, geometry, tiles.labels[rows])

    def _picture(self, cutout: Cutout, rng: np.random.Generator) -> Array:
        rgb = cutout.pixels[..., :_COVERED]
        silhouette = cutout.gbuffer[..., ALPHA]
        replaced_share = _REPLACED_ON_BOARD if cutout.on_board else _REPLACED_ELSEWHERE
        if rng.random() < replaced_share:
            # The cut is made outside the silhouette, so that its edge does not give the label away.
            margins = _MARGINS_ON_BOARD_PX if cutout.on_board else _MARGINS_ELSEWHERE_PX
            box = np.ones(rng.integers(*margins, size=2), np.uint8)
            rgb = _over_a_print(rgb, cv2.dilate(silhouette, box), self.stock, rng)
        return _stored(rgb, np.minimum(silhouette, cutout.pixels[..., _COVERED]))


@dataclass(frozen=True)
class _PhotoPanoramas:
    photographs: Photographs
    stock: Stock

    def fill(self, panoramas: Panoramas, rows: slice, seed: int) -> None:
        rng = np.random.default_rng(seed)
        for row in range(rows.start, rows.stop):
            self._fill_row(panoramas, row, rng)

    def _fill_row(self, panoramas: Panoramas, row: int, rng: np.random.Generator) -> None:
        frame = self.photographs.frame(rng)
        shift = np.eye(3)
        shift[:2, 2] = np.round(PANORAMA_SIDE / 2 - _centre(frame, rng))
        K = shift @ frame.K
        rgb = cv2.warpAffine(frame.pixels, shift[:2], (PANORAMA_SIDE, PANORAMA_SIDE))
        rims = [dehomogenise(instance.rim @ K.T) for instance in frame.instances]
        silhouettes = _filled(rims)
        if frame.on_board and rng.random() < _REPLACED_ON_BOARD:
            rgb = _over_a_print(rgb, silhouettes, self.stock, rng)
        is_labelled = np.isin(np.arange(len(self.stock.subjects)), frame.labelled)
        panoramas.pictures[row].assign(_stored(rgb, silhouettes))
        panoramas.intrinsics[row : row + 1].assign(K[None])
        panoramas.sightings[row].assign(_central_sightings(frame.instances, rims))
        panoramas.labelled[row].assign(is_labelled.astype(np.float32))


def _geometry(cutouts: list[Cutout]) -> Array:
    """Each pixel's point in the unit frame, and then the share of it that the part covers."""
    gbuffers = np.stack([cutout.gbuffer for cutout in cutouts]).astype(np.float32)
    coverage = gbuffers[..., ALPHA, None] / 255
    points = (gbuffers[..., XYZ : XYZ + 3] / XYZ_SCALE - 0.5) * (coverage > 0)
    return np.concatenate([points, coverage], axis=-1)


def _centre(frame: LabelledFrame, rng: np.random.Generator) -> Array:
    """A pixel of the frame, mostly near a part."""
    if frame.instances and rng.random() < _AIMED_SHARE:
        instance = frame.instances[rng.integers(len(frame.instances))]
        miss = rng.uniform(-_MOST_MISS, _MOST_MISS, 2) * PANORAMA_SIDE
        return dehomogenise(frame.K @ instance.pose.translation) + miss
    height, width, _ = frame.pixels.shape
    return rng.random(2) * (width, height)


def _filled(rims: list[Array]) -> Array:
    """A panorama's mask of all that lies within any of the rims."""
    mask = np.zeros((PANORAMA_SIDE, PANORAMA_SIDE), np.uint8)
    for rim in rims:
        cv2.fillConvexPoly(mask, rim.round().astype(np.int32), (255,))
    return mask


def _central_sightings(instances: list[Instance], rims: list[Array]) -> Array:
    """A panorama's slots, holding the instances that are nearest its centre."""
    away = [np.abs(rim.mean(0) - PANORAMA_SIDE / 2).max() for rim in rims]
    nearest = [instances[index] for index in np.argsort(away)[:SLOTS]]
    sightings = blank_records(Sighting, SLOTS)
    sightings[: len(nearest)] = _sightings(nearest)
    return sightings


def _sightings(instances: list[Instance]) -> Array:
    sightings = blank_records(Sighting, len(instances))
    for row, instance in enumerate(instances):
        pose = instance.pose
        sightings[row] = (instance.part, pose.rotation, pose.translation, instance.visible)
    return sightings


def _over_a_print(rgb: Array, kept: Array, stock: Stock, rng: np.random.Generator) -> Array:
    """`rgb` where the mask `kept` is set, and one of the stock's prints elsewhere."""
    height, width, _ = rgb.shape
    backdrop = cv2.resize(stock.prints[rng.integers(len(stock.prints))], (width, height))
    alpha = cv2.blur(kept, (3, 3)) / np.float32(255)
    return cv2.blendLinear(np.ascontiguousarray(rgb), backdrop, alpha, 1 - alpha)


def _stored(rgb: Array, visible: Array) -> Array:
    """As the tracer stores a picture: dimmed to leave room for highlights, and with its mask."""
    return np.dstack([cv2.convertScaleAbs(rgb, alpha=BRIGHTEST**-0.5), visible])
