"""From a box in the frame to the picture that the virtual camera takes."""

import math

import cv2
import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE, CropCamera
from fs6d_edge.core.shrinking import shrink
from fs6d_edge.runtime.view import View

# The networks train on crops with up to this many frame pixels to each of their own.
_MOST_SHRINK = 1.4
_FAR_OUTSIDE_PX = 1e6
# In the crop's pixels: what the filter reads beyond the crop's edge.
_FILTER_MARGIN = 2


def aim_at_box(camera: Camera, box: Array) -> CropCamera:
    """The crop that frames the middles of the box's four sides."""
    left, top, right, bottom = box
    x = (left + right) / 2
    y = (top + bottom) / 2
    sides = np.array([[left, y], [right, y], [x, top], [x, bottom]])
    return CropCamera.from_silhouette(camera.rays(sides))


def take_crop(view: View, crop: CropCamera) -> Array:
    """One remap turns the camera and undoes lens distortion. Beyond the frame it is black."""
    turn = crop.R_crop_camera
    x, y = view.camera.maps_for(turn, crop.as_matrix() @ turn.T, (CROP_SIDE, CROP_SIDE))
    if view.camera.fisheye:  # it maps rays from behind the camera to infinity
        x = x.clip(-_FAR_OUTSIDE_PX, _FAR_OUTSIDE_PX)
        y = y.clip(-_FAR_OUTSIDE_PX, _FAR_OUTSIDE_PX)
    middle = (CROP_SIDE // 2, CROP_SIDE // 2)
    beside = (CROP_SIDE // 2, CROP_SIDE // 2 + 1)
    stride = float(np.hypot(x[beside] - x[middle], y[beside] - y[middle]))
    if stride > _MOST_SHRINK:
        return _filtered_remap(view.rgb, x, y, stride)
    return cv2.remap(view.rgb, x, y, cv2.INTER_LINEAR)


def _filtered_remap(rgb: Array, x: Array, y: Array, stride: float) -> Array:
    """For maps that step over `stride` pixels. Only the part that they cover is filtered."""
    columns = _covered(x, stride, rgb.shape[1])
    rows = _covered(y, stride, rgb.shape[0])
    width = round((columns.stop - columns.start) * _MOST_SHRINK / stride)
    height = round((rows.stop - rows.start) * _MOST_SHRINK / stride)
    if min(width, height) <= 0:
        return cv2.remap(rgb, x, y, cv2.INTER_LINEAR)
    small = shrink(rgb[rows, columns], width, height)
    return cv2.remap(small, _shrunk(x, columns, width), _shrunk(y, rows, height), cv2.INTER_LINEAR)


def _covered(coordinates: Array, stride: float, limit: int) -> slice:
    """In whole blocks of pixels, so that each halving is exact."""
    margin = _FILTER_MARGIN * stride
    ends = np.clip([coordinates.min() - margin, coordinates.max() + margin], 0, limit)
    start, stop = ends.astype(int)
    block = 2 ** int(math.log2(stride / _MOST_SHRINK))
    return slice(start, stop - (stop - start) % block)


def _shrunk(coordinates: Array, covered: slice, size: int) -> Array:
    scale = np.float32(size / (covered.stop - covered.start))
    return (coordinates + np.float32(0.5 - covered.start)) * scale - np.float32(0.5)
