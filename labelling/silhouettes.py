"""A labelled part's mask, and BOP's facts about it. Nothing is known of what hides the part."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from fs6d_edge.cameras.sources.base import Size
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import dehomogenise
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.meshes.rasteriser import Rasteriser

# The window in which a part is drawn starts so far before it, and is so much larger.
_MARGIN_PX = 1
_SLACK_PX = 4
# In frames. It bounds the memory that a part very near the camera can take.
_LARGEST_WINDOW = 2


@dataclass(frozen=True)
class Silhouette:
    """Where a part is in one frame."""

    mask: Array  # of the frame's size: 255 on the part, and 0 elsewhere
    details: dict[str, Any]  # its entry in scene_gt_info.json


def draw_silhouette(rasteriser: Rasteriser, unit_pose: Rigid, K: Array, size: Size) -> Silhouette:
    """The part is drawn whole, in a window of its own, to tell how much is outside the frame."""
    pixels = dehomogenise(rasteriser.homogeneous_pixels(unit_pose, K))
    corner = np.floor(pixels.min(0)).astype(int) - _MARGIN_PX
    side = min(int(np.ptp(pixels, axis=0).max()) + _SLACK_PX, _LARGEST_WINDOW * max(size))
    window_K = K.copy()
    window_K[:2, 2] -= corner
    faces, _ = rasteriser.visibility(unit_pose, window_K, side)
    whole = np.where(faces >= 0, np.uint8(255), np.uint8(0))
    to_frame = np.column_stack([np.eye(2), corner])
    mask = cv2.warpAffine(whole, to_frame, size, flags=cv2.INTER_NEAREST)
    return Silhouette(mask, _details(whole, corner, mask))


def _details(whole: Array, corner: Array, mask: Array) -> dict[str, Any]:
    left, top = corner.tolist()
    x, y, width, height = cv2.boundingRect(whole)
    whole_area = cv2.countNonZero(whole)
    visible_area = cv2.countNonZero(mask)
    return {
        "bbox_obj": [left + x, top + y, width, height],
        "bbox_visib": list(cv2.boundingRect(mask)),
        "px_count_all": whole_area,
        "px_count_visib": visible_area,
        "visib_fract": visible_area / max(whole_area, 1),
    }
