"""How closely two runs over the same frames agree on the poses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fs6d_edge import Pose
from fs6d_edge.core.geometry import angle_between
from fs6d_edge.core.parts import Part

# Centres further apart than this many diameters are not of one instance.
_SAME_INSTANCE = 0.3


class Agreement(NamedTuple):
    """The errors are medians over the instances that both runs found, and NaN if there is none."""

    shared: float  # of the poses of whichever run has more
    shift: float  # of the centre, in diameters
    degrees: float  # up to the object's symmetry


def agreement(
    found: Sequence[Sequence[Pose]], expected: Sequence[Sequence[Pose]], parts: Sequence[Part]
) -> Agreement | None:
    """Each argument has a list of poses for each frame. None if neither has any pose."""
    total = max(sum(map(len, found)), sum(map(len, expected)))
    if not total:
        return None
    named = {part.name: part for part in parts}
    differences = []
    for ours, theirs in zip(found, expected, strict=True):
        for pose in theirs:
            rivals = [other for other in ours if other.object == pose.object]
            nearest = min((_difference(pose, o, named[pose.object]) for o in rivals), default=None)
            if nearest and nearest[0] < _SAME_INSTANCE:
                differences.append(nearest)
    if not differences:
        return Agreement(0.0, np.nan, np.nan)
    shift, degrees = np.median(differences, axis=0).tolist()
    return Agreement(len(differences) / total, shift, degrees)


def _difference(first: Pose, second: Pose, part: Part) -> tuple[float, float]:
    """In diameters, and in degrees."""
    moved = (first.T_camera_object - second.T_camera_object)[:3] @ np.append(part.centre_m, 1)
    equivalents = first.T_camera_object[:3, :3] @ part.unit_symmetries[:, :3, :3]
    radians = angle_between(equivalents, second.T_camera_object[:3, :3]).min()
    return float(np.linalg.norm(moved) / part.diameter_m), float(np.degrees(radians))
