"""The camera's pose in the robot's frame, from a file."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from fs6d_edge.cameras.number_files import BARE, numbers, reading
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import nearest_rotation, rigid

_FURTHEST_M = 20.0
# Keys come in lower case without underscores. Only known frames pass, because any other word may
# be a direction (to, 2, in, from, wrt) or a frame that moves.
_FIXED = r"(robot|base|robotbase|baselink|world|map|cell|table|station)"
_MOVING = r"flange|tool|tcp|gripper|hand|wrist|effector|eef|^tee|ee$"
_NAMES = (
    "Name it T_robot_camera if it takes points from the camera's frame to the robot's, "
    "or T_camera_robot for the inverse."
)


def read_extrinsics(path: Path) -> Array:
    """T_robot_camera, 4x4 in metres."""
    with reading(path, "Extrinsics") as fields:
        key, inverted = _matrix_key(fields)
        values = np.asarray_chkfinite(numbers(fields[key]))
        if values.size != 16 or not np.allclose(values[12:], [0, 0, 0, 1]):
            raise InputError("it is not a 4×4 transform. Give four rows, the last 0 0 0 1.")
        R, t = values.reshape(4, 4)[:3, :3], values[3:12:4]
        if np.abs(R @ R.T - np.eye(3)).max() > 0.005 or np.linalg.det(R) < 0:
            raise InputError("its upper left 3×3 is not a rotation. Check its signs and digits.")
        if np.linalg.norm(t) > _FURTHEST_M:
            raise InputError(
                f"it puts the camera {np.linalg.norm(t):.0f} m from the robot. Give it in metres."
            )
    T = rigid(nearest_rotation(R), t)
    return np.linalg.inv(T) if inverted else T


def _matrix_key(fields: dict[str, Any]) -> tuple[str, bool]:
    """The key of the transform, and whether it is T_camera_robot."""
    keys = [key for key in fields if key == BARE or re.fullmatch(r"t.*camera.*", key)]
    if len(keys) != 1:
        raise InputError(f"it must hold one 4×4 matrix. {_NAMES}")
    (key,) = keys
    if key == BARE:
        return key, False
    if re.search(_MOVING, key):
        raise InputError(
            "it gives the camera's pose on the arm, which moves, and --extrinsics is for a fixed "
            "camera. Leave it out, and multiply each T_camera_object by the arm's pose and this."
        )
    if re.fullmatch(rf"t{_FIXED}camera", key):
        return key, False
    if re.fullmatch(rf"tcamera{_FIXED}", key):
        return key, True
    raise InputError(f"its matrix's name can be read two ways, or names no fixed frame. {_NAMES}")
