"""The CUDA runtime, with every status checked."""

import importlib
from typing import Any

from fs6d_edge.core.errors import BackendError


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
        except RuntimeError:  # the bindings found no CUDA library to load
            status, count = 1, 0
        if int(status) or not count:
            raise BackendError("No NVIDIA GPU with a working driver was found. Check `nvidia-smi`.")

    def call(self, function: str, *arguments: Any) -> Any:
        status, *values = getattr(self.api, function)(*arguments)
        if int(status):
            raise BackendError(
                f"{function} failed with {status.name}. Check the GPU's free memory and driver."
            )
        return values[0] if values else None

    def describe(self) -> str:
        """The GPU's name and compute capability: what an engine is tied to."""
        gpu = self.call("cudaGetDeviceProperties", self.call("cudaGetDevice"))
        name = bytes(gpu.name).split(b"\0")[0].decode()
        return f"{name} (sm_{gpu.major}{gpu.minor})"
