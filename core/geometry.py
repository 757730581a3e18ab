"""Rotations and rigid transforms. Cameras follow OpenCV: x right, y down, z forward."""

import math

import numpy as np

from fs6d_edge.core.arrays import Array

_LEAST_LENGTH = 1e-20
# A ray this near to -z has no one least rotation onto +z.
_STRAIGHT_BACK = -1 + 1e-12


def unit(vectors: Array) -> Array:
    """Each vector scaled to a length of 1. A zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _LEAST_LENGTH)


def area_vectors(corners: Array) -> Array:
    """(n, 3, 3) triangles -> (n, 3) normals, each as long as twice its triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def homogeneous(points: Array) -> Array:
    """Append a 1 to each point."""
    extended = np.ones((*points.shape[:-1], points.shape[-1] + 1), points.dtype)
    extended[..., :-1] = points
    return extended


def dehomogenise(points: Array) -> Array:
    """Divide each point by its last coordinate, and drop that."""
    return points[..., :-1] / points[..., -1:]


def rigid(R: Array, t: Array) -> Array:
    """The 4x4 transform x -> R x + t."""
    T = np.eye(4)
    T[:3, :3] = R
    T[:3, 3] = t
    return T


def transform(T: Array, points: Array) -> Array:
    """Apply (..., 3 or 4, 4) transforms to (n, 3) points."""
    return points @ T[..., :3, :3].swapaxes(-1, -2) + T[..., None, :3, 3]


def look_along(ray: Array) -> Array:
    """The least rotation that takes `ray` to +z. Its last row is the unit ray."""
    x, y, z = map(float, ray)
    length = math.hypot(x, y, z)
    x /= length
    y /= length
    z /= length
    if z < _STRAIGHT_BACK:
        return np.diag([1.0, -1.0, -1.0])
    # Rodrigues' formula about the axis ray × z, in which (1 - cos) / sin² comes to this.
    bend = 1 / (1 + z)
    return np.array(
        [
            [1 - bend * x * x, -bend * x * y, -x],
            [-bend * x * y, 1 - bend * y * y, -y],
            [x, y, z],
        ]
    )


def in_plane(cos_sin: Array) -> Array:
    """Turns about the optical axis, from (..., 2) unit vectors."""
    cos = cos_sin[..., 0]
    sin = cos_sin[..., 1]
    R = np.zeros((*cos_sin.shape[:-1], 3, 3))
    R[..., 0, 0] = cos
    R[..., 0, 1] = -sin
    R[..., 1, 0] = sin
    R[..., 1, 1] = cos
    R[..., 2, 2] = 1
    return R


def roll(angle: float) -> Array:
    """A turn about the optical axis, by an angle in radians."""
    return in_plane(np.array([math.cos(angle), math.sin(angle)]))


def in_plane_between(R: Array, R_view: Array) -> Array:
    """The (cos, sin) for which in_plane(cos, sin) @ R_view is nearest to R."""
    turn = R @ R_view.swapaxes(-1, -2)
    cos = turn[..., 0, 0] + turn[..., 1, 1]
    sin = turn[..., 1, 0] - turn[..., 0, 1]
    return unit(np.stack([cos, sin], -1))


def nearest_rotation(matrices: Array) -> Array:
    """Of (..., 3, 3) matrices that are near rotations, such as sums of them."""
    left, _, right = np.linalg.svd(matrices)
    return left @ right


def angle_between(R_a: Array, R_b: Array) -> Array:
    """The angle, in radians, of the rotation from one to the other."""
    trace = (R_a * R_b).sum((-1, -2))
    return np.arccos(np.clip((trace - 1) / 2, -1, 1))


def sphere_directions(count: int) -> Array:
    """Evenly spread unit vectors (a Fibonacci lattice)."""
    index = np.arange(count)
    z = 1 - (2 * index + 1) / count
    azimuth = index * math.pi * (3 - math.sqrt(5))  # in steps of the golden angle
    radius = np.sqrt(1 - z * z)
    return np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), z], -1)


def sphere_views(count: int) -> Array:
    """(count, 3, 3) object-to-camera rotations that look from all round."""
    return np.stack([look_along(direction) for direction in sphere_directions(count)])
