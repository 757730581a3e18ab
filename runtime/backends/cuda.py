"""The CUDA runtime, with every status checked."""

import importlib
from dataclasses import dataclass
from typing import Any

from fs6d_edge.core.errors import BackendError, brief


@dataclass(frozen=True)
class Gpu:
    """What an engine is tied to."""

    name: str
    architecture: str  # the compute capability, such as "8.6"

    def __str__(self) -> str:
        return f"{self.name} (sm_{self.architecture.replace('.', '')})"


class Cuda:
    """`Cuda().call("cudaMalloc", 16)` returns the call's value, or raises."""

    def __init__(self) -> None:
        try:
            self.api: Any = importlib.import_module("cuda.bindings.runtime")
        except ImportError as error:
            raise BackendError(
                "The CUDA bindings are not installed. Run `pip install cuda-bindings`."
            ) from error
        try:
            status, count = self.api.cudaGetDeviceCount()
        except RuntimeError as error:  # the bindings found no CUDA library to load
            raise _no_gpu(brief(error)) from error
        if int(status) or not count:
            raise _no_gpu(_status_text(status) if int(status) else "CUDA counts no device")

    def call(self, function: str, *arguments: Any) -> Any:
        """The first value that `function` gives after its status, if it gives one."""
        status, *values = getattr(self.api, function)(*arguments)
        if int(status):
            raise BackendError(
                f"{function} failed with {_status_text(status)}. "
                "Check the GPU's free memory and driver."
            )
        return values[0] if values else None

    def gpu(self) -> Gpu:
        """The device that this thread computes on."""
        properties = self.call("cudaGetDeviceProperties", self.call("cudaGetDevice"))
        name = bytes(properties.name).split(b"\0")[0].decode()
        return Gpu(name, f"{properties.major}.{properties.minor}")


def _status_text(status: Any) -> str:
    return f"{status.name}, code {int(status)}"


def _no_gpu(cause: str) -> BackendError:
    return BackendError(
        f"No NVIDIA GPU with a working driver was found ({cause}). Check `nvidia-smi`, and that "
        "cuda-bindings is not for a newer CUDA than it shows."
    )
