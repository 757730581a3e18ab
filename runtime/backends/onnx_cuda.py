"""ONNX Runtime's CUDA provider, on the shared stream and buffers."""

from collections.abc import Mapping

import onnxruntime

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError, brief
from fs6d_edge.core.graphs import GRAPHS, TENSORS, Precision
from fs6d_edge.runtime.backends.device import DeviceBackend
from fs6d_edge.runtime.backends.onnx_cpu import open_session

PROVIDER, MEMORY = "CUDAExecutionProvider", "cuda"


def require_provider() -> None:
    if PROVIDER not in onnxruntime.get_available_providers():
        raise BackendError(
            "This ONNX Runtime has no CUDA provider. "
            "Uninstall onnxruntime, then install onnxruntime-gpu."
        )


class OnnxCudaBackend(DeviceBackend):
    name = "cuda"

    def __init__(
        self, graphs: Mapping[str, bytes], precision: Precision, codebook: Mapping[str, Array]
    ) -> None:
        super().__init__(precision, codebook)
        self._device = self.cuda.call("cudaGetDevice")
        onnxruntime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
        options = {"device_id": str(self._device), "user_compute_stream": str(self.stream)}
        self._sessions = {
            name: open_session(name, model, PROVIDER, options) for name, model in graphs.items()
        }
        # ONNX Runtime falls back to the CPU without raising.
        if any(PROVIDER not in session.get_providers() for session in self._sessions.values()):
            raise BackendError(
                "ONNX Runtime could not start CUDA. "
                "Install the CUDA and cuDNN versions that onnxruntime-gpu needs."
            )
        self._options = onnxruntime.RunOptions()
        self._options.add_run_config_entry("disable_synchronize_execution_providers", "1")

    def enqueue(self, graph: str, sizes: Mapping[str, int]) -> None:
        session, spec = self._sessions[graph], GRAPHS[graph]
        binding = session.io_binding()
        for names, bind in ((spec.inputs, binding.bind_input), (spec.outputs, binding.bind_output)):
            for name in names:
                dtype, shape = TENSORS[name].dtype(self.precision).type, TENSORS[name].shape(sizes)
                bind(name, MEMORY, self._device, dtype, shape, self.buffers[name].address)
        try:
            session.run_with_iobinding(binding, self._options)
        except RuntimeError as error:
            raise BackendError(
                f"The {graph} graph failed on CUDA ({brief(error)}). Try another --backend."
            ) from error
