"""The pose estimator."""

from pathlib import Path

from fs6d_edge.backends import BackendName
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.model import PoseModel
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE
from fs6d_edge.runtime.estimator import Estimator, check_settings


class PoseEstimator(Estimator):
    """Finds a model's objects in frames from one camera. Use each instance from one thread.

    `model` is a `PoseModel`, or the path of a bundle to load with `backend` and `precision`.
    Poses less likely than `min_confidence` to be right are dropped. With `refine` false, the pose
    reported is the two branches' own. `smoothing` steadies the poses of `track`, and delays them
    by that many frames.
    """

    def __init__(
        self,
        model: PoseModel | str | Path,
        camera: Camera,
        *,
        backend: BackendName = "auto",
        precision: Precision | None = None,
        min_confidence: float = LEAST_CONFIDENCE,
        refine: bool = True,
        smoothing: float = 0.0,
    ) -> None:
        check_settings(camera, min_confidence, smoothing)
        self._owns_model = not isinstance(model, PoseModel)
        if not isinstance(model, PoseModel):
            model = PoseModel(model, backend=backend, precision=precision)
        elif backend not in ("auto", model.backend) or precision not in (None, model.precision):
            raise InputError(
                f"The model is already loaded on {model.backend}, in {model.precision}. "
                "Give `backend` and `precision` to PoseModel."
            )
        self.model = model
        super().__init__(model.pipeline, camera, min_confidence, refine, smoothing)

    def close(self) -> None:
        """Close the model if this estimator loaded it. A model that it was given stays open."""
        if self._owns_model:
            self.model.close()

    def __enter__(self) -> "PoseEstimator":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
