"""The errors of one estimated pose, as BOP defines them."""

import math
from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial import KDTree

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import angle_between, dehomogenise
from fs6d_edge.core.rigid import Rigid

# A pose is right when ADD(-S) is under this share of the diameter.
TOLERANCE = 0.1
# Only so many symmetries are tried on all of a model's points. So many points choose which.
_MOST_TRIED = 32
_CHOOSING_POINTS = 200


@dataclass(frozen=True)
class ScoringModel:
    """What an object's poses are compared by. Lengths are in any one unit, which they share."""

    points: Array
    diameter: float
    symmetries: Array  # (s, 4, 4), the identity first


@dataclass(frozen=True)
class Errors:
    """How far one pose is from the truth. Lengths are in the model's unit."""

    add: float  # the points' mean distance: ADD, or ADD-S for a symmetric object
    mssd: float  # their greatest distance
    mspd_px: float  # their greatest distance in the picture
    reprojection_px: float  # their mean distance in the picture
    rotation_deg: float
    sideways: float  # of the model's centre, across the line of sight
    depth: float  # along it; positive is too far


# The errors of a target that got no pose.
MISSED = Errors(**{field.name: np.inf for field in fields(Errors)})


def pose_errors(estimated_pose: Rigid, true_pose: Rigid, model: ScoringModel, K: Array) -> Errors:
    """All but ADD(-S) are to the truth's nearest symmetric equivalent."""
    symmetries = _likely_symmetries(estimated_pose, true_pose, model, K)
    equivalents = true_pose @ Rigid.from_matrix(symmetries)
    estimated = estimated_pose.apply(model.points)
    true = equivalents.apply(model.points)
    distances, distances_px = _distances(estimated, true, K)
    angles = angle_between(estimated_pose.rotation, equivalents.rotation)

    # The first equivalent is the truth itself. ADD-S goes from each of its points to the nearest.
    add_distances = distances[0]
    if len(model.symmetries) > 1:
        add_distances, _ = KDTree(estimated).query(true[0])

    true_centre = true[distances.mean(1).argmin()].mean(0)
    offset = estimated.mean(0) - true_centre
    line_of_sight = true_centre / np.linalg.norm(true_centre)
    return Errors(
        add=float(add_distances.mean()),
        mssd=float(distances.max(1).min()),
        mspd_px=float(distances_px.max(1).min()),
        reprojection_px=float(distances_px.mean(1).min()),
        rotation_deg=float(np.degrees(angles.min())),
        sideways=float(np.linalg.norm(np.cross(offset, line_of_sight))),
        depth=float(offset @ line_of_sight),
    )


def area_under_curve(errors: Array, limit: float) -> float:
    """The mean, over thresholds from 0 to `limit`, of the share of errors under the threshold."""
    return float(np.clip(1 - errors / limit, 0, 1).mean())


def _distances(estimated: Array, true: Array, K: Array) -> tuple[Array, Array]:
    """(s, n) in space and in the picture, between (n, 3) points and (s, n, 3) ones."""
    gaps = true - estimated
    gaps_px = dehomogenise(true @ K.T) - dehomogenise(estimated @ K.T)
    return np.linalg.norm(gaps, axis=-1), np.linalg.norm(gaps_px, axis=-1)


def _likely_symmetries(
    estimated_pose: Rigid, true_pose: Rigid, model: ScoringModel, K: Array
) -> Array:
    """Of a continuous symmetry's hundreds, the identity and those that some points find nearest."""
    if len(model.symmetries) <= _MOST_TRIED:
        return model.symmetries
    step = math.ceil(len(model.points) / _CHOOSING_POINTS)
    few = model.points[::step]
    equivalents = true_pose @ Rigid.from_matrix(model.symmetries)
    distances, distances_px = _distances(estimated_pose.apply(few), equivalents.apply(few), K)
    # Each metric may have another nearest equivalent.
    metrics = [distances.max(1), distances.mean(1), distances_px.max(1), distances_px.mean(1)]
    nearest = np.argsort(metrics)[:, : _MOST_TRIED // len(metrics)]
    identity = 0
    return model.symmetries[np.unique([identity, *nearest.flat])]
