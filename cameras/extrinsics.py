"""The camera's pose in the robot's frame, from a file."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from fs6d_edge.cameras.number_files import BARE, numbers, reading
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import nearest_rotation
from fs6d_edge.core.rigid import Rigid

_FURTHEST_M = 20.0
# Lets a rotation pass that was written to three decimal places.
_MOST_ROUNDING = 0.005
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
        key, is_inverse = _matrix_key(fields)
        pose = _as_rigid(np.asarray_chkfinite(numbers(fields[key])))
    T_robot_camera = pose.inverse() if is_inverse else pose
    return T_robot_camera.as_matrix()


def _as_rigid(values: Array) -> Rigid:
    """From a 4x4 matrix's numbers, row by row. The rotation is made exact."""
    if values.size != 16 or not np.allclose(values[-4:], [0, 0, 0, 1]):
        raise InputError("it is not a 4×4 transform. Give four rows, the last 0 0 0 1.")
    pose = Rigid.from_matrix(values.reshape(4, 4))
    stretch = np.abs(pose.rotation @ pose.rotation.T - np.eye(3)).max()
    is_mirrored = np.linalg.det(pose.rotation) < 0
    if stretch > _MOST_ROUNDING or is_mirrored:
        raise InputError("its upper left 3×3 is not a rotation. Check its signs and digits.")
    if pose.distance > _FURTHEST_M:
        raise InputError(
            f"it puts the camera {pose.distance:.0f} m from the robot. Give it in metres."
        )
    return Rigid.from_parts(nearest_rotation(pose.rotation), pose.translation)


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
