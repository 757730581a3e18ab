"""From a box in the frame to the picture that the virtual camera takes."""

import math

import cv2
import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, CropCamera
from fs6d_edge.core.detection_frame import shrink

# The networks train on crops with up to this many frame pixels to each of their own.
_MOST_SHRINK = 1.4
_FAR_OUTSIDE_PX = 1e6


def aim_at_box(camera: Camera, box: Array) -> CropCamera:
    x0, y0, x1, y1 = box
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    return CropCamera.from_silhouette(camera.rays(np.array([[x0, y], [x1, y], [x, y0], [x, y1]])))


def take_crop(rgb: Array, camera: Camera, view: CropCamera) -> Array:
    """One remap turns the camera and undoes lens distortion. Beyond the frame it is black."""
    R = view.R_crop_camera
    x, y = camera.maps_for(R, view.as_matrix() @ R.T, (CROP_SIDE, CROP_SIDE))
    if camera.fisheye:  # it maps rays from behind the camera to infinity
        x = x.clip(-_FAR_OUTSIDE_PX, _FAR_OUTSIDE_PX)
        y = y.clip(-_FAR_OUTSIDE_PX, _FAR_OUTSIDE_PX)
    m = CROP_SIDE // 2
    step = float(np.hypot(x[m, m + 1] - x[m, m], y[m, m + 1] - y[m, m]))
    if step > _MOST_SHRINK:
        # Filter first, and only the part that the crop covers.
        x0, x1 = np.clip([x.min() - 2 * step, x.max() + 2 * step], 0, rgb.shape[1]).astype(int)
        y0, y1 = np.clip([y.min() - 2 * step, y.max() + 2 * step], 0, rgb.shape[0]).astype(int)
        # Whole blocks of pixels, so that each halving is exact.
        block = 2 ** int(math.log2(step / _MOST_SHRINK))
        x1, y1 = x1 - (x1 - x0) % block, y1 - (y1 - y0) % block
        width, height = (round(side * _MOST_SHRINK / step) for side in (x1 - x0, y1 - y0))
        if min(width, height) > 0:
            rgb = shrink(rgb[y0:y1, x0:x1], width, height)
            x = (x + np.float32(0.5 - x0)) * np.float32(width / (x1 - x0)) - np.float32(0.5)
            y = (y + np.float32(0.5 - y0)) * np.float32(height / (y1 - y0)) - np.float32(0.5)
    return cv2.remap(rgb, x, y, cv2.INTER_LINEAR)
