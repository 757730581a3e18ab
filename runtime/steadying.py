"""Keeping a symmetric object's pose from flipping between frames."""

from dataclasses import dataclass, replace

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Part
from fs6d_edge.runtime.poses import Pose

# An instance that is missed for longer is taken for a new one.
_REMEMBERED_FRAMES = 300


@dataclass(frozen=True)
class _Sighting:
    frame: int
    R: Array
    centre: Array


class Steadier:
    """Of the poses that look alike, reports the one nearest to the instance's last."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = {part.name: part for part in parts if len(part.unit_symmetries) > 1}
        self._seen: dict[str, list[_Sighting]] = {name: [] for name in self._parts}
        self._frame = 0

    def steady(self, poses: list[Pose]) -> list[Pose]:
        self._frame += 1
        poses = list(poses)
        for name, part in self._parts.items():
            own = [n for n, pose in enumerate(poses) if pose.object == name]
            centres = [part.as_unit_pose(poses[n].T_camera_object)[1] for n in own]
            old = [s for s in self._seen[name] if self._frame - s.frame <= _REMEMBERED_FRAMES]
            matches = _nearest_pairs(centres, [sighting.centre for sighting in old])
            seen = [sighting for k, sighting in enumerate(old) if k not in matches.values()]
            for k, n in enumerate(own):
                R = old[matches[k]].R if k in matches else np.eye(3)
                T = part.symmetry.nearest(poses[n].T_camera_object, R)
                poses[n] = replace(poses[n], T_camera_object=T)
                seen.append(_Sighting(self._frame, T[:3, :3], centres[k]))
            self._seen[name] = seen
        return poses


def _nearest_pairs(new: list[Array], old: list[Array]) -> dict[int, int]:
    """The index in `old` for each of `new`, the closest pairs first, none used twice."""
    gaps = np.linalg.norm(np.reshape(new, (-1, 1, 3)) - np.reshape(old, (1, -1, 3)), axis=2)
    pairs = {}
    for _ in range(min(gaps.shape)):
        row, column = divmod(int(gaps.argmin()), len(old))
        pairs[row] = column
        gaps[row], gaps[:, column] = np.inf, np.inf
    return pairs
