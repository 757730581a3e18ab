"""Gauss-Newton on a pose, batched.

Every constraint says that a model point X lies on a plane l through the camera's centre:
l . (R X + t) = 0. A pixel gives two such planes and a point of the outline gives one. Each is
linear in the twelve numbers of P = [R | t], so a constraint is one row, and its residual a product.
"""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous

_GENERATORS = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2)  # [e_k]x
# The derivative of P by a small turn and a shift is P @ _BY_TURN + _BY_SHIFT.
_BY_TURN = np.zeros((3, 4, 3, 4, 6))
_BY_SHIFT = np.zeros((3, 4, 6))
for _axis in range(3):
    _BY_TURN[:, _axis, :, _axis, :3] = _GENERATORS.T
    _BY_SHIFT[_axis, 3, 3 + _axis] = 1
_EYE3, _EYE6 = np.eye(3), np.eye(6)


def constraint_rows(planes: Array, points: Array) -> Array:
    """(..., 3) planes and (..., 3) model points -> (..., 12)."""
    rows = planes[..., :, None] * homogeneous(points)[..., None, :]
    return rows.reshape(*rows.shape[:-2], 12)


def normal_matrix(rows: Array, weights: Array) -> Array:
    """(..., n, 12) and (..., n) -> (..., 12, 12). Those of separate constraints add."""
    return (rows.swapaxes(-1, -2) * weights[..., None, :]) @ rows


def step(P: Array, normal: Array) -> tuple[Array, Array]:
    """Better (..., 3, 4) poses, and their (..., 6, 6) information on turn and shift."""
    batch = P.shape[:-2]
    flat = P.reshape(*batch, 12)
    jacobian = (flat @ _BY_TURN.reshape(12, 72)).reshape(*batch, 12, 6) + _BY_SHIFT.reshape(12, 6)
    weighted = jacobian.swapaxes(-1, -2) @ normal
    # Damping keeps a pose with too few constraints where it is.
    information = (weighted @ jacobian) * (1 + 1e-6 * _EYE6) + 1e-2 * _EYE6
    change = -np.linalg.solve(information, weighted @ flat[..., None])[..., 0]
    # The Cayley transform is an exact rotation that tempers large steps.
    half = change[..., :3] / 2
    cross = (half @ _GENERATORS.reshape(3, 9)).reshape(*batch, 3, 3)
    turn = _EYE3 + (cross + cross @ cross) * (2 / (1 + (half * half).sum(-1)))[..., None, None]
    moved = np.concatenate([turn @ P[..., :3], P[..., 3:] + change[..., 3:, None]], -1)
    moved[..., 2, 3] = np.clip(moved[..., 2, 3], 0.7, 1e3)  # the camera stays outside the object
    return moved, information
