"""Real frames with the object painted out, or as another camera would have taken them."""

import cv2
import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.rigid import Rigid

# Both see about what LINEMOD's camera does, so that the object stays in view.
OTHER_CAMERAS = {
    "1280×960, f 1300, barrel k1 -0.4": Camera(1300, 1310, 590, 520, (-0.4, 0.15, 0, 0), 1280, 960),
    "848×480, f 490, pincushion k1 0.3": Camera(490, 490, 460, 225, (0.3, 0.05, 0, 0), 848, 480),
}
# The mask is widened by a square of this side, since a label is a few pixels out.
_WIDENING_PX = 7
_INPAINTING_RADIUS_PX = 3
# Distortion is undone by looking it up among these radii, in focal lengths.
_IDEAL_RADII = np.linspace(0, 2, 4000)


def paint_out(rgb: Array, camera: Camera, points: Array, pose: Rigid) -> Array:
    """A copy in which the convex hull of an object's `points` is filled in from around it."""
    pixels = camera.project(pose.apply(points)).round().astype(np.int32)
    mask = np.zeros(rgb.shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(pixels), (255,))
    widened = cv2.dilate(mask, np.ones((_WIDENING_PX, _WIDENING_PX), np.uint8))
    return cv2.inpaint(rgb, widened, _INPAINTING_RADIUS_PX, cv2.INPAINT_TELEA)


def resampling(source: Camera, target: Camera) -> tuple[Array, Array]:
    """cv2.remap's maps from an ideal `source` to a `target` with radial distortion.

    They do without `Camera`'s own lens model, so that they can be used to test it.
    """
    assert target.width and target.height
    rows, columns = np.indices((target.height, target.width), float)
    x = (columns - target.cx) / target.fx
    y = (rows - target.cy) / target.fy
    k1, k2, *_ = target.distortion
    distorted_radii = _IDEAL_RADII * (1 + k1 * _IDEAL_RADII**2 + k2 * _IDEAL_RADII**4)
    radius = np.hypot(x, y) + 1e-9
    scale = np.interp(radius, distorted_radii, _IDEAL_RADII) / radius
    source_x = x * scale * source.fx + source.cx
    source_y = y * scale * source.fy + source.cy
    return source_x.astype(np.float32), source_y.astype(np.float32)
