"""The errors of one estimated pose, as BOP defines them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import angle_between, dehomogenise, transform
from fs6d_edge.core.rigid import Rigid

# A pose is right when ADD(-S) is under this share of the diameter.
TOLERANCE = 0.1
_MOST_TRIED = 32


@dataclass(frozen=True)
class Model:
    """Lengths in any one unit, which the poses share."""

    points: Array
    diameter: float
    symmetries: Array  # (s, 4, 4), the identity first


@dataclass(frozen=True)
class Errors:
    add: float  # ADD, or ADD-S for a symmetric object
    mssd: float
    mspd_px: float
    reprojection_px: float
    rotation_deg: float
    sideways: float  # of the model's centre, across the line of sight
    depth: float  # along it; positive is too far


MISSED = Errors(*[np.inf] * 7)


def pose_errors(estimated_pose: Rigid, true_pose: Rigid, model: Model, K: Array) -> Errors:
    """All but ADD(-S) are to the truth's nearest symmetric equivalent."""
    estimate = estimated_pose.as_matrix()
    truth = true_pose.as_matrix()
    equivalents = truth @ _likely_symmetries(estimate, truth, model, K)
    estimated, true = transform(estimate, model.points), transform(equivalents, model.points)
    distances = np.linalg.norm(true - estimated, axis=-1)
    pixels = np.linalg.norm(dehomogenise(true @ K.T) - dehomogenise(estimated @ K.T), axis=-1)
    add = KDTree(estimated).query(true[0])[0] if len(model.symmetries) > 1 else distances[0]
    centre = true[distances.mean(1).argmin()].mean(0)
    offset, sight = estimated.mean(0) - centre, centre / np.linalg.norm(centre)
    return Errors(
        float(add.mean()),
        float(distances.max(1).min()),
        float(pixels.max(1).min()),
        float(pixels.mean(1).min()),
        float(np.degrees(angle_between(estimate[:3, :3], equivalents[:, :3, :3]).min())),
        float(np.linalg.norm(np.cross(offset, sight))),
        float(offset @ sight),
    )


def _likely_symmetries(estimate: Array, truth: Array, model: Model, K: Array) -> Array:
    """Of a continuous symmetry's hundreds, the identity and those that some points find nearest."""
    if len(model.symmetries) <= _MOST_TRIED:
        return model.symmetries
    few = model.points[:: -(-len(model.points) // 200)]
    estimated, true = transform(estimate, few), transform(truth @ model.symmetries, few)
    gaps = true - estimated, dehomogenise(true @ K.T) - dehomogenise(estimated @ K.T)
    costs = [cost(np.linalg.norm(gap, axis=-1), 1) for gap in gaps for cost in (np.max, np.mean)]
    best = np.argsort(costs)[:, : _MOST_TRIED // 4]
    return model.symmetries[np.unique([0, *best.flat])]


def area_under_curve(errors: Array, limit: float) -> float:
    """The mean, over thresholds from 0 to `limit`, of the share of errors under the threshold."""
    return float(np.clip(1 - errors / limit, 0, 1).mean())
