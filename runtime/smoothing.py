"""Optional smoothing of tracked poses."""

import cv2

from fs6d_edge.core.parts import Part
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.poses import Pose, moved, unit_pose_of


class Smoother:
    """An exponential mean of centre and rotation. At a steady speed it is `lag` frames behind."""

    def __init__(self, parts: list[Part], lag: float) -> None:
        self._parts = {part.name: part for part in parts}
        self._lag = lag
        self._means: dict[int | None, Rigid] = {}  # by track

    def smooth(self, poses: list[Pose], steps: float = 1.0) -> list[Pose]:
        """For a frame so many steps after the last. A track that misses a frame starts afresh."""
        share = steps / (steps + self._lag)
        earlier = self._means
        self._means = {}
        smoothed = []
        for pose in poses:
            part = self._parts[pose.object]
            measured = unit_pose_of(pose, part)
            mean = _between(earlier.get(pose.track, measured), measured, share)
            self._means[pose.track] = mean
            smoothed.append(moved(pose, part, mean))
        return smoothed


def _between(start: Rigid, end: Rigid, share: float) -> Rigid:
    whole_turn, _ = cv2.Rodrigues(end.rotation @ start.rotation.T)
    turn, _ = cv2.Rodrigues(whole_turn * share)
    shift = (end.translation - start.translation) * share
    return Rigid.from_parts(turn @ start.rotation, start.translation + shift)
