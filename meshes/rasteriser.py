"""Meshes to G-buffers, in numba: no OpenGL.

A G-buffer is (side, side, CHANNELS) uint8. Colour, normal and xyz are means over the covered part
of the pixel, so an edge pixel holds the surface's values and ALPHA says how much of it is covered.
"""

import math

import cv2
import numpy as np
from numba import njit

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import area_vectors, unit
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.rigid import Rigid

ALBEDO, NORMAL, OPENNESS, XYZ, ALPHA, CHANNELS = 0, 3, 5, 6, 9, 10
# Unit-frame coordinates lie within ±0.5, and are stored as (x + 0.5) * 255.
XYZ_SCALE = 255.0
# A vertex normal further than this from its face's marks a sharp edge, which stays sharp.
_COS_CREASE = math.cos(math.radians(32))


def corner_normals(mesh: Mesh) -> Array:
    """(faces, 3, 3) unit normals: smooth, but for sharp edges."""
    cross = area_vectors(mesh.vertices[mesh.faces])
    # Files repeat a vertex at texture seams, and STL at every face.
    merged = np.unique(mesh.vertices, axis=0, return_inverse=True)[1].ravel()[mesh.faces]
    smooth = np.zeros_like(mesh.vertices)
    np.add.at(smooth, merged.ravel(), cross.repeat(3, 0))
    flat = unit(cross)[:, None]
    corners = unit(smooth)[merged]
    sharp = (corners * flat).sum(-1, keepdims=True) < _COS_CREASE
    return np.where(sharp, flat, corners).astype(np.float32)


