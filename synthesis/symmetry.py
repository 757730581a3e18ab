"""An object's symmetries as a list of transforms."""

import math
from typing import Any

import cv2
import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import rigid, unit


def from_models_info(entry: dict[str, Any], steps: int = 72) -> Array:
    """(s, 4, 4) in metres, from an entry of BOP's models_info.json.

    A continuous symmetry becomes `steps` turns about its axis.
    """
    discrete = np.array([np.eye(4).ravel(), *entry.get("symmetries_discrete", [])]).reshape(
        -1, 4, 4
    )
    turns = [np.eye(4)]
    for symmetry in entry.get("symmetries_continuous", []):
        axis, offset = unit(np.array(symmetry["axis"], float)), np.array(symmetry["offset"], float)
        for step in range(1, steps):
            R = cv2.Rodrigues(axis * 2 * math.pi * step / steps)[0]
            turns.append(rigid(R, offset - R @ offset))
    symmetries = (np.array(turns)[None] @ discrete[:, None]).reshape(-1, 4, 4)
    symmetries[:, :3, 3] /= 1000
    return symmetries
