"""Rotations and rigid transforms. Cameras follow OpenCV: x right, y down, z forward."""

import math

import numpy as np

from fs6d_edge.core.arrays import Array


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)


def area_vectors(corners: Array) -> Array:
    """(n, 3, 3) triangles -> (n, 3) normals, each as long as twice its triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def homogeneous(points: Array) -> Array:
    """Append a 1 to each point."""
    out = np.ones((*points.shape[:-1], points.shape[-1] + 1), points.dtype)
    out[..., :-1] = points
    return out


def dehomogenise(points: Array) -> Array:
    return points[..., :-1] / points[..., -1:]


def rigid(R: Array, t: Array) -> Array:
    """The 4x4 transform x -> R x + t."""
    T = np.eye(4)
    T[:3, :3], T[:3, 3] = R, t
    return T


def transform(T: Array, points: Array) -> Array:
    """Apply (..., 3 or 4, 4) transforms to (n, 3) points."""
    return points @ T[..., :3, :3].swapaxes(-1, -2) + T[..., None, :3, 3]


def look_along(ray: Array) -> Array:
    """The least rotation that takes `ray` to +z. Its last row is the unit ray."""
    x, y, z = (float(c) for c in ray)
    length = math.hypot(x, y, z)
    x, y, z = x / length, y / length, z / length
    if z < -1 + 1e-12:
        return np.diag([1.0, -1.0, -1.0])
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], [x, y, z]])


def in_plane(cos_sin: Array) -> Array:
    """Turns about the optical axis, from (..., 2) unit vectors."""
    R = np.zeros((*cos_sin.shape[:-1], 3, 3))
    R[..., 0, 0] = R[..., 1, 1] = cos_sin[..., 0]
    R[..., 1, 0], R[..., 0, 1], R[..., 2, 2] = cos_sin[..., 1], -cos_sin[..., 1], 1
    return R


def roll(angle: float) -> Array:
    return in_plane(np.array([math.cos(angle), math.sin(angle)]))


def in_plane_between(R: Array, R_view: Array) -> Array:
    """The (cos, sin) for which in_plane(cos, sin) @ R_view is nearest to R."""
    M = R @ R_view.swapaxes(-1, -2)
    return unit(np.stack([M[..., 0, 0] + M[..., 1, 1], M[..., 1, 0] - M[..., 0, 1]], -1))


def nearest_rotation(M: Array) -> Array:
    """Of (..., 3, 3) matrices that are near rotations, such as sums of them."""
    U, _, Vt = np.linalg.svd(M)
    return U @ Vt


def angle_between(R_a: Array, R_b: Array) -> Array:
    """The angle, in radians, of the rotation from one to the other."""
    return np.arccos(np.clip(((R_a * R_b).sum((-1, -2)) - 1) / 2, -1, 1))


def sphere_directions(count: int) -> Array:
    """Evenly spread unit vectors (a Fibonacci lattice)."""
    index = np.arange(count)
    z, azimuth = 1 - (2 * index + 1) / count, index * math.pi * (3 - math.sqrt(5))
    radius = np.sqrt(1 - z * z)
    return np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), z], -1)


def sphere_views(count: int) -> Array:
    """(count, 3, 3) object-to-camera rotations that look from all round."""
    return np.stack([look_along(direction) for direction in sphere_directions(count)])
