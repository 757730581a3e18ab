"""Meshes to G-buffers, in numba: no OpenGL.

A G-buffer is (side, side, CHANNELS) uint8. Colour, normal and xyz are means over the covered part
of the pixel, so an edge pixel holds the surface's values and ALPHA says how much of it is covered.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import area_vectors, dehomogenise, unit
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.rigid import Rigid

# The first channel of each thing that a G-buffer holds.
ALBEDO = 0  # red, green and blue
NORMAL = 3  # x and y in the camera's frame, stored as (n + 1) * 127.5
OPENNESS = 5  # the share of ambient light that reaches the point
XYZ = 6
ALPHA = 9
CHANNELS = 10
RGB = slice(ALBEDO, ALBEDO + 3)
# Unit-frame coordinates lie within ±0.5, and are stored as (x + 0.5) * 255.
XYZ_SCALE = 255.0

# What `visibility` gives for a pixel: the weights of its face's first two corners, and its depth.
_WEIGHT_A = 0
_WEIGHT_B = 1
_DEPTH = 2
# From a G-buffer's pixels to those of its 2 × 2 samples.
_TO_SAMPLES = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
_SAMPLES = 4
# A vertex normal further than this from its face's marks a sharp edge, which stays sharp.
_COS_CREASE = math.cos(math.radians(32))
# The openness that a point loses for each diameter by which it lies below its surroundings.
_HOLLOW_DARKENING = 14
# A face with less than this, in square pixels, is seen edge on.
_LEAST_AREA = 1e-9
# Faces reach this far past their edges, in weight, so that rounding opens no crack between two.
_OVERLAP = 1e-5


class _Surface(NamedTuple):
    """A mesh's arrays and its `corner_normals`, as a tuple so that numba can read them."""

    faces: Array
    vertices: Array
    normals: Array
    colours: Array
    uv: Array
    face_texture: Array
    textures: Array


def corner_normals(mesh: Mesh) -> Array:
    """(faces, 3, 3) unit normals: smooth, but for sharp edges."""
    areas = area_vectors(mesh.vertices[mesh.faces])
    # Files repeat a vertex at texture seams, and STL at every face.
    _, place_of_vertex = np.unique(mesh.vertices, axis=0, return_inverse=True)
    places = place_of_vertex.ravel()[mesh.faces]
    sums = np.zeros_like(mesh.vertices)
    np.add.at(sums, places.ravel(), areas.repeat(3, 0))
    smooth = unit(sums)[places]
    flat = unit(areas)[:, None]
    is_sharp = (smooth * flat).sum(-1, keepdims=True) < _COS_CREASE
    return np.where(is_sharp, flat, smooth).astype(np.float32)


