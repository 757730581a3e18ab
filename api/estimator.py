"""The pose estimator."""

import math
from pathlib import Path

from fs6d_edge.backends import BackendName, open_backend
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.core.images import as_frame
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE, Judge
from fs6d_edge.runtime.identities import Identities, look_alike
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.poses import Pose, as_pose
from fs6d_edge.runtime.smoothing import Smoother
from fs6d_edge.runtime.tracking import Tracker

DEMO_BUNDLE = Path(__file__).parent / "demo" / "demo.fs6d"


class PoseEstimator:
    """Finds a bundle's objects in frames from one camera. Use each instance from one thread.

    Poses less likely than `min_confidence` to be right are dropped. With `refine` false, the pose
    reported is the two branches' own; its confidence and sigma are still the refined pose's.
    `smoothing` steadies the poses of `track`, and delays them by that many frames.
    """

    def __init__(
        self,
        bundle: str | Path,
        camera: Camera,
        *,
        backend: BackendName = "auto",
        precision: Precision | None = None,
        min_confidence: float = LEAST_CONFIDENCE,
        refine: bool = True,
        smoothing: float = 0.0,
    ) -> None:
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
        loaded = Bundle.load(bundle)
        self.camera, self.min_confidence, self.parts = camera, min_confidence, loaded.parts
        self._refine, self._judge = refine, Judge(loaded)
        self._pipeline = Pipeline(loaded, open_backend(loaded, backend, precision))
        self.backend, self.precision = self._pipeline.backend.name, self._pipeline.backend.precision
        self._tracker, self._identities = (
            Tracker(self._pipeline, self._judge),
            Identities(self.parts),
        )
        self._smoother = Smoother(self.parts, smoothing) if smoothing else None

    @property
    def running_backend(self) -> Backend:
        """The object behind `backend`, for the profilers."""
        return self._pipeline.backend

    @property
    def stage_ms(self) -> dict[str, float]:
        """The last frame's time in each stage."""
        return self._pipeline.stopwatch.ms

    def estimate(self, rgb: Array) -> list[Pose]:
        """Poses in one frame (height x width x 3, uint8, RGB), most confident first.

        It keeps no state: earlier calls do not change its result, nor it that of `track`.
        """
        rgb, camera = self._begin(rgb)
        rated = self._judge.best(self._pipeline.find(rgb, camera), self.min_confidence)
        poses = [
            look_alike(as_pose(r, self.parts, camera, self._refine), self.parts[r.estimate.index])
            for r in rated
        ]
        self._pipeline.stopwatch.lap("confidence")
        return poses

    def track(self, rgb: Array) -> list[Pose]:
        """As `estimate`, for consecutive frames: faster, and each pose has a track id."""
        rgb, camera = self._begin(rgb)
        # Following is refinement, so without it every frame goes through the detector.
        expected = self._identities.expected() if self._refine else []
        rated = self._tracker.step(rgb, camera, expected, self.min_confidence)
        found = [as_pose(r, self.parts, camera, self._refine) for r in rated]
        poses = self._identities.assign(found)
        self._pipeline.stopwatch.lap("confidence")
        return self._smoother.smooth(poses) if self._smoother else poses

    def skip(self) -> None:
        """Say that frames were missed, so that nothing is followed or smoothed across the gap."""
        self._identities.assign([])
        if self._smoother:
            self._smoother.smooth([])

    def _begin(self, rgb: Array) -> tuple[Array, Camera]:
        self._pipeline.stopwatch.restart()
        rgb = as_frame(rgb)
        return rgb, self.camera.for_frame(rgb.shape[1], rgb.shape[0])