class Rasteriser:
    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self._normals = corner_normals(mesh)

    def homogeneous_pixels(self, pose: Rigid, K: Array) -> Array:
        """Each vertex as K @ (its place in the camera's frame), in float32."""
        turn = (K @ pose.rotation).astype(np.float32)
        return self.mesh.vertices @ turn.T + (K @ pose.translation).astype(np.float32)

    def visibility(self, pose: Rigid, K: Array, side: int) -> tuple[Array, Array]:
        """For each pixel, the nearest face (-1 for none) and (w0, w1, depth) of the point on it.

        K takes camera rays to pixels. The whole mesh must be in front of the camera.
        """
        return _visibility(self.homogeneous_pixels(pose, K), self.mesh.faces, side)

    def surface_points(self, face: Array, weights: Array) -> Array:
        """Unit-frame points from samples of `visibility`."""
        a, b, c = np.moveaxis(self.mesh.vertices[self.mesh.faces[face]], -2, 0)
        return c + (a - c) * weights[..., :1] + (b - c) * weights[..., 1:2]

    def gbuffer(self, pose: Rigid, K: Array, side: int) -> Array:
        """Rendered with four samples a pixel."""
        doubled = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ K
        face, weights = self.visibility(pose, doubled, 2 * side)
        m = self.mesh
        out, depth = _resolve(
            face, weights, m.faces, m.vertices, self._normals, m.colours, m.uv, m.face_texture,
            m.textures, pose.rotation.astype(np.float32),
        )  # fmt: skip
        # Points deeper than their surroundings get less ambient light.
        covered, window = (out[..., ALPHA] > 0).astype(np.float32), (side // 5 | 1,) * 2
        around = cv2.blur(depth, window) / np.maximum(cv2.blur(covered, window), 1e-3)
        out[..., OPENNESS] = np.clip(1 - 14 * (depth - around), 0, 1) * 255
        return out


@njit(cache=True, fastmath=True, nogil=True)
def _visibility(projected: Array, faces: Array, side: int) -> tuple[Array, Array]:
    face = np.full((side, side), -1, np.int32)
    weights = np.zeros((side, side, 3), np.float32)
    w = np.float32(1) / projected[:, 2]
    u, v = projected[:, 0] * w, projected[:, 1] * w
    for index in range(len(faces)):
        a, b, c = faces[index, 0], faces[index, 1], faces[index, 2]
        ua, ub, uc, va, vb, vc = u[a], u[b], u[c], v[a], v[b], v[c]
        area = (ub - ua) * (vc - va) - (uc - ua) * (vb - va)
        if abs(area) < 1e-9:
            continue
        left, right = max(0, math.ceil(min(ua, ub, uc))), min(side - 1, math.floor(max(ua, ub, uc)))
        top, bottom = max(0, math.ceil(min(va, vb, vc))), min(side - 1, math.floor(max(va, vb, vc)))
        inverse = 1 / area
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                la = ((ub - x) * (vc - y) - (uc - x) * (vb - y)) * inverse
                lb = ((uc - x) * (va - y) - (ua - x) * (vc - y)) * inverse
                lc = 1 - la - lb
                if min(la, lb, lc) < -1e-5:
                    continue
                depth = 1 / (la * w[a] + lb * w[b] + lc * w[c])
                if face[y, x] < 0 or depth < weights[y, x, 2]:
                    face[y, x] = index
                    weights[y, x, 0] = la * w[a] * depth
                    weights[y, x, 1] = lb * w[b] * depth
                    weights[y, x, 2] = depth
    return face, weights


@njit(cache=True, fastmath=True, nogil=True)
def _resolve(
    face: Array, weights: Array, faces: Array, vertices: Array, normals: Array, colours: Array,
    uv: Array, face_texture: Array, textures: Array, R: Array,
) -> tuple[Array, Array]:  # fmt: skip
    side, texels = len(face) // 2, textures.shape[1]
    out = np.zeros((side, side, CHANNELS), np.uint8)
    depth = np.zeros((side, side), np.float32)
    total, normal = np.zeros(CHANNELS, np.float32), np.zeros(3, np.float32)
    for y in range(side):
        for x in range(side):
            count = 0
            for sample in range(4):
                sy, sx = 2 * y + sample // 2, 2 * x + sample % 2
                f = face[sy, sx]
                if f < 0:
                    continue
                if count == 0:
                    total[:] = 0
                count += 1
                a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
                wa, wb = weights[sy, sx, 0], weights[sy, sx, 1]
                wc, texture, row, column = 1 - wa - wb, face_texture[f], 0, 0
                depth[y, x] += weights[sy, sx, 2]
                if texture >= 0:
                    s = wa * uv[a, 0] + wb * uv[b, 0] + wc * uv[c, 0]
                    t = wa * uv[a, 1] + wb * uv[b, 1] + wc * uv[c, 1]
                    column, row = math.floor(s * texels) % texels, math.floor(-t * texels) % texels
                for k in range(3):
                    colour = wa * colours[a, k] + wb * colours[b, k] + wc * colours[c, k]
                    if texture >= 0:
                        colour *= textures[texture, row, column, k] / 255
                    total[ALBEDO + k] += colour
                    point = wa * vertices[a, k] + wb * vertices[b, k] + wc * vertices[c, k]
                    total[XYZ + k] += (point + 0.5) * XYZ_SCALE
                    normal[k] = (
                        wa * normals[f, 0, k] + wb * normals[f, 1, k] + wc * normals[f, 2, k]
                    )
                # Whatever the winding, the side that is seen faces the camera.
                away = R[2, 0] * normal[0] + R[2, 1] * normal[1] + R[2, 2] * normal[2] > 0
                for k in range(2):
                    turned = R[k, 0] * normal[0] + R[k, 1] * normal[1] + R[k, 2] * normal[2]
                    total[NORMAL + k] += ((-turned if away else turned) + 1) * 127.5
            if count:
                for k in range(ALPHA):
                    out[y, x, k] = min(max(total[k] / count + 0.5, 0), 255)
                out[y, x, ALPHA] = count * 63.75 + 0.5
                depth[y, x] /= count
    return out, depth
