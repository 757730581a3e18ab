"""Real frames with the object painted out, or as another camera would have taken them."""

import cv2
import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import transform

# Both see about what LINEMOD's camera does, so that the object stays in view.
OTHER_CAMERAS = {
    "1280×960, f 1300, barrel k1 -0.4": Camera(1300, 1310, 590, 520, (-0.4, 0.15, 0, 0), 1280, 960),
    "848×480, f 490, pincushion k1 0.3": Camera(490, 490, 460, 225, (0.3, 0.05, 0, 0), 848, 480),
}


def paint_out(rgb: Array, camera: Camera, points: Array, T_camera_object: Array) -> Array:
    mask = np.zeros(rgb.shape[:2], np.uint8)
    hull = cv2.convexHull(
        camera.project(transform(T_camera_object, points)).round().astype(np.int32)
    )
    cv2.fillConvexPoly(mask, hull, (255,))
    return cv2.inpaint(rgb, cv2.dilate(mask, np.ones((7, 7), np.uint8)), 3, cv2.INPAINT_TELEA)


def resampling(source: Camera, target: Camera) -> tuple[Array, Array]:
    """cv2.remap's maps from an ideal `source` to a `target` with radial distortion."""
    assert target.width and target.height
    y, x = np.indices((target.height, target.width), float)
    x, y = (x - target.cx) / target.fx, (y - target.cy) / target.fy
    (k1, k2, *_), radii, bent = target.distortion, np.linspace(0, 2, 4000), np.hypot(x, y) + 1e-9
    scale = np.interp(bent, radii * (1 + k1 * radii**2 + k2 * radii**4), radii) / bent
    return (x * scale * source.fx + source.cx).astype(np.float32), (
        y * scale * source.fy + source.cy
    ).astype(np.float32)
