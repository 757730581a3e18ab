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
_AIMED_SHARE = 0.7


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
        gbuffers = np.stack([cutout.gbuffer for cutout in cutouts]).astype(np.float32)
        coverage = gbuffers[..., ALPHA, None] / 255
        points = (gbuffers[..., XYZ : XYZ + 3] / XYZ_SCALE - 0.5) * (coverage > 0)
        geometry = self.stock.array(np.concatenate([points, coverage], -1), wp.vec4)
        label_tiles(self.stock, geometry, tiles.labels[rows])

    def _picture(self, cutout: Cutout, rng: np.random.Generator) -> Array:
        rgb = cutout.pixels[..., :3]
        silhouette = cutout.gbuffer[..., ALPHA]
        if rng.random() < (_REPLACED_ON_BOARD if cutout.on_board else _REPLACED_ELSEWHERE):
            # The cut is made outside the silhouette, so that its edge does not give the label away.
            margins = rng.integers(3, 9, 2) if cutout.on_board else rng.integers(5, 15, 2)
            kept = cv2.dilate(silhouette, np.ones(margins, np.uint8))
            rgb = _over_a_print(rgb, kept, self.stock, rng)
        return _stored(rgb, np.minimum(silhouette, cutout.pixels[..., 3]))


@dataclass(frozen=True)
class _PhotoPanoramas:
    photographs: Photographs
    stock: Stock

    def fill(self, panoramas: Panoramas, rows: slice, seed: int) -> None:
        rng = np.random.default_rng(seed)
        for row in range(rows.start, rows.stop):
            frame = self.photographs.frame(rng)
            shift = np.eye(3)
            shift[:2, 2] = np.round(PANORAMA_SIDE / 2 - _centre(frame, rng))
            K = shift @ frame.K
            rgb = cv2.warpAffine(frame.pixels, shift[:2], (PANORAMA_SIDE, PANORAMA_SIDE))
            rims = [dehomogenise(instance.rim @ K.T) for instance in frame.instances]
            kept = np.zeros(rgb.shape[:2], np.uint8)
            for rim in rims:
                cv2.fillConvexPoly(kept, rim.round().astype(np.int32), (255,))
            if frame.on_board and rng.random() < _REPLACED_ON_BOARD:
                rgb = _over_a_print(rgb, kept, self.stock, rng)
            away = [np.abs(rim.mean(0) - PANORAMA_SIDE / 2).max() for rim in rims]
            nearest = [frame.instances[index] for index in np.argsort(away)[:SLOTS]]
            sightings = blank_records(Sighting, SLOTS)
            sightings[: len(nearest)] = _sightings(nearest)
            labelled = np.isin(np.arange(len(self.stock.subjects)), frame.labelled)
            panoramas.pictures[row].assign(_stored(rgb, kept))
            panoramas.intrinsics[row : row + 1].assign(K[None])
            panoramas.sightings[row].assign(sightings)
            panoramas.labelled[row].assign(labelled.astype(np.float32))


def _centre(frame: LabelledFrame, rng: np.random.Generator) -> Array:
    """A pixel of the frame, mostly near a part."""
    if frame.instances and rng.random() < _AIMED_SHARE:
        instance = frame.instances[rng.integers(len(frame.instances))]
        return dehomogenise(frame.K @ instance.t) + rng.uniform(-0.3, 0.3, 2) * PANORAMA_SIDE
    return rng.random(2) * frame.pixels.shape[1::-1]


def _sightings(instances: list[Instance]) -> Array:
    sightings = blank_records(Sighting, len(instances))
    for row, instance in enumerate(instances):
        sightings[row] = instance.part, instance.R, instance.t, instance.visible
    return sightings


def _over_a_print(rgb: Array, kept: Array, stock: Stock, rng: np.random.Generator) -> Array:
    backdrop = cv2.resize(stock.prints[rng.integers(len(stock.prints))], rgb.shape[1::-1])
    alpha = cv2.blur(kept, (3, 3)) / np.float32(255)
    return cv2.blendLinear(np.ascontiguousarray(rgb), backdrop, alpha, 1 - alpha)


def _stored(rgb: Array, visible: Array) -> Array:
    return np.dstack([cv2.convertScaleAbs(rgb, alpha=BRIGHTEST**-0.5), visible])
