"""What the GPU backends share: one stream, and one buffer for each tensor.

Graphs chain through the buffers, so a run is uploads, launches, downloads and a single wait.
"""

import ctypes
import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, TENSORS, Precision, axis_sizes, bounding_sizes
from fs6d_edge.runtime.backends.cuda import Cuda


@dataclass(frozen=True)
class Buffer:
    address: int  # on the device
    staging: Array  # flat, pinned


class DeviceBackend(ABC):
    name: str

    def __init__(self, precision: Precision, codebook: Mapping[str, Array]) -> None:
        self.precision, self.cuda = precision, Cuda()
        self._owned: list[tuple[str, int]] = []
        weakref.finalize(self, _release, self.cuda, self._owned).atexit = False
        self.stream = self._acquire("cudaStreamCreate", "cudaStreamDestroy")
        constants = {name: codebook[name] for name in CODEBOOK_TENSORS}
        self._fixed = axis_sizes({name: array.shape for name, array in constants.items()})
        greatest = bounding_sizes(self._fixed["objects"])[2] | self._fixed
        self.buffers = {
            name: self._allocate(name, spec.shape(greatest)) for name, spec in TENSORS.items()
        }
        self.run((), constants, ())

    @abstractmethod
    def enqueue(self, graph: str, sizes: Mapping[str, int]) -> None:
        """Launch a graph on the stream, reading and writing `buffers`, without waiting."""

    def run(
        self, graphs: Sequence[str], feeds: Mapping[str, Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        sizes = self._fixed | axis_sizes({name: array.shape for name, array in feeds.items()})
        kinds = self.cuda.api.cudaMemcpyKind
        for name, array in feeds.items():
            staged = self._staged(name, array.shape)
            staged[...] = array
            self._copy(
                self.buffers[name].address,
                staged.ctypes.data,
                staged.nbytes,
                kinds.cudaMemcpyHostToDevice,
            )
        for graph in graphs:
            self.enqueue(graph, sizes)
        results = {name: self._staged(name, TENSORS[name].shape(sizes)) for name in wanted}
        for name, staged in results.items():
            self._copy(
                staged.ctypes.data,
                self.buffers[name].address,
                staged.nbytes,
                kinds.cudaMemcpyDeviceToHost,
            )
        self.cuda.call("cudaStreamSynchronize", self.stream)
        return {name: staged.copy() for name, staged in results.items()}

    def _copy(self, target: int, source: int, size: int, kind: object) -> None:
        self.cuda.call("cudaMemcpyAsync", target, source, size, kind, self.stream)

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
        host = self._acquire("cudaMallocHost", "cudaFreeHost", size)
        staging = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(host)).view(dtype)
        return Buffer(self._acquire("cudaMalloc", "cudaFree", size), staging)

    def _acquire(self, create: str, destroy: str, *arguments: int) -> int:
        handle = int(self.cuda.call(create, *arguments))
        self._owned.append((destroy, handle))
        return handle


def _release(cuda: Cuda, owned: list[tuple[str, int]]) -> None:
    for destroy, handle in reversed(owned):
        cuda.call(destroy, handle)
