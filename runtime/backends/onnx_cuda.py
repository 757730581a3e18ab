"""ONNX Runtime's CUDA provider, on the shared stream and buffers."""

from collections.abc import Mapping
from typing import Any

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError, brief
from fs6d_edge.core.graphs import GRAPHS, TENSORS, Precision
from fs6d_edge.core.onnx_runtime import load_onnxruntime
from fs6d_edge.runtime.backends.device import DeviceBackend, Shapes, input_shapes, release_of
from fs6d_edge.runtime.backends.onnx_cpu import open_session

PROVIDER = "CUDAExecutionProvider"
MEMORY = "cuda"
# Before it, a recorded Concat reads its inputs' addresses from memory that has since been reused.
_FIRST_TO_RECORD = (1, 30)
_REMEDY = (
    "Install the CUDA and cuDNN versions that onnxruntime-gpu needs, or use another --backend."
)


def require_provider() -> None:
    """Raise unless the installed ONNX Runtime was built with CUDA."""
    if PROVIDER not in load_onnxruntime().get_available_providers():
        raise BackendError(
            "This ONNX Runtime has no CUDA provider. "
            "Install with `python3 deploy/install.py rtx`, which swaps in onnxruntime-gpu."
        )


def require_safe_recording() -> None:
    """Raise on a release whose recordings can go wrong without an error."""
    version = load_onnxruntime().__version__
    if release_of(version) < _FIRST_TO_RECORD:
        raise BackendError(
            f"ONNX Runtime {version} cannot be recorded safely. "
            "Use tensorrt, or onnxruntime-gpu 1.30 or later."
        )


class OnnxCudaBackend(DeviceBackend):
    """One session for each graph and set of shapes."""

    name = "cuda"

    def __init__(self, graphs: Mapping[str, bytes], precision: Precision, bundle: Bundle) -> None:
        super().__init__(precision, bundle)
        self._device = self.cuda.call("cudaGetDevice")
        onnxruntime = load_onnxruntime()
        onnxruntime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
        self._graphs = graphs
        self._bound: dict[tuple[str, Shapes], tuple[Any, Any]] = {}
        self.releases.callback(self._bound.clear)
        self._options = onnxruntime.RunOptions()
        self._options.add_run_config_entry("disable_synchronize_execution_providers", "1")

    def enqueue(self, graph: str, sizes: Mapping[str, int]) -> None:
        """Launch a graph, loading it first if these shapes are new."""
        # Fixed shapes leave no shape arithmetic to the CPU, which a CUDA graph could not record.
        shapes = input_shapes(graph, sizes)
        if (graph, shapes) not in self._bound:
            self._bound[graph, shapes] = self._bind(graph, sizes)
        session, binding = self._bound[graph, shapes]
        try:
            session.run_with_iobinding(binding, self._options)
        except RuntimeError as error:
            raise BackendError(
                f"The {graph} graph failed on CUDA ({brief(error)}). Try another --backend."
            ) from error

    def require_recordable(self, graph: str, sizes: Mapping[str, int]) -> None:
        """It depends on the release alone, since every node is on the GPU."""
        require_safe_recording()

    def _bind(self, graph: str, sizes: Mapping[str, int]) -> tuple[Any, Any]:
        """A session for `graph`, and the binding of its tensors to the buffers."""
        options = {
            "device_id": str(self._device),
            "user_compute_stream": str(self.stream),
            "use_tf32": "0",  # it keeps ten bits of each factor, which is no better than FP16
        }
        try:
            session = open_session(graph, self._graphs[graph], PROVIDER, options, sizes)
        except BackendError as error:
            raise BackendError(f"{str(error).rstrip('.')}. {_REMEDY}") from error
        # ONNX Runtime may drop a provider that does not start, without raising.
        if PROVIDER not in session.get_providers():
            raise BackendError(f"ONNX Runtime could not start CUDA. {_REMEDY}")
        binding = session.io_binding()
        for name in GRAPHS[graph].inputs + GRAPHS[graph].outputs:
            bind = binding.bind_input if name in GRAPHS[graph].inputs else binding.bind_output
            dtype = TENSORS[name].dtype(self.precision).type
            shape = TENSORS[name].shape(sizes)
            bind(name, MEMORY, self._device, dtype, shape, self.buffers[name].address)
        return session, binding
