"""Gauss-Newton on a pose, batched.

Every constraint says that a model point X lies on a plane l through the camera's centre:
l . (R X + t) = 0. A pixel gives two such planes and a point of the outline gives one. Each is
linear in the twelve numbers of [R | t], so a constraint is one row, and its residual a product.
"""

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous
from fs6d_edge.core.rigid import Rigid

POSE_NUMBERS = 12
# A step has six numbers: a small turn, then a shift.
TURN = slice(0, 3)
SHIFT = slice(3, 6)
DEPTH_SHIFT = 5
_STEP_NUMBERS = 6

# Damping keeps a pose with too few constraints where it is.
_RELATIVE_DAMPING = 1 + 1e-6 * np.eye(_STEP_NUMBERS)
_DAMPING = 1e-2 * np.eye(_STEP_NUMBERS)
# In diameters. The camera stays outside the object.
_NEAREST = 0.7
_FURTHEST = 1e3

_IDENTITY = np.eye(3)
# For each axis, the matrix that takes the cross product with it.
_GENERATORS = np.cross(_IDENTITY[:, None], _IDENTITY).swapaxes(1, 2)


def _derivatives() -> tuple[Array, Array]:
    """The derivative of a pose's numbers by a step is those numbers @ by_turn + by_shift."""
    by_turn = np.zeros((3, 4, 3, 4, _STEP_NUMBERS))
    for column in range(3):
        by_turn[:, column, :, column, TURN] = _GENERATORS.T
    by_shift = np.zeros((3, 4, _STEP_NUMBERS))
    by_shift[:, 3, SHIFT] = _IDENTITY
    return by_turn.reshape(POSE_NUMBERS, -1), by_shift.reshape(POSE_NUMBERS, _STEP_NUMBERS)


_BY_TURN, _BY_SHIFT = _derivatives()


def numbers_of(poses: Rigid) -> Array:
    """(..., 12), in the order of a constraint's row."""
    return poses.rows.reshape(*poses.rows.shape[:-2], POSE_NUMBERS)


def constraint_rows(planes: Array, points: Array) -> Array:
    """(..., 3) planes and (..., 3) model points -> (..., 12)."""
    rows = planes[..., :, None] * homogeneous(points)[..., None, :]
    return rows.reshape(*rows.shape[:-2], POSE_NUMBERS)


def normal_matrix(rows: Array, weights: Array) -> Array:
    """(..., n, 12) and (..., n) -> (..., 12, 12). Those of separate constraints add."""
    return (rows.swapaxes(-1, -2) * weights[..., None, :]) @ rows


def step(poses: Rigid, normal: Array) -> tuple[Rigid, Array]:
    """Better poses, and their (..., 6, 6) information on turn and shift."""
    numbers = numbers_of(poses)
    jacobian = (numbers @ _BY_TURN).reshape(*numbers.shape, _STEP_NUMBERS) + _BY_SHIFT
    weighted = jacobian.swapaxes(-1, -2) @ normal
    information = (weighted @ jacobian) * _RELATIVE_DAMPING + _DAMPING
    change = -np.linalg.solve(information, weighted @ numbers[..., None])[..., 0]
    translation = poses.translation + change[..., SHIFT]
    translation[..., 2] = translation[..., 2].clip(_NEAREST, _FURTHEST)
    return Rigid.from_parts(_cayley(change[..., TURN]) @ poses.rotation, translation), information


def _cayley(turn: Array) -> Array:
    """An exact rotation that agrees with a small (..., 3) turn, and tempers a large one."""
    half = turn / 2
    cross = (half @ _GENERATORS.reshape(3, 9)).reshape(*turn.shape, 3)
    scale = 2 / (1 + (half * half).sum(-1))
    return _IDENTITY + (cross + cross @ cross) * scale[..., None, None]
