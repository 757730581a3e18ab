"""Boxes from a frame."""

from dataclasses import dataclass

import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.runtime.backends.base import Backend

# Two boxes of one object that overlap more than this are one instance.
SAME_INSTANCE = 0.6
# How high true boxes score depends on the object, so the bar also follows its best in the frame.
LEAST_SCORE, _SHARE_OF_BEST = 0.25, 0.47


@dataclass(frozen=True)
class Detection:
    index: int  # of the object in the bundle
    box: Array  # x0, y0, x1, y1 in the frame's pixels, hidden parts included
    score: float


def detect(
    backend: Backend, scale: DetectorScale, rgb: Array, camera: Camera, least_score: float
) -> list[Detection]:
    """Best first."""
    small = scale.reduce(rgb, camera.focal_px)
    rows = backend.run(("detector",), {"image": small[None]}, ("detections",))["detections"]
    zoom = np.tile([rgb.shape[1] / small.shape[1], rgb.shape[0] / small.shape[0]], 2)
    found: list[Detection] = []
    for row in rows[rows[:, 0] >= least_score]:
        index, box = int(row[1]), (row[2:] + 0.5) * zoom - 0.5
        if all(d.index != index or overlap(d.box, box) < SAME_INSTANCE for d in found):
            found.append(Detection(index, box, float(row[0])))
    return found


def promising(found: list[Detection]) -> list[Detection]:
    """Those of `found`, best first, that are worth a pose. Each costs as much as the detector."""
    best = {detection.index: detection.score for detection in reversed(found)}
    return [d for d in found if d.score >= max(LEAST_SCORE, _SHARE_OF_BEST * best[d.index])]


def overlap(a: Array, b: Array) -> float:
    """Intersection over union."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.tolist(), b.tolist()
    shared = max(min(ax1, bx1) - max(ax0, bx0), 0) * max(min(ay1, by1) - max(ay0, by0), 0)
    return float(shared / max((ax1 - ax0) * (ay1 - ay0) + (bx1 - bx0) * (by1 - by0) - shared, 1e-9))
