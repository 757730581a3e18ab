"""The reduced image that the detector sees."""

import math
from dataclasses import dataclass

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.shrinking import shrink

LEAST_SIDE = 64
# In focal lengths, the width of a frame that is 100° across. Wider ones are reduced further.
_WIDEST = 2.4
_MULTIPLE = 32  # of each side: the detector's greatest stride
_WEBCAM_SHAPE = (480, 640)
_WEBCAM_FOCAL_PX = 600.0
# Enlarging a frame adds nothing, but keeps a part at a size that the detector has learnt.
_MOST_ZOOM = 2.0
# The detector of format-1 bundles sees any frame at this many pixels.
_FIXED_PIXELS = 320 * 240
_FIXED_MULTIPLE = 16
_FIXED_GREATEST_SIDE = 640
_FIXED_TYPICAL_FOCAL_PX = 290.0


@dataclass(frozen=True)
class DetectorScale:
    """Frames are scaled to one focal length, so a part's size in pixels follows its distance alone.

    Without a focal length, as in format 1, they are scaled to a fixed number of pixels.
    """

    focal_px: float | None

    @property
    def typical_focal_px(self) -> float:
        """The focal length of a usual frame, once it is reduced."""
        return self.focal_px or _FIXED_TYPICAL_FOCAL_PX

    @property
    def greatest_side(self) -> int:
        """The most pixels that either side of a reduced frame can have."""
        if self.focal_px is None:
            return _FIXED_GREATEST_SIDE
        return math.ceil(self.focal_px * _WIDEST / _MULTIPLE) * _MULTIPLE

    @property
    def usual_shape(self) -> tuple[int, int]:
        """The height and width that a common webcam's frame is given."""
        return self._shape(*_WEBCAM_SHAPE, _WEBCAM_FOCAL_PX)

    def reduce(self, rgb: Array, camera_focal_px: float) -> Array:
        """The frame as the detector takes it, its shape kept as nearly as the strides allow."""
        height, width = self._shape(rgb.shape[0], rgb.shape[1], camera_focal_px)
        return shrink(rgb, width, height)

    def _shape(self, height: int, width: int, camera_focal_px: float) -> tuple[int, int]:
        if self.focal_px is None:
            multiple = _FIXED_MULTIPLE
            scale = math.sqrt(_FIXED_PIXELS / (height * width))
        else:
            multiple = _MULTIPLE
            fitting = self.greatest_side / max(height, width)
            scale = min(self.focal_px / camera_focal_px, fitting, _MOST_ZOOM)

        def scaled(side: int) -> int:
            rounded = round(side * scale / multiple) * multiple
            return min(max(rounded, LEAST_SIDE), self.greatest_side)

        return scaled(height), scaled(width)
