"""What users get: poses in metres, each with a confidence."""

from dataclasses import dataclass, field, replace

import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Part
from fs6d_edge.runtime.confidence import Rated
from fs6d_edge.runtime.sigma import Sigma, real_sigma, widened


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
    """Without `refined`, the pose is the two branches' own, and its sigma is wider for that."""
    estimate = rated.estimate
    part = parts[estimate.index]
    distance = estimate.P[2, 3]
    sigma = real_sigma(rated.sigma, rated.sigma_gains, distance, part.diameter_m, camera.fx)
    outline = camera.project(estimate.outline)
    box = np.concatenate([outline.min(0), outline.max(0)])
    T = part.from_unit_pose(estimate.P[:, :3], estimate.P[:, 3])
    pose = Pose(part.name, rated.confidence, T, sigma, box, outline)
    if refined or estimate.unrefined is None:
        return pose
    return moved(
        pose, part, part.from_unit_pose(estimate.unrefined[:, :3], estimate.unrefined[:, 3])
    )


def moved(pose: Pose, part: Part, T_camera_object: Array) -> Pose:
    """`pose`, reported somewhere else than it was measured, with a sigma that allows for that."""
    measured = part.symmetry.nearest(pose.T_camera_object, T_camera_object[:3, :3])
    sigma = widened(pose.sigma, measured, T_camera_object, part.centre_m)
    return replace(pose, T_camera_object=T_camera_object, sigma=sigma)
