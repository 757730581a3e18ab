"""Following instances from frame to frame, and deciding when the detector must run."""

from collections.abc import Sequence

from fs6d_edge.runtime.detection import Detection
from fs6d_edge.runtime.estimate import Estimate, Expected, distinct
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.poses import box_of
from fs6d_edge.runtime.view import View

DETECT_EVERY = 10
# After a loss the detector runs on this many frames, or until as many instances are back.
_SEARCH_FRAMES = 30
# However low the user's bar is, an object that is probably not there is not followed.
_LEAST_PRESENCE = 0.5


class Tracker:
    """One camera's schedule for the detector."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._frames_since_detection = 0
        self._search_frames_left = 0
        self._instances_sought = 0

    def step(
        self, view: View, expected: Sequence[Expected], least_confidence: float
    ) -> list[Estimate]:
        """The expected instances that are still there and, on some frames, any new ones."""
        held = distinct(_present(self._pipeline.follow(view, expected)), least_confidence)
        self._frames_since_detection += 1
        self._search_frames_left -= 1
        if len(held) < len(expected):
            self._start_search(len(expected))
        is_searching = self._search_frames_left > 0 and len(held) < self._instances_sought
        if held and not is_searching and self._frames_since_detection < DETECT_EVERY:
            return held
        self._frames_since_detection = 0
        newcomers = self._pipeline.locate(view, self._unclaimed_boxes(view, held))
        return distinct(held + _present(newcomers), least_confidence)

    def _start_search(self, instances: int) -> None:
        still_sought = self._instances_sought if self._search_frames_left > 0 else 0
        self._instances_sought = max(still_sought, instances)
        self._search_frames_left = _SEARCH_FRAMES

    def _unclaimed_boxes(self, view: View, held: list[Estimate]) -> list[Detection]:
        claimed = [
            Detection(one.index, box_of(view.camera.project(one.outline)), one.confidence)
            for one in held
        ]
        self._pipeline.stopwatch.lap("confidence")
        boxes = self._pipeline.boxes(view)
        return [box for box in boxes if not any(box.is_same_instance(one) for one in claimed)]


def _present(estimates: list[Estimate]) -> list[Estimate]:
    return [estimate for estimate in estimates if estimate.rating.presence >= _LEAST_PRESENCE]
