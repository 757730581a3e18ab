"""What TensorRT for RTX adds to TensorRT's API.

Its engines are for an architecture and not for one GPU, and their kernels are compiled as they run.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from fs6d_edge.core.errors import BackendError, InputError
from fs6d_edge.core.files import write_bytes
from fs6d_edge.core.graphs import Precision

_TURING = "7.5"


def is_rtx(trt: Any) -> bool:
    """Whether the module `trt` is TensorRT for RTX."""
    return bool(trt.__name__ == "tensorrt_rtx")


def architectures(trt: Any) -> list[str]:
    """The compute capabilities that this release builds for, oldest first."""
    found = []
    for name in trt.ComputeCapability.__members__:
        match = re.fullmatch(r"SM(?P<major>\d+)(?P<minor>\d)", name)
        if match:
            found.append(f"{match['major']}.{match['minor']}")
    return sorted(found, key=float)


def require_support(trt: Any, architecture: str, precision: Precision) -> None:
    """Raise unless engines in `precision` can be had on `architecture`."""
    if architecture not in architectures(trt):
        raise BackendError(
            f"TensorRT for RTX is for compute capability {', '.join(architectures(trt))}, not "
            f"{architecture}. Use --backend cuda, or run `pip install tensorrt`."
        )
    if architecture == _TURING and precision == "fp32":
        raise BackendError(
            f"TensorRT for RTX has no FP32 matrix product for compute capability {_TURING} "
            "(the RTX 20 series). Use fp16, or --backend cuda."
        )


def configure_build(trt: Any, config: Any, architecture: str | None) -> None:
    """Build engines that a CUDA graph can record, for `architecture` or else this machine's GPU."""
    config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
    if architecture is None:
        capability = trt.ComputeCapability.CURRENT
    else:
        capability = trt.ComputeCapability.__members__[f"SM{architecture.replace('.', '')}"]
    config.num_compute_capabilities = 1
    if not config.set_compute_capability(capability, 0):
        raise BackendError(
            f"TensorRT for RTX cannot build for {architecture or 'this GPU'}. "
            "Use another --backend."
        )


def is_recordable(context: Any, stream: int) -> bool:
    """Whether a CUDA graph can record the next launch of `context`."""
    return bool(context.is_stream_capturable(stream))


class Kernels:
    """One engine's compiled kernels, kept in a file so that later starts compile nothing."""

    def __init__(self, trt: Any, engine: Any, path: Path) -> None:
        self._engine = engine
        self._path = path
        self._config = engine.create_runtime_config()
        # By default a slow kernel stands in while the fast one compiles, and a CUDA graph that was
        # recorded meanwhile would keep the slow one.
        eager = trt.DynamicShapesKernelSpecializationStrategy.EAGER
        self._config.dynamic_shapes_kernel_specialization_strategy = eager
        strategy = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        self._config.set_execution_context_allocation_strategy(strategy)
        self._cache = self._config.create_runtime_cache()
        self._saved_bytes = 0
        with suppress(OSError):
            saved = path.read_bytes()
            # It refuses what is damaged, or was compiled for another GPU or driver.
            if self._cache.deserialize(saved):
                self._saved_bytes = len(saved)
        self._config.set_runtime_cache(self._cache)

    def create_context(self) -> Any:
        """A context that compiles into this cache, or None if there is no memory for one."""
        return self._engine.create_execution_context(self._config)

    def save(self) -> None:
        """Write the cache if it has gained kernels. Failing to costs only the next start's time."""
        serialised = self._cache.serialize()
        if serialised is None or serialised.nbytes == self._saved_bytes:
            return
        with suppress(OSError, InputError):
            write_bytes(self._path, bytes(serialised))
            self._saved_bytes = serialised.nbytes
