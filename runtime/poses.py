"""What users get: poses in metres, each with a confidence."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.camera import Camera
from fs6d_edge.core.parts import Part
from fs6d_edge.runtime.confidence import Rated

# Renders have an exact camera. A real one's calibration is out by about this much.
_CALIBRATION_PX = 1.0


class Sigma(NamedTuple):
    """The error that about two poses in three stay within."""

    sideways_m: float
    depth_m: float
    angle_deg: float


@dataclass(frozen=True, eq=False)
class Pose:
    object: str
    confidence: float  # the probability that the pose is within 0.1 diameter (ADD or ADD-S)
    T_camera_object: Array  # 4x4, metres, from the mesh file's frame to OpenCV's camera frame
    sigma: Sigma
    box: Array  # x0, y0, x1, y1 in pixels, hidden parts included
    outline: Array = field(repr=False)  # (n, 2) pixels along the silhouette
    track: int | None = None


def as_pose(rated: Rated, parts: list[Part], camera: Camera, refined: bool = True) -> Pose:
    estimate, part = rated.estimate, parts[rated.estimate.index]
    P = estimate.P if refined or estimate.unrefined is None else estimate.unrefined
    sideways, depth, angle = rated.sigma.tolist()
    sideways = math.hypot(sideways, _CALIBRATION_PX * P[2, 3] / camera.fx)
    sigma = Sigma(sideways * part.diameter_m, depth * part.diameter_m, math.degrees(angle))
    outline = camera.project(estimate.outline)
    box = np.concatenate([outline.min(0), outline.max(0)])
    T = part.from_unit_pose(P[:, :3], P[:, 3])
    return Pose(part.name, rated.confidence, T, sigma, box, outline)
