"""A G-buffer to light, under one set of lamps and one finish, in numba."""

from typing import NamedTuple

import numpy as np
from numba import njit

from fs6d_edge.core.arrays import Array
from fs6d_edge.meshes.rasteriser import ALBEDO, ALPHA, CHANNELS, NORMAL, OPENNESS, XYZ

# Where each kind of light begins among the channels of a look's sphere.
DIFFUSE = 0
SPECULAR = 3
# The column of a look's `recolour` that is added, and multiplies no colour.
_OFFSET = 3
# Of 255. Below this there is no surface, and dividing by the cover would not be safe.
_LEAST_COVER = 1e-3


class Look(NamedTuple):
    """All that shading needs besides the G-buffer. It is a tuple so that numba can read it."""

    recolour: Array  # (3, 4) affine map on the mesh's colours
    sphere: Array  # (side, side, 6) diffuse and specular light, by normal
    shadow: Array  # (side, side) share of direct light, across the G-buffer
    ambient: Array  # (3,)
    diffuse_gain: np.float32
    specular_gain: np.float32
    occlusion_gain: np.float32  # how much darker hollows are
    bounce_gain: np.float32  # of the light that the part reflects onto itself
    # The sphere is turned about the line of sight, so that one sphere gives many looks.
    turn_cos: np.float32
    turn_sin: np.float32


@njit(cache=True, fastmath=True, error_model="numpy")
def shade(
    gbuffer: Array, look: Look, to_gbuffer: Array, height: int, width: int, taps: int
) -> tuple[Array, Array]:
    """The light and alpha of a picture, whose pixels the homography `to_gbuffer` maps.

    Each pixel is the mean of `taps` × `taps` samples.
    """
    light = np.zeros((height, width, 3), np.float32)
    alpha = np.zeros((height, width), np.float32)
    surface = np.zeros(CHANNELS, np.float32)
    side = len(gbuffer)
    shadow_side = len(look.shadow)
    for row in range(height * taps):
        y = row // taps
        sample_y = (row + 0.5) / taps - 0.5
        for column in range(width * taps):
            sample_x = (column + 0.5) / taps - 0.5
            u, v = _mapped(to_gbuffer, sample_x, sample_y)
            if not (0 <= u < side - 1 and 0 <= v < side - 1):
                continue
            cover = _read_surface(gbuffer, u, v, surface)
            if cover < _LEAST_COVER:
                continue
            x = column // taps
            share = cover / (255 * taps * taps)
            unshadowed = look.shadow[int(v * shadow_side / side), int(u * shadow_side / side)]
            alpha[y, x] += share
            _add_light(light, y, x, share, look, surface, unshadowed)
    return light, alpha


@njit(inline="always")
def _mapped(homography: Array, x: float, y: float) -> tuple[float, float]:
    scale = 1 / (homography[2, 0] * x + homography[2, 1] * y + homography[2, 2])
    u = (homography[0, 0] * x + homography[0, 1] * y + homography[0, 2]) * scale
    v = (homography[1, 0] * x + homography[1, 1] * y + homography[1, 2]) * scale
    return u, v


@njit(inline="always")
def _read_surface(gbuffer: Array, u: float, v: float, surface: Array) -> float:
    """Fill `surface` with colour, normal and openness in 0..1, and return the cover in 0..255.

    The four pixels around (u, v) are weighted by their alpha, so that empty ones add no black.
    """
    left = int(u)
    top = int(v)
    across = u - left
    down = v - top
    top_left = (1 - across) * (1 - down) * gbuffer[top, left, ALPHA]
    top_right = across * (1 - down) * gbuffer[top, left + 1, ALPHA]
    bottom_left = (1 - across) * down * gbuffer[top + 1, left, ALPHA]
    bottom_right = across * down * gbuffer[top + 1, left + 1, ALPHA]
    cover = top_left + top_right + bottom_left + bottom_right
    if cover >= _LEAST_COVER:
        scale = 1 / (255 * cover)
        for channel in range(XYZ):
            surface[channel] = scale * (
                top_left * gbuffer[top, left, channel]
                + top_right * gbuffer[top, left + 1, channel]
                + bottom_left * gbuffer[top + 1, left, channel]
                + bottom_right * gbuffer[top + 1, left + 1, channel]
            )
    return cover


@njit(inline="always")
def _add_light(
    light: Array, y: int, x: int, share: float, look: Look, surface: Array, unshadowed: float
) -> None:
    """Add to a pixel `share` of the light that leaves `surface`."""
    row, column = _place_on_sphere(look, surface)
    openness = 1 - look.occlusion_gain * (1 - surface[OPENNESS])
    lit = unshadowed * openness
    for channel in range(3):
        colour = look.recolour[channel, _OFFSET]
        for source in range(3):
            colour += look.recolour[channel, source] * surface[ALBEDO + source]
        albedo = max(colour, 0.0) ** 2
        diffuse = look.diffuse_gain * lit * look.sphere[row, column, DIFFUSE + channel]
        specular = look.specular_gain * lit * look.sphere[row, column, SPECULAR + channel]
        incoming = look.ambient[channel] * openness + diffuse
        scattered = albedo * (incoming + look.bounce_gain * albedo)
        light[y, x, channel] += share * (scattered + specular)


@njit(inline="always")
def _place_on_sphere(look: Look, surface: Array) -> tuple[int, int]:
    """The row and column at which the look's sphere has the surface's normal."""
    side = len(look.sphere)
    x = surface[NORMAL] - 0.5
    y = surface[NORMAL + 1] - 0.5
    row = int((look.turn_sin * x + look.turn_cos * y + 0.5) * side)
    column = int((look.turn_cos * x - look.turn_sin * y + 0.5) * side)
    return min(max(row, 0), side - 1), min(max(column, 0), side - 1)
