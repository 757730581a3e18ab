"""Making pictures smaller, quickly and without aliasing."""

import cv2

from fs6d_edge.core.arrays import Array


def shrink(rgb: Array, width: int, height: int) -> Array:
    """Resize by halving first, which is several times faster than INTER_AREA at odd ratios."""
    while rgb.shape[1] > 2 * width and rgb.shape[0] > 2 * height:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    return cv2.resize(rgb, (width, height))


def shrink_to_width(rgb: Array, most: int) -> Array:
    """The picture in its own shape, and no wider than `most` pixels."""
    height, width = rgb.shape[:2]
    if width <= most:
        return rgb
    return shrink(rgb, most, max(1, height * most // width))
