"""What users get: poses in metres, each with a confidence."""

from dataclasses import dataclass, field, replace

import numpy as np

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.notes import SigmaGains
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.estimate import Estimate
from fs6d_edge.runtime.sigma import Sigma, real_sigma, widened

_CAMERA_AXES = np.eye(3)


@dataclass(frozen=True, eq=False)
class Pose:
    """One instance of an object, in one frame."""

    object: str
    confidence: float  # the probability that the pose is within 0.1 diameter (ADD or ADD-S)
    T_camera_object: Array  # 4x4, metres, from the mesh file's frame to OpenCV's camera frame
    sigma: Sigma
    box: Array  # x0, y0, x1, y1 in pixels, hidden parts included
    outline: Array = field(repr=False)  # (n, 2) pixels along the silhouette
    track: int | None = None


def as_pose(
    estimate: Estimate, part: Part, gains: SigmaGains, camera: Camera, refined: bool
) -> Pose:
    """Without `refined`, the pose is the two branches' own, and its sigma is wider for that."""
    sigma = real_sigma(estimate, gains, part.diameter_m, camera.fx)
    outline = camera.project(estimate.outline)
    T_camera_object = part.from_unit_pose(estimate.pose).as_matrix()
    pose = Pose(part.name, estimate.confidence, T_camera_object, sigma, box_of(outline), outline)
    if refined or estimate.unrefined is None:
        return pose
    return moved(pose, part, estimate.unrefined.pose)


def box_of(pixels: Array) -> Array:
    """x0, y0, x1, y1 around (n, 2) pixels."""
    return np.concatenate([pixels.min(0), pixels.max(0)])


def unit_pose_of(pose: Pose, part: Part) -> Rigid:
    """From the part's unit frame to the camera's, in diameters."""
    return part.as_unit_pose(Rigid.from_matrix(pose.T_camera_object))


def moved(pose: Pose, part: Part, unit_pose: Rigid) -> Pose:
    """`pose`, reported somewhere else than it was measured, with a sigma that allows for that."""
    measured = unit_pose_of(look_alike(pose, part, unit_pose.rotation), part)
    sigma = widened(pose.sigma, measured, unit_pose, part.diameter_m)
    return replace(pose, T_camera_object=part.from_unit_pose(unit_pose).as_matrix(), sigma=sigma)


def look_alike(pose: Pose, part: Part, near: Array = _CAMERA_AXES) -> Pose:
    """Of the poses that look like `pose`, the one whose rotation is nearest to `near`."""
    if len(part.unit_symmetries) == 1:
        return pose
    return replace(pose, T_camera_object=part.symmetry.nearest(pose.T_camera_object, near))
