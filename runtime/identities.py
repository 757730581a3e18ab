"""Which instance each pose is: track ids, motion, and symmetric poses that do not flip."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Part
from fs6d_edge.runtime.pipeline import Expected
from fs6d_edge.runtime.poses import Pose

_REMEMBERED_FRAMES, _MOST_REMEMBERED = 300, 256
# In diameters: a pose further than this from an instance's path is another instance.
_REACH = 1.5
# Depth is the least sure axis, so it counts for less.
_AXIS_WEIGHTS = np.array([1, 1, 0.3])
_CAMERA_AXES = np.eye(3)


@dataclass(frozen=True)
class _Instance:
    track: int
    frame: int
    R: Array
    centre: Array  # in diameters
    velocity: Array  # a frame


def look_alike(pose: Pose, part: Part, near: Array = _CAMERA_AXES) -> Pose:
    """Of the poses that look like `pose`, the one whose rotation is nearest to `near`."""
    if len(part.unit_symmetries) == 1:
        return pose
    return replace(pose, T_camera_object=part.symmetry.nearest(pose.T_camera_object, near))


class Identities:
    def __init__(self, parts: list[Part]) -> None:
        self._parts, self._indices = parts, {part.name: n for n, part in enumerate(parts)}
        self._known: dict[int, list[_Instance]] = {}
        self._frame, self._tracks = 0, itertools.count(1)

    def expected(self) -> list[Expected]:
        """Where the last frame's instances should be in the next."""
        return [
            (index, np.column_stack([one.R, _ahead(one)]))
            for index, known in self._known.items()
            for one in known
            if one.frame == self._frame
        ]

    def assign(self, poses: list[Pose]) -> list[Pose]:
        """A frame's poses with their tracks, each as the look-alike nearest its instance's last."""
        self._frame += 1
        poses = list(poses)
        for name in dict.fromkeys(pose.object for pose in poses):
            own = [n for n, pose in enumerate(poses) if pose.object == name]
            assigned = self._assign(self._indices[name], [poses[n] for n in own])
            for n, pose in zip(own, assigned, strict=True):
                poses[n] = pose
        return poses

    def _assign(self, index: int, poses: list[Pose]) -> list[Pose]:
        part = self._parts[index]
        old = [i for i in self._known.get(index, []) if self._frame - i.frame <= _REMEMBERED_FRAMES]
        centres = np.stack([part.as_unit_pose(pose.T_camera_object)[1] for pose in poses])
        gaps, missed = self._gaps(centres, old), np.array([self._frame - i.frame for i in old])
        # An instance that was just seen comes before one that was once nearer.
        pairs = _nearest_pairs(np.where(gaps < _REACH, gaps + 0.5 * (missed > 1), np.inf))
        seen, assigned = [], []
        for n, (pose, centre) in enumerate(zip(poses, centres, strict=True)):
            if n in pairs:
                before = old[pairs[n]]
                pose = look_alike(pose, part, before.R)
                moved = (centre - before.centre) * (before.frame + 1 == self._frame)
                track = before.track
            else:
                pose = look_alike(pose, part)
                moved = np.zeros(3)
                track = next(self._tracks)
            R = pose.T_camera_object[:3, :3]
            seen.append(_Instance(track, self._frame, R, centre, moved))
            assigned.append(replace(pose, track=track))
        kept = {instance.track for instance in seen}
        self._known[index] = (seen + [i for i in old if i.track not in kept])[:_MOST_REMEMBERED]
        return assigned

    def _gaps(self, centres: Array, old: list[_Instance]) -> Array:
        """(new, old) distances to the stretch that each old instance may have covered since."""
        starts = np.reshape([i.centre for i in old], (-1, 3))
        paths = np.reshape([i.velocity * (self._frame - i.frame) for i in old], (-1, 3))
        offsets, paths = (centres[:, None] - starts) * _AXIS_WEIGHTS, paths * _AXIS_WEIGHTS
        along = ((offsets * paths).sum(-1) / ((paths * paths).sum(-1) + 1e-9)).clip(0, 1)
        return np.linalg.norm(offsets - along[..., None] * paths, axis=-1)


def _ahead(instance: _Instance) -> Array:
    """The line of sight moves on. Distance is too noisy to extrapolate."""
    moved = instance.centre + instance.velocity
    return moved * (instance.centre[2] / moved[2]) if moved[2] > 0.5 else instance.centre


def _nearest_pairs(costs: Array) -> dict[int, int]:
    """A column for each row, the cheapest pairs first, none used twice and none infinite."""
    pairs = {}
    for _ in range(min(costs.shape)):
        row, column = divmod(int(costs.argmin()), costs.shape[1])
        if np.isinf(costs[row, column]):
            break
        pairs[row] = column
        costs[row], costs[:, column] = np.inf, np.inf
    return pairs
