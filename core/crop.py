"""The virtual pinhole camera through which the pose networks see an object.

It shares the real camera's centre, so going between the two is a rotation, and exact. Crop
coordinates run from -1 to 1 across the image, and `focal` is in those units.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import dehomogenise, homogeneous, look_along

CROP_SIDE = 128
MAP_SIDE = 64
# A crop's side, over the longer side of the box that it frames.
PADDING = 1.3
# The backdrop of templates. Dark grey keeps the edges of black and of white parts.
TEMPLATE_GREY = 50
# The outline map is a signed distance in crop pixels, positive inside, clipped to this.
OUTLINE_REACH_PX = 6.0
# Depth over focal length of a typical object, in diameters: centres the regressed value on zero.
TYPICAL_DEPTH = 0.55
# Keeps the focal length finite for a silhouette that is one point.
_LEAST_BOX_SIDE = 1e-6


@cache
def pixel_centres(side: int) -> Array:
    """(side, side, 2) crop coordinates of the pixels of a square image."""
    line = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
    return np.stack(np.meshgrid(line, line), -1)


@dataclass(frozen=True)
class CropCamera:
    """The real camera, turned towards an object and zoomed in on it."""

    R_crop_camera: Array
    focal: float

    @classmethod
    def from_silhouette(cls, rays: Array) -> "CropCamera":
        """Frame the box of (n, 3) rays, given in the real camera's frame."""
        rough_aim = look_along(rays.mean(0))
        points = dehomogenise(rays @ rough_aim.T)
        low = points.min(0)
        high = points.max(0)
        centring = look_along(homogeneous((low + high) / 2))
        box_side = max(float((high - low).max()), _LEAST_BOX_SIDE)
        return cls(centring @ rough_aim, 2 / (PADDING * box_side))

    def moved(self, shift: Array, zoom: float) -> "CropCamera":
        """Aimed at crop coordinates `shift`, and magnified."""
        turn = look_along(np.array([shift[0], shift[1], self.focal]))
        return CropCamera(turn @ self.R_crop_camera, self.focal * zoom)

    def offset(self, other: "CropCamera") -> float:
        """How far the other's framing is from this one's, as a share of the crop's side."""
        other_axis = other.R_crop_camera[2]
        x, y = self.R_crop_camera[:2] @ other_axis
        shift = math.hypot(x, y) * self.focal / 2
        zoom = abs(math.log(other.focal / self.focal))
        return max(shift, zoom)

    def as_matrix(self, side: int = CROP_SIDE) -> Array:
        """3x3, from rays in the real camera's frame to the crop's pixels."""
        focal_px = self.focal * side / 2
        centre = (side - 1) / 2
        K = np.array([[focal_px, 0, centre], [0, focal_px, centre], [0, 0, 1]])
        return K @ self.R_crop_camera

    def encode_translation(self, t_crop: Array) -> Array:
        """The centre's place in the crop, and log depth over focal length; t in diameters."""
        x, y, z = t_crop
        log_depth = math.log(z / (self.focal * TYPICAL_DEPTH))
        return np.array([x / z * self.focal, y / z * self.focal, log_depth])

    def decode_translation(self, code: Array) -> Array:
        """The inverse of `encode_translation`."""
        x, y, log_depth = code
        depth_over_focal = math.exp(log_depth) * TYPICAL_DEPTH
        return np.array([x, y, self.focal], np.float64) * depth_over_focal
