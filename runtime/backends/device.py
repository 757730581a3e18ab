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
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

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
_NO_FLAGS = 0
log = logging.getLogger("fs6d_edge")

Shapes = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Buffer:
    """One tensor's memory, at its greatest size."""

    address: int  # on the device
    staging: Array  # on the host: flat and pinned


class _Call(NamedTuple):
    """All that a recording depends on."""

    graphs: tuple[str, ...]
    uploads: tuple[str, ...]
    downloads: tuple[str, ...]
    sizes: frozenset[tuple[str, int]]  # of each free axis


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
        self._runs: Counter[_Call] = Counter()
        self._recorded: dict[_Call, int] = {}
        self.run(graphs=(), feeds=constants, wanted=())  # uploads the codebook, once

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
        padded_batch = next(size for size in BATCH_SIZES if size >= given.get("batch", 1))
        sizes = given | {"batch": padded_batch}
        self._launch(_Call(tuple(graphs), tuple(feeds), tuple(wanted), frozenset(sizes.items())))
        self.cuda.call("cudaStreamSynchronize", self.stream)
        return {name: self._staged(name, TENSORS[name].shape(given)).copy() for name in wanted}

    def close(self) -> None:
        """Free the engines, the buffers and the stream."""
        self.buffers.clear()
        self.releases.close()

    def acquire(self, create: str, destroy: str, *arguments: int) -> int:
        """A CUDA handle that is released with this backend."""
        handle = int(self.cuda.call(create, *arguments))
        self.releases.callback(self.cuda.call, destroy, handle)
        return handle

    def _launch(self, call: _Call) -> None:
        self._runs[call] += 1
        if self._runs[call] == WARM_UP_RUNS and self.why_not_recording is None:
            try:
                self._recorded[call] = self._record(call)
            except BackendError as error:
                self.cuda.api.cudaGetLastError()  # clears it
                self.why_not_recording = str(error)
                log.warning("Running without CUDA graphs, which is slower: %s", error)
        if call in self._recorded:
            self.cuda.call("cudaGraphLaunch", self._recorded[call], self.stream)
        else:
            self._enqueue_call(call)

    def _record(self, call: _Call) -> int:
        """The handle of a CUDA graph that does all of `call`."""
        for graph in call.graphs:
            self.require_recordable(graph, dict(call.sizes))
        mode = self.cuda.api.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        self.cuda.call("cudaStreamBeginCapture", self.stream, mode)
        try:
            self._enqueue_call(call)
        finally:
            recording = self.acquire("cudaStreamEndCapture", "cudaGraphDestroy", self.stream)
        return self.acquire("cudaGraphInstantiate", "cudaGraphExecDestroy", recording, _NO_FLAGS)

    def _enqueue_call(self, call: _Call) -> None:
        sizes = dict(call.sizes)
        for name in call.uploads:
            self._copy(name, sizes, to_device=True)
        for graph in call.graphs:
            self.enqueue(graph, sizes)
        for name in call.downloads:
            self._copy(name, sizes, to_device=False)

    def _copy(self, name: str, sizes: Mapping[str, int], to_device: bool) -> None:
        staged = self._staged(name, TENSORS[name].shape(sizes))
        host = staged.ctypes.data
        device = self.buffers[name].address
        if to_device:
            kind = self.cuda.api.cudaMemcpyKind.cudaMemcpyHostToDevice
            self.cuda.call("cudaMemcpyAsync", device, host, staged.nbytes, kind, self.stream)
        else:
            kind = self.cuda.api.cudaMemcpyKind.cudaMemcpyDeviceToHost
            self.cuda.call("cudaMemcpyAsync", host, device, staged.nbytes, kind, self.stream)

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
        host_bytes = (ctypes.c_uint8 * size).from_address(host)
        staging = np.ctypeslib.as_array(host_bytes).view(dtype)
        staging[:] = 0
        return Buffer(self.acquire("cudaMalloc", "cudaFree", size), staging)