class Rasteriser:
    """Draws one mesh into square pictures. Poses are of its unit frame, in diameters."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self._surface = _Surface(
            faces=mesh.faces,
            vertices=mesh.vertices,
            normals=corner_normals(mesh),
            colours=mesh.colours,
            uv=mesh.uv,
            face_texture=mesh.face_texture,
            textures=mesh.textures,
        )

    def homogeneous_pixels(self, pose: Rigid, K: Array) -> Array:
        """Each vertex as K @ (its place in the camera's frame), in float32."""
        turn = (K @ pose.rotation).astype(np.float32)
        return self.mesh.vertices @ turn.T + (K @ pose.translation).astype(np.float32)

    def vertex_rays(self, pose: Rigid) -> Array:
        """(n, 2): where the ray to each vertex crosses the plane z = 1."""
        return dehomogenise(self.homogeneous_pixels(pose, np.eye(3)))

    def visibility(self, pose: Rigid, K: Array, side: int) -> tuple[Array, Array]:
        """For each pixel, the nearest face (-1 for none) and the point on it.

        A point is the weights of the face's first two corners, and then its depth. K takes camera
        rays to pixels. The whole mesh must be in front of the camera.
        """
        return _visibility(self.homogeneous_pixels(pose, K), self.mesh.faces, side)

    def surface_points(self, face: Array, weights: Array) -> Array:
        """Unit-frame points from samples of `visibility`."""
        a, b, c = np.moveaxis(self.mesh.vertices[self.mesh.faces[face]], -2, 0)
        return c + (a - c) * weights[..., _WEIGHT_A, None] + (b - c) * weights[..., _WEIGHT_B, None]

    def gbuffer(self, pose: Rigid, K: Array, side: int) -> Array:
        """Rendered with four samples a pixel."""
        nearest, weights = self.visibility(pose, _TO_SAMPLES @ K, 2 * side)
        rotation = pose.rotation.astype(np.float32)
        gbuffer, depth = _resolve(nearest, weights, self._surface, rotation)
        gbuffer[..., OPENNESS] = _openness(depth, gbuffer[..., ALPHA] > 0) * 255
        return gbuffer


def _openness(depth: Array, is_covered: Array) -> Array:
    """Points deeper than their surroundings get less ambient light."""
    odd_side = len(depth) // 5 | 1
    window = (odd_side, odd_side)
    covered_share = cv2.blur(is_covered.astype(np.float32), window)
    depth_around = cv2.blur(depth, window) / np.maximum(covered_share, 1e-3)
    return np.clip(1 - _HOLLOW_DARKENING * (depth - depth_around), 0, 1)


@njit(cache=True, fastmath=True, nogil=True)
def _visibility(projected: Array, faces: Array, side: int) -> tuple[Array, Array]:
    nearest = np.full((side, side), -1, np.int32)
    weights = np.zeros((side, side, 3), np.float32)
    inverse_depths = np.float32(1) / projected[:, 2]
    u = projected[:, 0] * inverse_depths
    v = projected[:, 1] * inverse_depths
    for face in range(len(faces)):
        a, b, c = _corners(faces, face)
        pixel_a = (u[a], v[a])
        pixel_b = (u[b], v[b])
        pixel_c = (u[c], v[c])
        area = _doubled_area(pixel_a, pixel_b, pixel_c)
        if abs(area) < _LEAST_AREA:
            continue
        inverse_area = 1 / area
        left, right = _span(u[a], u[b], u[c], side)
        top, bottom = _span(v[a], v[b], v[c], side)
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                share_a = _doubled_area((x, y), pixel_b, pixel_c) * inverse_area
                share_b = _doubled_area((x, y), pixel_c, pixel_a) * inverse_area
                share_c = 1 - share_a - share_b
                if min(share_a, share_b, share_c) < -_OVERLAP:
                    continue
                # It is the inverse of depth that changes evenly across the picture.
                from_a = share_a * inverse_depths[a]
                from_b = share_b * inverse_depths[b]
                from_c = share_c * inverse_depths[c]
                depth = 1 / (from_a + from_b + from_c)
                if nearest[y, x] < 0 or depth < weights[y, x, _DEPTH]:
                    nearest[y, x] = face
                    weights[y, x, _WEIGHT_A] = from_a * depth
                    weights[y, x, _WEIGHT_B] = from_b * depth
                    weights[y, x, _DEPTH] = depth
    return nearest, weights


@njit(inline="always")
def _corners(faces: Array, face: int) -> tuple[int, int, int]:
    return faces[face, 0], faces[face, 1], faces[face, 2]


@njit(inline="always")
def _doubled_area(a: tuple[float, float], b: tuple[float, float], c: tuple[float, float]) -> float:
    """Of the triangle of three pixels. Its sign says which way round they go."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])


@njit(inline="always")
def _span(a: float, b: float, c: float, side: int) -> tuple[int, int]:
    """Along one axis, the first and last pixel of the picture between three coordinates."""
    return max(0, math.ceil(min(a, b, c))), min(side - 1, math.floor(max(a, b, c)))


@njit(cache=True, fastmath=True, nogil=True)
def _resolve(
    nearest: Array, weights: Array, surface: _Surface, rotation: Array
) -> tuple[Array, Array]:
    """The G-buffer but for its openness, and each pixel's depth, from `_visibility`'s samples."""
    side = len(nearest) // 2
    gbuffer = np.zeros((side, side, CHANNELS), np.uint8)
    depth = np.zeros((side, side), np.float32)
    total = np.zeros(CHANNELS, np.float32)
    normal = np.zeros(3, np.float32)
    for y in range(side):
        for x in range(side):
            count = 0
            for sample in range(_SAMPLES):
                row = 2 * y + sample // 2
                column = 2 * x + sample % 2
                face = nearest[row, column]
                if face < 0:
                    continue
                if count == 0:
                    total[:] = 0
                count += 1
                weight_a = weights[row, column, _WEIGHT_A]
                weight_b = weights[row, column, _WEIGHT_B]
                mix = (weight_a, weight_b, 1 - weight_a - weight_b)
                depth[y, x] += weights[row, column, _DEPTH]
                _add_albedo(total, surface, face, mix)
                _add_point(total, surface, face, mix)
                _add_normal(total, surface, face, mix, rotation, normal)
            if count:
                for channel in range(ALPHA):
                    gbuffer[y, x, channel] = min(max(total[channel] / count + 0.5, 0), 255)
                gbuffer[y, x, ALPHA] = count * (255 / _SAMPLES) + 0.5
                depth[y, x] /= count
    return gbuffer, depth


# The weights of a face's three corners at one point.
_Mix = tuple[float, float, float]


@njit(inline="always")
def _blend(values: Array, corners: tuple[int, int, int], mix: _Mix, column: int) -> float:
    """One column of the vertices' `values`, at a point between three of them."""
    a, b, c = corners
    return mix[0] * values[a, column] + mix[1] * values[b, column] + mix[2] * values[c, column]


@njit(inline="always")
def _add_albedo(total: Array, surface: _Surface, face: int, mix: _Mix) -> None:
    corners = _corners(surface.faces, face)
    texture = surface.face_texture[face]
    row = 0
    column = 0
    if texture >= 0:
        texels = surface.textures.shape[1]
        column = math.floor(_blend(surface.uv, corners, mix, 0) * texels) % texels
        row = math.floor(-_blend(surface.uv, corners, mix, 1) * texels) % texels
    for channel in range(3):
        colour = _blend(surface.colours, corners, mix, channel)
        if texture >= 0:
            colour *= surface.textures[texture, row, column, channel] / 255
        total[ALBEDO + channel] += colour


@njit(inline="always")
def _add_point(total: Array, surface: _Surface, face: int, mix: _Mix) -> None:
    corners = _corners(surface.faces, face)
    for axis in range(3):
        total[XYZ + axis] += (_blend(surface.vertices, corners, mix, axis) + 0.5) * XYZ_SCALE


@njit(inline="always")
def _add_normal(
    total: Array, surface: _Surface, face: int, mix: _Mix, rotation: Array, normal: Array
) -> None:
    """`normal` is room to work in."""
    for axis in range(3):
        normal[axis] = (
            mix[0] * surface.normals[face, 0, axis]
            + mix[1] * surface.normals[face, 1, axis]
            + mix[2] * surface.normals[face, 2, axis]
        )
    # Whatever the winding, the side that is seen faces the camera.
    faces_away = _turned(rotation, normal, 2) > 0
    for axis in range(2):
        component = _turned(rotation, normal, axis)
        if faces_away:
            component = -component
        total[NORMAL + axis] += (component + 1) * 127.5


@njit(inline="always")
def _turned(rotation: Array, vector: Array, axis: int) -> float:
    """One component of rotation @ vector."""
    return (
        rotation[axis, 0] * vector[0]
        + rotation[axis, 1] * vector[1]
        + rotation[axis, 2] * vector[2]
    )
