"""What users get: poses in metres, each with a confidence."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.camera import Camera
from fs6d_edge.core.parts import Part
from fs6d_edge.runtime.confidence import Calibration
from fs6d_edge.runtime.detection import overlap
from fs6d_edge.runtime.pipeline import Estimate

LEAST_CONFIDENCE = 0.5
_MOST_SHARED = 0.5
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


def as_poses(
    estimates: list[Estimate], parts: list[Part], calibration: Calibration, camera: Camera,
    least_confidence: float, refined: bool = True,
) -> list[Pose]:  # fmt: skip
    """Most confident first, with each instance once."""
    poses: list[Pose] = []
    kept: list[Estimate] = []
    rated = [(float(calibration.confidence(e.evidence)), e) for e in estimates]
    for confidence, estimate in sorted(rated, key=lambda pair: -pair[0]):
        if not confidence >= least_confidence:
            continue
        part, P = parts[estimate.index], estimate.P if refined else estimate.unrefined
        sideways, depth, angle = calibration.sigma(estimate.evidence).tolist()
        sideways = math.hypot(sideways, _CALIBRATION_PX * P[2, 3] / camera.fx)
        sigma = Sigma(sideways * part.diameter_m, depth * part.diameter_m, math.degrees(angle))
        outline = camera.project(estimate.outline)
        box = np.concatenate([outline.min(0), outline.max(0)])
        # A pixel shows one instance, so a pose that rests on a better one's pixels is a ghost.
        near = (e for p, e in zip(poses, kept, strict=True) if overlap(p.box, box) > 0)
        if all(estimate.share_within(other) < _MOST_SHARED for other in near):
            kept.append(estimate)
            T = part.from_unit_pose(P[:, :3], P[:, 3])
            poses.append(Pose(part.name, confidence, T, sigma, box, outline))
    return poses
