"""A pose's expected error: that on renders, and what a real part and camera add to it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import angle_between

# Renders have an exact camera. A real one's calibration is out by about this much.
_CALIBRATION_PX = 1.0
# A real part differs from its mesh, which moves its centre, changes its size and turns it.
_PART_SHIFT_DIAMETERS = 0.012
_PART_SCALE = 0.003
_PART_TURN_DEG = 1.0


class Sigma(NamedTuple):
    """The error that about two poses in three stay within."""

    sideways_m: float
    depth_m: float
    angle_deg: float


def real_sigma(
    on_renders: Array, gains: Sequence[float], distance: float, diameter_m: float, focal_px: float
) -> Sigma:
    """`on_renders` is in diameters and radians, and `distance` in diameters.

    `gains` scale the three errors to those that were measured on photographs.
    """
    sideways, depth, angle = on_renders.tolist()
    sideways_gain, depth_gain, angle_gain = gains
    sideways = math.hypot(sideways, _PART_SHIFT_DIAMETERS, _CALIBRATION_PX * distance / focal_px)
    depth = math.hypot(depth, _PART_SCALE * distance)
    angle_deg = math.hypot(math.degrees(angle), _PART_TURN_DEG)
    return Sigma(
        sideways * diameter_m * sideways_gain,
        depth * diameter_m * depth_gain,
        angle_deg * angle_gain,
    )


def widened(sigma: Sigma, measured: Array, reported: Array, centre_m: Array) -> Sigma:
    """For a 4x4 pose that is reported in place of the measured one, which `sigma` describes."""
    centre = measured[:3] @ np.append(centre_m, 1)
    offset = reported[:3] @ np.append(centre_m, 1) - centre
    sight = centre / np.linalg.norm(centre)
    turn_deg = math.degrees(angle_between(measured[:3, :3], reported[:3, :3]))
    return Sigma(
        math.hypot(sigma.sideways_m, np.linalg.norm(np.cross(offset, sight))),
        math.hypot(sigma.depth_m, offset @ sight),
        math.hypot(sigma.angle_deg, turn_deg),
    )
