"""A lit view, warped into an image and laid over what is there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import dehomogenise
from fs6d_edge.meshes.bank import Rendering
from fs6d_edge.synthesis.looks import Look, shade

# A layer reaches past its silhouette by a border, and by a share of its size for its shadow.
_BORDER_PX = 2
_SHADOW_ROOM = 0.15
# As shares of the silhouette's size.
_SHADOW_BLUR_RADII = (0.01, 0.07)
_MOST_SHADOW_SHIFT = 0.09
# A draw below zero gives no shadow.
_SHADOW_STRENGTHS = (-0.4, 0.9)
# A view that is reduced is sampled at every second pixel, but no more often than _MOST_TAPS
# along a side of each pixel of the image.
_PIXELS_A_TAP = 2
_MOST_TAPS = 4


@dataclass(frozen=True)
class Layer:
    """The pixels of `window` in a larger image. Light is multiplied by alpha."""

    window: tuple[slice, slice]
    light: Array
    alpha: Array
    box: Array  # x0, y0, x1, y1 of the whole silhouette, in or out of the image


def project_layer(view: Rendering, look: Look, projection: Array, shape: tuple[int, int]) -> Layer:
    """`projection` takes rays in the view's camera frame to the pixels of an image of `shape`."""
    rim = dehomogenise(view.rim @ projection.T)
    low = rim.min(0)
    high = rim.max(0)
    box = np.concatenate([low, high])
    size_px = _longer_side(box)

    height, width = shape
    margin = _BORDER_PX + _SHADOW_ROOM * size_px
    left, top = np.clip(low - margin, 0, (width, height)).astype(int)
    right, bottom = np.clip(high + margin, 0, (width, height)).astype(int)

    window_to_image = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    to_gbuffer = view.K @ np.linalg.inv(projection) @ window_to_image
    to_gbuffer = (to_gbuffer / to_gbuffer[2, 2]).astype(np.float32)
    reduction = len(view.gbuffer) / max(size_px, 1)
    taps = min(_MOST_TAPS, math.ceil(reduction / _PIXELS_A_TAP))
    light, alpha = shade(view.gbuffer, look, to_gbuffer, bottom - top, right - left, taps)
    return Layer((slice(top, bottom), slice(left, right)), light, alpha, box)


def lay_over(canvas: Array, layer: Layer, rng: np.random.Generator) -> None:
    """Composite in place, mostly with a soft shadow to one side."""
    if not layer.alpha.size:
        return
    size_px = _longer_side(layer.box)
    blur_side = 1 + 2 * int(size_px * rng.uniform(*_SHADOW_BLUR_RADII))
    shadow = cv2.blur(layer.alpha, (blur_side, blur_side))
    shift = rng.uniform(-_MOST_SHADOW_SHIFT, _MOST_SHADOW_SHIFT, 2) * size_px
    shift_x, shift_y = shift.astype(int)
    strength = max(0.0, rng.uniform(*_SHADOW_STRENGTHS))
    _composite(canvas[layer.window], layer.light, layer.alpha, shadow, shift_x, shift_y, strength)


def _longer_side(box: Array) -> float:
    low, high = box.reshape(2, 2)
    return float((high - low).max())


@njit(cache=True, fastmath=True)
def _composite(
    canvas: Array,
    light: Array,
    alpha: Array,
    shadow: Array,
    shift_x: int,
    shift_y: int,
    strength: float,
) -> None:
    height, width = alpha.shape
    for y in range(height):
        shadow_y = min(max(y + shift_y, 0), height - 1)
        for x in range(width):
            shadow_x = min(max(x + shift_x, 0), width - 1)
            darkness = strength * shadow[shadow_y, shadow_x]
            kept = np.float32((1 - alpha[y, x]) * (1 - darkness))
            for channel in range(3):
                canvas[y, x, channel] = canvas[y, x, channel] * kept + light[y, x, channel]
