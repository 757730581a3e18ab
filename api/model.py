"""A loaded bundle."""

from pathlib import Path

from fs6d_edge.backends import BackendName, open_backend
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import Precision
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.backends.shared import SharedBackend
from fs6d_edge.runtime.pipeline import Pipeline

DEMO_BUNDLE = Path(__file__).parent / "demo" / "demo.fs6d"


class PoseModel:
    """A bundle and its engines, loaded once for any number of cameras and threads."""

    def __init__(
        self,
        bundle: str | Path,
        *,
        backend: BackendName = "auto",
        precision: Precision | None = None,
    ) -> None:
        loaded = Bundle.load(bundle)
        self._backend = SharedBackend(open_backend(loaded, backend, precision))
        self.pipeline = Pipeline(loaded, self._backend)
        self.parts = loaded.parts
        self.backend = self._backend.name
        self.precision = self._backend.precision

    @property
    def running_backend(self) -> Backend:
        """The object behind `backend`, for the profilers."""
        return self._backend.inner

    def close(self) -> None:
        """Free the engines and their memory. Its estimators then raise an error."""
        self._backend.close()

    def __enter__(self) -> "PoseModel":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
