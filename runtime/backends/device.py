"""What the GPU backends share: one stream, one buffer for each tensor, and CUDA graphs.

Graphs chain through the buffers, so a run is uploads, launches, downloads and a single wait. Each
kind of run is recorded once as a CUDA graph, and is then one launch.
"""

import ctypes
import logging
import math
import os
import weakref
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import (
    BATCH_SIZES,
    CODEBOOK_TENSORS,
    GRAPHS,
    TENSORS,
    Precision,
    axis_sizes,
)
from fs6d_edge.runtime.backends.cuda import Cuda

# ONNX Runtime still allocates in its second run, which a recording must not do.
_PLAIN_RUNS = 2
WARM_UP_RUNS = _PLAIN_RUNS + 1
GRAPHS_SWITCH = "FS6D_EDGE_CUDA_GRAPHS"
log = logging.getLogger("fs6d_edge")

Shapes = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Buffer:
    address: int  # on the device
    staging: Array  # flat, pinned


def release_of(version: str) -> tuple[int, ...]:
    """A library's major and minor numbers, for comparing."""
    return tuple(int(number) for number in version.split(".")[:2])


def input_shapes(graph: str, sizes: Mapping[str, int]) -> Shapes:
    """The shape of each of `graph`'s inputs, given the sizes of the free axes."""
    return tuple(TENSORS[name].shape(sizes) for name in GRAPHS[graph].inputs)


class DeviceBackend(ABC):
    """A backend on a GPU. `why_not_recording` is None for as long as CUDA graphs are recorded."""

    name: str

    def __init__(self, precision: Precision, bundle: Bundle) -> None:
        self.precision = precision
        self.cuda = Cuda()
        # Last in, first out: whatever uses the stream or a buffer goes before it does.
        self.releases = ExitStack()
        weakref.finalize(self, self.releases.close).atexit = False
        self.stream = self.acquire("cudaStreamCreate", "cudaStreamDestroy")
        codebook = bundle.codebook.tensors()
        constants = {name: codebook[name] for name in CODEBOOK_TENSORS}
        self._fixed = axis_sizes({name: array.shape for name, array in constants.items()})
        greatest = bundle.bounds.greatest | self._fixed
        self.buffers = {
            name: self._allocate(name, spec.shape(greatest)) for name, spec in TENSORS.items()
        }
        turned_off = os.environ.get(GRAPHS_SWITCH) == "0"
        self.why_not_recording = f"{GRAPHS_SWITCH} is 0." if turned_off else None
        self._runs: Counter[Hashable] = Counter()
        self._recorded: dict[Hashable, int] = {}
        self.run((), constants, ())

    @abstractmethod
    def enqueue(self, graph: str, sizes: Mapping[str, int]) -> None:
        """Launch a graph on the stream, reading and writing `buffers`, without waiting."""

    @abstractmethod
    def require_recordable(self, graph: str, sizes: Mapping[str, int]) -> None:
        """Raise if a CUDA graph must not record this launch, which has been made before."""

    @property
    def recorded_calls(self) -> int:
        """How many kinds of call are now one launch of a CUDA graph."""
        return len(self._recorded)

    def run(
        self, graphs: Sequence[str], feeds: Mapping[str, Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        """Upload `feeds`, launch `graphs` in order, and wait once for `wanted`."""
        given = self._fixed | axis_sizes({name: array.shape for name, array in feeds.items()})
        for name, array in feeds.items():
            self._staged(name, array.shape)[...] = array
        # The rows that pad a batch hold zeros, or an earlier frame's values.
        sizes = given | {"batch": next(n for n in BATCH_SIZES if n >= given.get("batch", 1))}

        def work() -> None:
            self._copy(feeds, sizes, to_device=True)
            for graph in graphs:
                self.enqueue(graph, sizes)
            self._copy(wanted, sizes, to_device=False)

        key = (tuple(graphs), tuple(feeds), tuple(wanted), tuple(sorted(sizes.items())))
        self._runs[key] += 1
        if self._runs[key] == _PLAIN_RUNS + 1 and self.why_not_recording is None:
            try:
                for graph in graphs:
                    self.require_recordable(graph, sizes)
                self._recorded[key] = self._record(work)
            except BackendError as error:
                self.cuda.api.cudaGetLastError()  # clears it
                self.why_not_recording = str(error)
                log.warning("Running without CUDA graphs, which is slower: %s", error)
        if key in self._recorded:
            self.cuda.call("cudaGraphLaunch", self._recorded[key], self.stream)
        else:
            work()
        self.cuda.call("cudaStreamSynchronize", self.stream)
        return {name: self._staged(name, TENSORS[name].shape(given)).copy() for name in wanted}

    def close(self) -> None:
        """Free the engines, the buffers and the stream."""
        self.buffers.clear()
        self.releases.close()

    def _record(self, work: Callable[[], None]) -> int:
        mode = self.cuda.api.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        self.cuda.call("cudaStreamBeginCapture", self.stream, mode)
        try:
            work()
        finally:
            graph = self.acquire("cudaStreamEndCapture", "cudaGraphDestroy", self.stream)
        return self.acquire("cudaGraphInstantiate", "cudaGraphExecDestroy", graph, 0)

    def _copy(self, names: Iterable[str], sizes: Mapping[str, int], to_device: bool) -> None:
        kinds = self.cuda.api.cudaMemcpyKind
        kind = kinds.cudaMemcpyHostToDevice if to_device else kinds.cudaMemcpyDeviceToHost
        for name in names:
            staged = self._staged(name, TENSORS[name].shape(sizes))
            ends = self.buffers[name].address, staged.ctypes.data
            target, source = ends if to_device else ends[::-1]
            self.cuda.call("cudaMemcpyAsync", target, source, staged.nbytes, kind, self.stream)

    def _staged(self, name: str, shape: tuple[int, ...]) -> Array:
        staging = self.buffers[name].staging
        if math.prod(shape) > staging.size:
            raise BackendError(
                f"Tensor {name} of shape {shape} is larger than its GPU buffer. "
                "Send smaller batches."
            )
        return staging[: math.prod(shape)].reshape(shape)

    def _allocate(self, name: str, shape: tuple[int, ...]) -> Buffer:
        dtype = TENSORS[name].dtype(self.precision)
        size = math.prod(shape) * dtype.itemsize
        host = self.acquire("cudaMallocHost", "cudaFreeHost", size)
        staging = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(host)).view(dtype)
        staging[:] = 0
        return Buffer(self.acquire("cudaMalloc", "cudaFree", size), staging)

    def acquire(self, create: str, destroy: str, *arguments: int) -> int:
        """A CUDA handle that is released with this backend."""
        handle = int(self.cuda.call(create, *arguments))
        self.releases.callback(self.cuda.call, destroy, handle)
        return handle
