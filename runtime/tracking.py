"""Following instances from frame to frame, and deciding when the detector must run."""

from collections.abc import Iterable, Sequence

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.runtime.confidence import Judge, Rated, distinct
from fs6d_edge.runtime.detection import SAME_INSTANCE, overlap
from fs6d_edge.runtime.estimate import Estimate
from fs6d_edge.runtime.pipeline import Expected, Pipeline
from fs6d_edge.runtime.poses import as_pose

DETECT_EVERY = 10
# After a loss the detector runs on this many frames, or until as many instances are back.
_SEARCH_FRAMES = 30
# However low the user's bar is, an object that is probably not there is not followed.
_LEAST_PRESENCE = 0.5


class Tracker:
    def __init__(self, pipeline: Pipeline, judge: Judge) -> None:
        self._pipeline, self._judge = pipeline, judge
        self._since_detection = self._search_left = self._sought = 0

    def step(
        self, rgb: Array, camera: Camera, expected: Sequence[Expected], least_confidence: float
    ) -> list[Rated]:
        held = distinct(self._sure(self._pipeline.follow(rgb, camera, expected), least_confidence))
        self._since_detection, self._search_left = self._since_detection + 1, self._search_left - 1
        if len(held) < len(expected):
            sought = self._sought if self._search_left > 0 else 0
            self._search_left, self._sought = _SEARCH_FRAMES, max(sought, len(expected))
        searching = self._search_left > 0 and len(held) < self._sought
        if held and not searching and self._since_detection < DETECT_EVERY:
            return held
        self._since_detection = 0
        taken = [(r.estimate.index, as_pose(r, self._pipeline.parts, camera).box) for r in held]
        self._pipeline.stopwatch.lap("confidence")
        fresh = [
            found
            for found in self._pipeline.boxes(rgb, camera)
            if all(i != found.index or overlap(box, found.box) < SAME_INSTANCE for i, box in taken)
        ]
        located = self._pipeline.locate(rgb, camera, fresh)
        return distinct(held + self._sure(located, least_confidence))

    def _sure(self, estimates: Iterable[Estimate], least_confidence: float) -> list[Rated]:
        rated = map(self._judge.rate, estimates)
        return [
            r for r in rated if r.confidence >= least_confidence and r.presence >= _LEAST_PRESENCE
        ]
