"""ONNX Runtime's CUDA provider, on the shared stream and buffers."""

from collections.abc import Hashable, Mapping
from typing import Any

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError, brief
from fs6d_edge.core.graphs import GRAPHS, TENSORS, Precision
from fs6d_edge.core.onnx_runtime import load_onnxruntime
from fs6d_edge.runtime.backends.device import DeviceBackend
from fs6d_edge.runtime.backends.onnx_cpu import open_session

PROVIDER, MEMORY = "CUDAExecutionProvider", "cuda"


def require_provider() -> None:
    if PROVIDER not in load_onnxruntime().get_available_providers():
        raise BackendError(
            "This ONNX Runtime has no CUDA provider. "
            "Install with `python3 deploy/install.py rtx`, which swaps in onnxruntime-gpu."
        )


class OnnxCudaBackend(DeviceBackend):
    name = "cuda"

    def __init__(
        self, graphs: Mapping[str, bytes], precision: Precision, codebook: Mapping[str, Array]
    ) -> None:
        super().__init__(precision, codebook)
        self._device = self.cuda.call("cudaGetDevice")
        onnxruntime = load_onnxruntime()
        onnxruntime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
        self._graphs = graphs
        self._bound: dict[Hashable, tuple[Any, Any]] = {}
        self._options = onnxruntime.RunOptions()
        self._options.add_run_config_entry("disable_synchronize_execution_providers", "1")

    def enqueue(self, graph: str, sizes: Mapping[str, int]) -> None:
        # Fixed shapes leave no shape arithmetic to the CPU, which a CUDA graph could not record.
        key = graph, tuple(TENSORS[name].shape(sizes) for name in GRAPHS[graph].inputs)
        if key not in self._bound:
            self._bound[key] = self._bind(graph, sizes)
        session, binding = self._bound[key]
        try:
            session.run_with_iobinding(binding, self._options)
        except RuntimeError as error:
            raise BackendError(
                f"The {graph} graph failed on CUDA ({brief(error)}). Try another --backend."
            ) from error

    def _bind(self, graph: str, sizes: Mapping[str, int]) -> tuple[Any, Any]:
        options = {"device_id": str(self._device), "user_compute_stream": str(self.stream)}
        session = open_session(graph, self._graphs[graph], PROVIDER, options, sizes)
        # ONNX Runtime falls back to the CPU without raising.
        if PROVIDER not in session.get_providers():
            raise BackendError(
                "ONNX Runtime could not start CUDA. "
                "Install the CUDA and cuDNN versions that onnxruntime-gpu needs."
            )
        spec, binding = GRAPHS[graph], session.io_binding()
        for names, bind in ((spec.inputs, binding.bind_input), (spec.outputs, binding.bind_output)):
            for name in names:
                dtype, shape = TENSORS[name].dtype(self.precision).type, TENSORS[name].shape(sizes)
                bind(name, MEMORY, self._device, dtype, shape, self.buffers[name].address)
        return session, binding
