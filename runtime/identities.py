"""Which instance each pose is: track ids, motion, and symmetric poses that do not flip.

Lengths are in diameters, and time is in seconds.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.estimate import Expected
from fs6d_edge.runtime.poses import Pose, look_alike, unit_pose_of

_REMEMBERED_FRAMES = 300
_MOST_REMEMBERED = 256  # instances of each object
# A pose further than this from an instance's path is another instance.
_REACH = 1.5
# An instance that was just seen comes before one that was once this much nearer.
_ABSENCE_COST = 0.5
# Depth is the least sure axis, so it counts for less.
_AXIS_WEIGHTS = np.array([1, 1, 0.3])
# Motion that would bring an instance nearer than this is not believed.
_LEAST_DEPTH = 0.5


@dataclass(frozen=True)
class _Instance:
    """As it was last seen."""

    track: int
    frame: int
    time: float
    rotation: Array
    centre: Array
    velocity: Array

    def centre_after(self, seconds: float) -> Array:
        """The line of sight moves on. Distance is too noisy to extrapolate."""
        moved = self.centre + self.velocity * seconds
        if moved[2] <= _LEAST_DEPTH:
            return self.centre
        return moved * (self.centre[2] / moved[2])


class Identities:
    """One camera's memory of the instances that it has seen."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._index_by_name = {part.name: index for index, part in enumerate(parts)}
        self._known: dict[int, list[_Instance]] = {}
        self._frame = 0
        self._time = 0.0
        self._new_tracks = itertools.count(1)

    def expected(self, seconds: float = 1.0) -> list[Expected]:
        """Where the last frame's instances should be, so many seconds later."""
        return [
            Expected(index, Rigid.from_parts(instance.rotation, instance.centre_after(seconds)))
            for index, instances in self._known.items()
            for instance in instances
            if instance.frame == self._frame
        ]

    def assign(self, poses: list[Pose], seconds: float = 1.0) -> list[Pose]:
        """A frame's poses with their tracks, each as the look-alike nearest its instance's last."""
        self._frame += 1
        self._time += seconds
        assigned = list(poses)
        for name in dict.fromkeys(pose.object for pose in poses):
            places = [place for place, pose in enumerate(poses) if pose.object == name]
            own = self._assign(self._index_by_name[name], [poses[place] for place in places])
            for place, pose in zip(places, own, strict=True):
                assigned[place] = pose
        return assigned

    def _assign(self, index: int, poses: list[Pose]) -> list[Pose]:
        """For the poses of one object."""
        part = self._parts[index]
        remembered = [
            instance
            for instance in self._known.get(index, [])
            if self._frame - instance.frame <= _REMEMBERED_FRAMES
        ]
        centres = np.stack([unit_pose_of(pose, part).translation for pose in poses])
        matches = _cheapest_pairs(self._costs(centres, remembered))
        assigned = []
        seen = []
        for place, (pose, centre) in enumerate(zip(poses, centres, strict=True)):
            if place in matches:
                before = remembered[matches[place]]
                pose = replace(look_alike(pose, part, before.rotation), track=before.track)
                velocity = self._velocity(before, centre)
            else:
                pose = replace(look_alike(pose, part), track=next(self._new_tracks))
                velocity = np.zeros(3)
            assert pose.track is not None
            rotation = pose.T_camera_object[:3, :3]
            seen.append(_Instance(pose.track, self._frame, self._time, rotation, centre, velocity))
            assigned.append(pose)
        tracks = {instance.track for instance in seen}
        absent = [instance for instance in remembered if instance.track not in tracks]
        self._known[index] = (seen + absent)[:_MOST_REMEMBERED]
        return assigned

    def _velocity(self, before: _Instance, centre: Array) -> Array:
        if before.frame + 1 < self._frame:
            return np.zeros(3)
        return (centre - before.centre) / (self._time - before.time)

    def _costs(self, centres: Array, instances: list[_Instance]) -> Array:
        """(centres, instances): by the distance to the stretch that each may have covered since."""
        starts = np.reshape([one.centre for one in instances], (-1, 3))
        paths = np.reshape([one.velocity * (self._time - one.time) for one in instances], (-1, 3))
        paths = paths * _AXIS_WEIGHTS
        offsets = (centres[:, None] - starts) * _AXIS_WEIGHTS
        along = ((offsets * paths).sum(-1) / ((paths * paths).sum(-1) + 1e-9)).clip(0, 1)
        gaps = np.linalg.norm(offsets - along[..., None] * paths, axis=-1)
        was_absent = np.array([one.frame + 1 < self._frame for one in instances])
        return np.where(gaps < _REACH, gaps + _ABSENCE_COST * was_absent, np.inf)


def _cheapest_pairs(costs: Array) -> dict[int, int]:
    """A column for each row, the cheapest pairs first, none used twice and none infinite."""
    pairs = {}
    for _ in range(min(costs.shape)):
        row, column = divmod(int(costs.argmin()), costs.shape[1])
        if np.isinf(costs[row, column]):
            break
        pairs[row] = column
        costs[row] = np.inf
        costs[:, column] = np.inf
    return pairs
