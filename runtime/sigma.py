"""A pose's expected error: that on renders, and what a real part and camera add to it."""

import math
from typing import NamedTuple

from fs6d_edge.core.geometry import angle_between
from fs6d_edge.core.notes import SigmaGains
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.estimate import Estimate

# Renders have an exact camera. A real one's calibration is out by about this much.
CALIBRATION_PX = 1.0
# A real part differs from its mesh, which moves its centre, changes its size and turns it.
PART_SHIFT_DIAMETERS = 0.015
PART_SCALE = 0.003
PART_TURN_DEG = 1.0


class Sigma(NamedTuple):
    """The error that about two poses in three stay within."""

    sideways_m: float
    depth_m: float
    angle_deg: float


def real_sigma(estimate: Estimate, gains: SigmaGains, diameter_m: float, focal_px: float) -> Sigma:
    """`gains` scale the three errors to those that were measured on photographs."""
    rating = estimate.rating
    distance = float(estimate.pose.translation[2])
    miscalibration = CALIBRATION_PX * distance / focal_px
    sideways = math.hypot(rating.sideways_error, PART_SHIFT_DIAMETERS, miscalibration)
    depth = math.hypot(rating.depth_error, PART_SCALE * distance)
    angle_deg = math.hypot(math.degrees(rating.angle_error), PART_TURN_DEG)
    return Sigma(
        sideways * diameter_m * gains.sideways,
        depth * diameter_m * gains.depth,
        angle_deg * gains.angle,
    )


def widened(sigma: Sigma, measured: Rigid, reported: Rigid, diameter_m: float) -> Sigma:
    """For a unit pose that is reported in place of the measured one, which `sigma` describes."""
    offset_m = (reported.translation - measured.translation) * diameter_m
    depth_m = offset_m @ measured.translation / measured.distance
    sideways_m = math.sqrt(max(offset_m @ offset_m - depth_m**2, 0.0))
    turn_deg = math.degrees(angle_between(measured.rotation, reported.rotation))
    return Sigma(
        math.hypot(sigma.sideways_m, sideways_m),
        math.hypot(sigma.depth_m, depth_m),
        math.hypot(sigma.angle_deg, turn_deg),
    )
