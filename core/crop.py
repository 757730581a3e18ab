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
PADDING = 1.3
# The backdrop of templates. Dark grey keeps the edges of black and of white parts.
TEMPLATE_GREY = 50
# The outline map is a signed distance in crop pixels, positive inside, clipped to this.
OUTLINE_REACH_PX = 6.0
# Depth over focal length of a typical object, in diameters: centres the regressed value on zero.
TYPICAL_DEPTH = 0.55


@cache
def pixel_centres(side: int) -> Array:
    """(side, side, 2) crop coordinates of the pixels of a square image."""
    line = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
    return np.stack(np.meshgrid(line, line), -1)


@dataclass(frozen=True)
class CropCamera:
    R_crop_camera: Array
    focal: float

    @classmethod
    def from_silhouette(cls, rays: Array) -> "CropCamera":
        """Frame the box of (n, 3) rays, given in the real camera's frame."""
        R = look_along(rays.mean(0))
        points = dehomogenise(rays @ R.T)
        low, high = points.min(0), points.max(0)
        size = max(float((high - low).max()), 1e-6)
        return cls(look_along(homogeneous((low + high) / 2)) @ R, 2 / (PADDING * size))

    def moved(self, shift: Array, zoom: float) -> "CropCamera":
        """Aimed at crop coordinates `shift`, and magnified."""
        turn = look_along(np.array([shift[0], shift[1], self.focal]))
        return CropCamera(turn @ self.R_crop_camera, self.focal * zoom)

    def offset(self, other: "CropCamera") -> float:
        """How far the other's framing is from this one's, as a share of the crop's side."""
        shift = math.hypot(*self.R_crop_camera[:2] @ other.R_crop_camera[2]) * self.focal / 2
        return max(shift, abs(math.log(other.focal / self.focal)))

    def as_matrix(self, side: int = CROP_SIDE) -> Array:
        """3x3, from rays in the real camera's frame to the crop's pixels."""
        focal, centre = self.focal * side / 2, (side - 1) / 2
        return np.array([[focal, 0, centre], [0, focal, centre], [0, 0, 1]]) @ self.R_crop_camera

    def encode_translation(self, t_crop: Array) -> Array:
        """The centre's place in the crop, and log depth over focal length; t in diameters."""
        x, y, z = t_crop
        depth = math.log(z / (self.focal * TYPICAL_DEPTH))
        return np.array([x / z * self.focal, y / z * self.focal, depth])

    def decode_translation(self, code: Array) -> Array:
        scale = math.exp(code[2]) * TYPICAL_DEPTH
        return np.array([code[0], code[1], self.focal], np.float64) * scale
