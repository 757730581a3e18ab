"""A lit view, warped into an image and laid over what is there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import dehomogenise
from fs6d_edge.meshes.bank import Rendering
from fs6d_edge.meshes.rasteriser import (
    ALBEDO,
    ALPHA,
    CHANNELS,
    NORMAL,
    OPENNESS,
    XYZ,
)
from fs6d_edge.synthesis.lighting import Look


@dataclass(frozen=True)
class Layer:
    """The pixels of `window` in a larger image. Light is multiplied by alpha."""

    window: tuple[slice, slice]
    light: Array
    alpha: Array
    box: Array  # x0, y0, x1, y1 of the whole silhouette, in or out of the image


def project_layer(view: Rendering, look: Look, projection: Array, shape: tuple[int, ...]) -> Layer:
    """`projection` takes rays in the view's camera frame to the image's pixels."""
    rim = dehomogenise(view.rim @ projection.T)
    low, high = rim.min(0), rim.max(0)
    size = float((high - low).max())
    margin, limits = 2 + 0.15 * size, (shape[1], shape[0])  # room for the shadow
    x0, y0 = np.clip(low - margin, 0, limits).astype(int)
    x1, y1 = np.clip(high + margin, 0, limits).astype(int)
    to_gbuffer = view.K @ np.linalg.inv(projection) @ [[1, 0, x0], [0, 1, y0], [0, 0, 1]]
    taps = min(4, math.ceil(len(view.gbuffer) / max(size, 1) / 2))
    light, alpha = _shade(
        view.gbuffer, (to_gbuffer / to_gbuffer[2, 2]).astype(np.float32), y1 - y0, x1 - x0, taps,
        look.recolour, look.sphere, look.shadow, look.ambient, look.gains,
    )  # fmt: skip
    return Layer((slice(y0, y1), slice(x0, x1)), light, alpha, np.concatenate([low, high]))


def lay_over(canvas: Array, layer: Layer, rng: np.random.Generator) -> None:
    """Composite in place, mostly with a soft shadow to one side."""
    if not layer.alpha.size:
        return
    size = float((layer.box[2:] - layer.box[:2]).max())
    softness = 1 + 2 * int(size * rng.uniform(0.01, 0.07))
    dx, dy = (rng.uniform(-0.09, 0.09, 2) * size).astype(int)
    shadow = cv2.blur(layer.alpha, (softness, softness))
    strength = max(0.0, rng.uniform(-0.4, 0.9))
    _composite(canvas[layer.window], layer.light, layer.alpha, shadow, dx, dy, strength)


@njit(cache=True, fastmath=True)
def _composite(
    canvas: Array, light: Array, alpha: Array, shadow: Array, dx: int, dy: int, strength: float
) -> None:
    height, width = alpha.shape
    for y in range(height):
        for x in range(width):
            dark = shadow[min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)]
            kept = np.float32((1 - alpha[y, x]) * (1 - strength * dark))
            for k in range(3):
                canvas[y, x, k] = canvas[y, x, k] * kept + light[y, x, k]


@njit(cache=True, fastmath=True, error_model="numpy")
def _shade(
    gbuffer: Array, H: Array, height: int, width: int, taps: int,
    recolour: Array, sphere: Array, shadow: Array, ambient: Array, gains: Array,
) -> tuple[Array, Array]:  # fmt: skip
    light = np.zeros((height, width, 3), np.float32)
    alpha = np.zeros((height, width), np.float32)
    side, last = len(gbuffer), len(sphere) - 1
    g = np.zeros(CHANNELS, np.float32)
    for row in range(height * taps):
        y, py = row // taps, (row + 0.5) / taps - 0.5
        for column in range(width * taps):
            px = (column + 0.5) / taps - 0.5
            w = 1 / (H[2, 0] * px + H[2, 1] * py + H[2, 2])
            u = (H[0, 0] * px + H[0, 1] * py + H[0, 2]) * w
            v = (H[1, 0] * px + H[1, 1] * py + H[1, 2]) * w
            if not (0 <= u < side - 1 and 0 <= v < side - 1):
                continue
            j, i = int(u), int(v)
            fu, fv = u - j, v - i
            w00 = (1 - fu) * (1 - fv) * gbuffer[i, j, ALPHA]
            w01 = fu * (1 - fv) * gbuffer[i, j + 1, ALPHA]
            w10 = (1 - fu) * fv * gbuffer[i + 1, j, ALPHA]
            w11 = fu * fv * gbuffer[i + 1, j + 1, ALPHA]
            cover = w00 + w01 + w10 + w11
            if cover < 1e-3:
                continue
            scale = 1 / (255 * cover)
            for k in range(XYZ):
                upper = w00 * gbuffer[i, j, k] + w01 * gbuffer[i, j + 1, k]
                g[k] = (upper + w10 * gbuffer[i + 1, j, k] + w11 * gbuffer[i + 1, j + 1, k]) * scale
            x, share = column // taps, cover / (255 * taps * taps)
            nx, ny = g[NORMAL] - 0.5, g[NORMAL + 1] - 0.5
            si = min(max(int((gains[5] * nx + gains[4] * ny + 0.5) * (last + 1)), 0), last)
            sj = min(max(int((gains[4] * nx - gains[5] * ny + 0.5) * (last + 1)), 0), last)
            openness = 1 - gains[2] * (1 - g[OPENNESS])
            lit = shadow[int(v * len(shadow) / side), int(u * len(shadow) / side)] * openness
            alpha[y, x] += share
            for k in range(3):
                colour = recolour[k, 3]
                for c in range(3):
                    colour += recolour[k, c] * g[ALBEDO + c]
                albedo = max(colour, 0.0) ** 2
                incoming = ambient[k] * openness + gains[0] * lit * sphere[si, sj, k]
                outgoing = albedo * (incoming + gains[3] * albedo)
                light[y, x, k] += share * (outgoing + gains[1] * lit * sphere[si, sj, 3 + k])
    return light, alpha
