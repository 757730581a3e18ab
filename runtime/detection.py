"""Boxes from a frame."""

from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.detection_frame import DetectorScale
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.view import View

LEAST_SCORE = 0.25
# How high true boxes score depends on the object, so the bar also follows its best in the frame.
_SHARE_OF_BEST = 0.47
# Two boxes of one object that overlap more than this are one instance.
_SAME_INSTANCE = 0.6
# The columns of the detector's output.
SCORE = 0
OBJECT = 1
BOX = slice(2, 6)


@dataclass(frozen=True)
class Detection:
    """A box around one instance, hidden parts included."""

    index: int  # of the object in the bundle
    box: Array  # x0, y0, x1, y1 in the frame's pixels
    score: float

    def is_same_instance(self, other: "Detection") -> bool:
        """Whether both are of one object, in about one place."""
        return self.index == other.index and overlap(self.box, other.box) >= _SAME_INSTANCE


def detect(
    backend: Backend, scale: DetectorScale, view: View, least_score: float
) -> list[Detection]:
    """Every instance that scores so much, best first."""
    height, width, _ = view.rgb.shape
    small = scale.reduce(view.rgb, view.camera.focal_px)
    rows = backend.run(("detector",), {"image": small[None]}, ("detections",))["detections"]
    zoom = np.tile([width / small.shape[1], height / small.shape[0]], 2)
    found: list[Detection] = []
    for row in rows[rows[:, SCORE] >= least_score]:
        box = (row[BOX] + 0.5) * zoom - 0.5
        detection = Detection(int(row[OBJECT]), box, float(row[SCORE]))
        if not any(better.is_same_instance(detection) for better in found):
            found.append(detection)
    return found


def promising(found: list[Detection]) -> list[Detection]:
    """Those of `found`, best first, that are worth a pose. Each costs as much as the detector."""
    best = {detection.index: detection.score for detection in reversed(found)}
    return [one for one in found if one.score >= max(LEAST_SCORE, _SHARE_OF_BEST * best[one.index])]


def overlap(box: Array, other: Array) -> float:
    """Intersection over union."""
    left, top, right, bottom = box.tolist()
    other_left, other_top, other_right, other_bottom = other.tolist()
    shared_width = max(min(right, other_right) - max(left, other_left), 0)
    shared_height = max(min(bottom, other_bottom) - max(top, other_top), 0)
    shared = shared_width * shared_height
    area = (right - left) * (bottom - top)
    other_area = (other_right - other_left) * (other_bottom - other_top)
    return float(shared / max(area + other_area - shared, 1e-9))
