"""A backend that several cameras can use at once, and that can be closed."""

import os
import threading
from collections.abc import Mapping, Sequence

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import InputError
from fs6d_edge.runtime.backends.base import Backend


class SharedBackend:
    """Runs one call at a time, since a backend has one set of buffers."""

    def __init__(self, backend: Backend) -> None:
        self.name = backend.name
        self.precision = backend.precision
        self._backend: Backend | None = backend
        # By process: a forked child must not wait for a thread that it does not have.
        self._locks = {os.getpid(): threading.Lock()}

    @property
    def inner(self) -> Backend:
        """The backend itself. Raises once it is closed."""
        if self._backend is None:
            raise InputError("The model is closed. Load it again with PoseModel(path).")
        return self._backend

    def run(
        self, graphs: Sequence[str], feeds: Mapping[str, Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        """As `Backend.run`, after any other thread's call has ended."""
        with self._lock():
            return self.inner.run(graphs, feeds, wanted)

    def close(self) -> None:
        """Free its memory, after any call that is running. Closing twice does nothing."""
        with self._lock():
            if self._backend is not None:
                self._backend.close()
            self._backend = None

    def _lock(self) -> threading.Lock:
        return self._locks.setdefault(os.getpid(), threading.Lock())
