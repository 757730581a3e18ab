"""How closely two runs over the same frames agree on the poses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fs6d_edge import Pose
from fs6d_edge.core.geometry import angle_between
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid

# Centres further apart than this many diameters are not of one instance.
_SAME_INSTANCE = 0.3


class Agreement(NamedTuple):
    """The errors are medians over the instances that both runs found, and NaN if there is none."""

    shared: float  # of the poses of whichever run has more
    shift: float  # of the centre, in diameters
    degrees: float  # up to the object's symmetry

    def is_within(self, least: "Agreement") -> bool:
        """Whether it is as good as `least` in every way."""
        near = self.shift <= least.shift and self.degrees <= least.degrees
        return near and self.shared >= least.shared

    def __str__(self) -> str:
        return f"{self.shared:.0%} shared, {self.shift:.4f} diameter, {self.degrees:.2f} deg"


class _Difference(NamedTuple):
    shift: float
    degrees: float


def agreement(
    found: Sequence[Sequence[Pose]], expected: Sequence[Sequence[Pose]], parts: Sequence[Part]
) -> Agreement | None:
    """Each argument has a list of poses for each frame. None if neither has any pose."""
    total = max(sum(map(len, found)), sum(map(len, expected)))
    if not total:
        return None
    part_by_name = {part.name: part for part in parts}
    differences = []
    for found_in_frame, expected_in_frame in zip(found, expected, strict=True):
        for pose in expected_in_frame:
            part = part_by_name[pose.object]
            rivals = [other for other in found_in_frame if other.object == pose.object]
            nearest = min((_difference(pose, rival, part) for rival in rivals), default=None)
            if nearest and nearest.shift < _SAME_INSTANCE:
                differences.append(nearest)
    if not differences:
        return Agreement(0.0, np.nan, np.nan)
    shift, degrees = np.median(differences, axis=0).tolist()
    return Agreement(len(differences) / total, shift, degrees)


def _difference(first: Pose, second: Pose, part: Part) -> _Difference:
    one = part.as_unit_pose(Rigid.from_matrix(first.T_camera_object))
    other = part.as_unit_pose(Rigid.from_matrix(second.T_camera_object))
    shift = np.linalg.norm(one.translation - other.translation)
    look_alikes = one.rotation @ part.unit_symmetries[:, :3, :3]
    radians = angle_between(look_alikes, other.rotation).min()
    return _Difference(float(shift), float(np.degrees(radians)))
