"""One camera's use of a pipeline: its settings, and its memory of where things were."""

import math
from numbers import Real

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.images import as_frame
from fs6d_edge.runtime.clock import FrameClock
from fs6d_edge.runtime.identities import Identities
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.poses import Pose, look_alike
from fs6d_edge.runtime.smoothing import Smoother
from fs6d_edge.runtime.tracking import Tracker
from fs6d_edge.runtime.view import View


def check_settings(camera: Camera, min_confidence: float, smoothing: float) -> None:
    """Raise unless an `Estimator` can work with these."""
    if not isinstance(camera, Camera):
        raise InputError(
            f"`camera` is a {type(camera).__name__}. Give a Camera, such as Camera.load(path)."
        )
    if not 0 <= min_confidence <= 1:
        raise InputError(
            f"The least confidence is {min_confidence}. Give a probability, from 0 to 1."
        )
    if not 0 <= smoothing < math.inf:
        raise InputError(f"Smoothing is {smoothing}. Give a lag in frames, or 0 for none.")


class Estimator:
    """Finds a bundle's objects in frames from one camera. Use each instance from one thread."""

    def __init__(
        self,
        pipeline: Pipeline,
        camera: Camera,
        min_confidence: float,
        refine: bool,
        smoothing: float,
    ) -> None:
        self.camera = camera
        self.min_confidence = min_confidence
        self.parts = pipeline.parts
        self.backend = pipeline.backend.name
        self.precision = pipeline.backend.precision
        self._pipeline = pipeline.with_own_stopwatch()
        self._refine = refine
        self._smoothing = smoothing
        self.reset()

    @property
    def stage_ms(self) -> dict[str, float]:
        """The last frame's time in each stage."""
        return self._pipeline.stopwatch.ms

    def estimate(self, rgb: Array) -> list[Pose]:
        """Poses in one frame (height x width x 3, uint8, RGB), most confident first.

        It keeps no state: earlier calls do not change its result, nor it that of `track`.
        """
        view = self._begin(rgb)
        poses = []
        for estimate in self._pipeline.find(view, self.min_confidence):
            pose = self._pipeline.as_pose(estimate, view, self._refine)
            poses.append(look_alike(pose, self.parts[estimate.index]))
        self._pipeline.stopwatch.lap("confidence")
        return poses

    def track(self, rgb: Array, *, time: float | None = None) -> list[Pose]:
        """As `estimate`, for consecutive frames: faster, and each pose has a track id.

        Give each frame's `time`, in seconds, where frames are dropped or not evenly spaced.
        """
        view = self._begin(rgb, time)
        interval = self._clock.interval_to(view.time)
        if interval.is_break:
            self.skip()
        # Following is refinement, so without it every frame goes through the detector.
        expected = self._identities.expected(interval.seconds) if self._refine else []
        estimates = self._tracker.step(view, expected, self.min_confidence)
        found = [self._pipeline.as_pose(estimate, view, self._refine) for estimate in estimates]
        poses = self._identities.assign(found, interval.seconds)
        if self._smoothing:
            poses = self._smoother.smooth(poses, interval.steps)
        self._pipeline.stopwatch.lap("confidence")
        return poses

    def skip(self) -> None:
        """Say that frames were missed, so that nothing is followed or smoothed across the gap."""
        self._identities.assign([], seconds=0.0)
        self._smoother.smooth([])

    def reset(self) -> None:
        """Forget every instance. Track ids start again from 1."""
        self._clock = FrameClock()
        self._tracker = Tracker(self._pipeline)
        self._identities = Identities(self.parts)
        self._smoother = Smoother(self.parts, self._smoothing)

    def _begin(self, rgb: Array, time: float | None = None) -> View:
        self._pipeline.stopwatch.restart()
        if time is not None and not (isinstance(time, Real) and math.isfinite(time)):
            raise InputError(f"The frame's time is {time!r}. Give seconds as a number, or None.")
        rgb = as_frame(rgb)
        height, width, _ = rgb.shape
        return View(rgb, self.camera.for_frame(width, height), time)
