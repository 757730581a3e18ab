"""The camera's pose in the robot's frame, from a file."""

import re
from pathlib import Path

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.geometry import nearest_rotation, rigid
from fs6d_edge.core.number_files import BARE, numbers, reading

_FURTHEST_M = 20.0


def read_extrinsics(path: Path) -> Array:
    """T_robot_camera, 4x4 in metres."""
    with reading(path, "Extrinsics") as fields:
        keys = [k for k in fields if re.fullmatch(rf"{BARE}|t\w+camera|tcamera\w+", k)]
        if len(keys) != 1:
            raise InputError(
                "it must hold one 4×4 matrix. "
                "Name it T_robot_camera, or its inverse T_camera_robot."
            )
        values = np.asarray_chkfinite(numbers(fields[keys[0]]))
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
    return np.linalg.inv(T) if keys[0].startswith("tcamera") else T
