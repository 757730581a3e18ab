"""Optional smoothing of tracked poses."""

import cv2

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.parts import Part
from fs6d_edge.runtime.poses import Pose, moved


class Smoother:
    """An exponential mean of centre and rotation. At a steady speed it is `lag` frames behind."""

    def __init__(self, parts: list[Part], lag: float) -> None:
        self._parts, self._gain = {part.name: part for part in parts}, 1 / (1 + lag)
        self._last: dict[int | None, tuple[Array, Array]] = {}

    def smooth(self, poses: list[Pose]) -> list[Pose]:
        """A track that misses a frame starts afresh."""
        smoothed, last, self._last = [], self._last, {}
        for pose in poses:
            part = self._parts[pose.object]
            R, t = part.as_unit_pose(pose.T_camera_object)
            R_last, t_last = last.get(pose.track, (R, t))
            R = cv2.Rodrigues(cv2.Rodrigues(R @ R_last.T)[0] * self._gain)[0] @ R_last
            self._last[pose.track] = R, t_last + (t - t_last) * self._gain
            T = part.from_unit_pose(*self._last[pose.track])
            smoothed.append(moved(pose, part, T))
        return smoothed
