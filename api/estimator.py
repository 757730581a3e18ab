"""The pose estimator."""

from pathlib import Path

import numpy as np

from fs6d_edge.backends import BackendName, open_backend
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.camera import Camera
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.runtime.confidence import Calibration
from fs6d_edge.runtime.pipeline import Pipeline
from fs6d_edge.runtime.poses import LEAST_CONFIDENCE, Pose, as_poses
from fs6d_edge.runtime.steadying import Steadier

DEMO_BUNDLE = Path(__file__).parent / "demo" / "demo.fs6d"
_LEAST_SIDE = 32


class PoseEstimator:
    """Finds a bundle's objects in frames from one camera. Use each instance from one thread.

    Poses less likely than `min_confidence` to be right are dropped. With `refine` false, the pose
    reported is the two branches' own; its confidence and sigma are still the refined pose's.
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
    ) -> None:
        if not isinstance(camera, Camera):
            raise InputError(
                f"`camera` is a {type(camera).__name__}. Give a Camera, such as Camera.load(path)."
            )
        if not 0 <= min_confidence <= 1:
            raise InputError(
                f"The least confidence is {min_confidence}. Give a probability, from 0 to 1."
            )
        loaded = Bundle.load(bundle)
        self.camera, self.min_confidence, self.parts, self._refine = (
            camera,
            min_confidence,
            loaded.parts,
            refine,
        )
        self._calibration = Calibration.from_arrays(loaded.arrays("calibration"))
        self._steadier = Steadier(loaded.parts)
        self._pipeline = Pipeline(loaded, open_backend(loaded, backend, precision))
        self.backend, self.precision = self._pipeline.backend.name, self._pipeline.backend.precision

    def estimate(self, rgb: Array) -> list[Pose]:
        """Poses in one frame (height x width x 3, uint8, RGB), most confident first."""
        rgb = np.asarray(rgb)
        if (
            rgb.dtype != np.uint8
            or rgb.ndim != 3
            or rgb.shape[2] != 3
            or min(rgb.shape[:2]) < _LEAST_SIDE
        ):
            raise InputError(
                f"The frame is {rgb.dtype} of shape {rgb.shape}. Give uint8 RGB of shape "
                f"(height, width, 3), at least {_LEAST_SIDE} pixels each way."
            )
        camera = self.camera.for_frame(rgb.shape[1], rgb.shape[0])
        estimates = self._pipeline.find(np.ascontiguousarray(rgb), camera)
        poses = as_poses(
            estimates, self.parts, self._calibration, camera, self.min_confidence, self._refine
        )
        return self._steadier.steady(poses)
