"""TensorRT engines, on the shared stream and buffers."""

import importlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import GRAPHS, TENSORS, Precision
from fs6d_edge.runtime.backends import tensorrt_rtx
from fs6d_edge.runtime.backends.device import DeviceBackend, Shapes, input_shapes, release_of

# Each module, in the order tried, with its oldest release that will do and how to get one.
_MODULES = {
    "tensorrt": ((10, 3), "Install 10.3 or later (JetPack 6.1 or later)."),
    "tensorrt_rtx": ((1, 2), "Run `pip install --upgrade tensorrt-rtx-cu13`."),
}


class StaleEngineError(BackendError):
    """An engine that building again may mend."""


def import_tensorrt() -> Any:
    """TensorRT, or TensorRT for RTX, which has the same API."""
    for name, (oldest, remedy) in _MODULES.items():
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        if release_of(module.__version__) < oldest:
            raise BackendError(f"{name} {module.__version__} is too old. {remedy}")
        return module
    raise BackendError(
        "TensorRT is not installed. "
        "On an RTX card run `pip install tensorrt-rtx-cu13 cuda-bindings`; "
        "on a Jetson install with `python3 deploy/install.py jetson`."
    )


@cache
def logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given, so there is one, and it is never freed."""
    return trt.Logger(trt.Logger.ERROR)


class TensorRtBackend(DeviceBackend):
    """One engine for each graph, read from `paths`, and a context for each set of shapes."""

    name = "tensorrt"

    def __init__(self, paths: Mapping[str, Path], precision: Precision, bundle: Bundle) -> None:
        super().__init__(precision, bundle)
        self._trt = import_tensorrt()
        self._runtime = self._trt.Runtime(logger(self._trt))
        self._engines = {
            graph: self._deserialise(graph, path.read_bytes()) for graph, path in paths.items()
        }
        # The graphs run one after another, so they share their scratch memory.
        sizes = [engine.device_memory_size_v2 for engine in self._engines.values()]
        self.workspace_bytes = max(1, *sizes)
        self._workspace = self.acquire("cudaMalloc", "cudaFree", self.workspace_bytes)
        self._kernels: dict[str, tensorrt_rtx.Kernels] = {}
        if tensorrt_rtx.is_rtx(self._trt):
            self._kernels = {
                graph: tensorrt_rtx.Kernels(self._trt, engine, paths[graph].with_suffix(".kernels"))
                for graph, engine in self._engines.items()
            }
        self._contexts: dict[tuple[str, Shapes], Any] = {}
        for owner in (self._engines, self._kernels, self._contexts):
            self.releases.callback(owner.clear)

    def enqueue(self, graph: str, sizes: Mapping[str, int]) -> None:
        """Launch an engine, making it a context first if these shapes are new."""
        # A new shape would spoil the CUDA graphs recorded with a context, so each has its own.
        shapes = input_shapes(graph, sizes)
        is_new = (graph, shapes) not in self._contexts
        if is_new:
            self._contexts[graph, shapes] = self._bind(graph, shapes)
        context = self._contexts[graph, shapes]
        if not context.execute_async_v3(self.stream):
            raise BackendError(
                f"The {graph} engine failed to launch. "
                "Check the GPU's free memory, or try another --backend."
            )
        if is_new and graph in self._kernels:
            self._kernels[graph].save()

    def require_recordable(self, graph: str, sizes: Mapping[str, int]) -> None:
        """Raise if TensorRT for RTX says that it cannot be recorded. TensorRT cannot be asked."""
        context = self._contexts[graph, input_shapes(graph, sizes)]
        if graph in self._kernels and not tensorrt_rtx.is_recordable(context, self.stream):
            raise BackendError(f"TensorRT for RTX cannot record the {graph} engine on this GPU.")

    def _deserialise(self, graph: str, plan: bytes) -> Any:
        engine = self._runtime.deserialize_cuda_engine(plan)
        if engine is None:
            raise StaleEngineError(
                f"TensorRT cannot load the {graph} engine on this GPU. Try another --backend."
            )
        names = GRAPHS[graph].inputs + GRAPHS[graph].outputs
        expected = {name: TENSORS[name].dtype(self.precision) for name in names}
        if self._tensor_types(engine) != expected:
            raise StaleEngineError(
                f"The {graph} engine's tensors are not the graph's. "
                "Run `fs6d-edge engines --rebuild`."
            )
        return engine

    def _tensor_types(self, engine: Any) -> dict[str, np.dtype[Any]]:
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        return {name: np.dtype(self._trt.nptype(engine.get_tensor_dtype(name))) for name in names}

    def _bind(self, graph: str, shapes: Shapes) -> Any:
        if graph in self._kernels:
            context = self._kernels[graph].create_context()
        else:
            strategy = self._trt.ExecutionContextAllocationStrategy.USER_MANAGED
            context = self._engines[graph].create_execution_context(strategy)
        if context is None:
            raise BackendError(f"TensorRT cannot start the {graph} engine. Free some GPU memory.")
        context.set_device_memory(self._workspace, self.workspace_bytes)
        for name, shape in zip(GRAPHS[graph].inputs, shapes, strict=True):
            if not context.set_input_shape(name, shape):
                raise BackendError(
                    f"The {graph} engine refused {name} of shape {shape}. "
                    "Run `fs6d-edge engines --rebuild`."
                )
        for name in GRAPHS[graph].inputs + GRAPHS[graph].outputs:
            if not context.set_tensor_address(name, self.buffers[name].address):
                raise BackendError(
                    f"The {graph} engine refused a buffer for {name}. "
                    "Run `fs6d-edge engines --rebuild`."
                )
        return context
