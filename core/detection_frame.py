"""The reduced image that the detector sees."""

import math

import cv2

from fs6d_edge.core.arrays import Array

DETECTOR_PIXELS = 320 * 240
DETECTOR_SIDES = (64, 640)
_MULTIPLE = 16


def reduce_for_detector(rgb: Array) -> Array:
    """Any frame at about DETECTOR_PIXELS, its shape kept as nearly as the strides allow."""
    height, width = rgb.shape[:2]
    scale = math.sqrt(DETECTOR_PIXELS / (height * width))
    least, most = DETECTOR_SIDES
    size = [
        min(max(round(s * scale / _MULTIPLE) * _MULTIPLE, least), most) for s in (width, height)
    ]
    return shrink(rgb, size[0], size[1])


def shrink_to_width(rgb: Array, most: int) -> Array:
    height, width = rgb.shape[:2]
    return rgb if width <= most else shrink(rgb, most, max(1, height * most // width))


def shrink(rgb: Array, width: int, height: int) -> Array:
    """Resize without aliasing, by halving: several times faster than INTER_AREA at odd ratios."""
    while rgb.shape[1] > 2 * width and rgb.shape[0] > 2 * height:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    return cv2.resize(rgb, (width, height))
