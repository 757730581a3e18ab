"""Choosing and starting a backend."""

import logging
from collections.abc import Callable
from typing import Literal, get_args

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError, InputError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.export.accuracy_check import require_accuracy
from fs6d_edge.export.engines import Target, ensure_engines, require_target
from fs6d_edge.export.graph_cache import cached_for_cpu
from fs6d_edge.export.parity import check_parity, warm_up
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.backends.cuda import Cuda, Gpu
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend
from fs6d_edge.runtime.backends.onnx_cuda import OnnxCudaBackend, require_provider
from fs6d_edge.runtime.backends.tensorrt import StaleEngineError, TensorRtBackend

BackendName = Literal["auto", "tensorrt", "cuda", "cpu"]
# Every GPU that either backend runs on has it.
_GPU_PRECISION: Precision = "fp16"
log = logging.getLogger("fs6d_edge")


def open_backend(
    bundle: Bundle, name: BackendName = "auto", precision: Precision | None = None
) -> Backend:
    """`auto` takes the fastest that works. Any other that cannot be had is an error."""
    if name not in get_args(BackendName):
        raise InputError(
            f"Unknown backend {name!r}. Choose from {', '.join(get_args(BackendName))}."
        )
    if precision not in (None, *get_args(Precision)):
        raise InputError(
            f"Unknown precision {precision!r}. Choose from {', '.join(get_args(Precision))}."
        )
    for candidate, start in _GPU_BACKENDS.items():
        if name not in ("auto", candidate):
            continue
        try:
            require_backend(candidate, precision or _GPU_PRECISION)
            backend = start(bundle, precision or _GPU_PRECISION)
            # A wrong engine gives wrong poses, not errors.
            check_parity(backend, bundle.reference.tensors())
            warm_up(backend, bundle.reference.tensors())
            return backend
        except BackendError as error:
            if name != "auto":
                raise
            log.log(
                logging.WARNING if gpu_name() else logging.DEBUG,
                "Not using %s: %s",
                candidate,
                error,
            )
    precision = precision or "fp32"
    require_accuracy(bundle, precision, "cpu")
    backend = OnnxCpuBackend(
        cached_for_cpu(bundle, precision), precision, bundle.codebook.tensors()
    )
    if precision == "int8":  # its kernels differ between processors
        check_parity(backend, bundle.reference.tensors())
    return backend


def find_gpu() -> Gpu | None:
    """This machine's GPU, or None if CUDA cannot reach one."""
    try:
        return Cuda().gpu()
    except BackendError:
        return None


def gpu_name() -> str | None:
    """The GPU's name and compute capability, or None without one."""
    gpu = find_gpu()
    return str(gpu) if gpu else None


def graphs_for_tensorrt(bundle: Bundle, precision: Precision) -> dict[str, bytes]:
    """The graphs to build engines from, unless the bundle is too inaccurate in `precision`."""
    from fs6d_edge.export.precision import graphs_at  # onnx is slow to import

    require_accuracy(bundle, precision, "tensorrt")
    return graphs_at(bundle, precision)


def require_backend(name: BackendName, precision: Precision) -> None:
    """Raise if this machine lacks the GPU or the libraries for a GPU backend in `precision`."""
    gpu = Cuda().gpu()
    if name == "tensorrt":
        require_target(Target(gpu.architecture, gpu.name), precision)
        return
    require_provider()
    if precision == "int8":
        raise BackendError("ONNX Runtime has no INT8 kernels for CUDA. Use tensorrt, or fp16.")


def _start_tensorrt(bundle: Bundle, precision: Precision) -> Backend:
    gpu = Cuda().gpu()
    target = Target(gpu.architecture, gpu.name)
    graphs = graphs_for_tensorrt(bundle, precision)

    def start(rebuild: bool) -> Backend:
        paths = ensure_engines(graphs, bundle.bounds, target, log.info, rebuild)
        return TensorRtBackend(paths, precision, bundle)

    try:
        return start(rebuild=False)
    except StaleEngineError:
        return start(rebuild=True)


def _start_cuda(bundle: Bundle, precision: Precision) -> Backend:
    from fs6d_edge.export.precision import graphs_for_cuda_provider  # onnx is slow to import

    graphs = graphs_for_cuda_provider(bundle, precision)
    return OnnxCudaBackend(graphs, precision, bundle)


_GPU_BACKENDS: dict[BackendName, Callable[[Bundle, Precision], Backend]] = {
    "tensorrt": _start_tensorrt,
    "cuda": _start_cuda,
}
