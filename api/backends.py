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
# The defaults. Every GPU that either backend runs on has FP16.
_GPU_PRECISION: Precision = "fp16"
_CPU_PRECISION: Precision = "fp32"
log = logging.getLogger("fs6d_edge")


def open_backend(
    bundle: Bundle, name: BackendName = "auto", precision: Precision | None = None
) -> Backend:
    """`auto` takes the fastest that works. Any other that cannot be had is an error."""
    _require_known("backend", name, get_args(BackendName))
    if precision is not None:
        _require_known("precision", precision, get_args(Precision))
    if name in _GPU_BACKENDS:
        return _open_on_gpu(bundle, name, precision or _GPU_PRECISION)
    if name == "auto":
        for candidate in _GPU_BACKENDS:
            try:
                return _open_on_gpu(bundle, candidate, precision or _GPU_PRECISION)
            except BackendError as error:
                # A machine with no GPU is expected to do without them.
                level = logging.WARNING if gpu_name() else logging.DEBUG
                log.log(level, "Not using %s: %s", candidate, error)
    return _open_on_cpu(bundle, precision or _CPU_PRECISION)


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


def _require_known(kind: str, choice: str, known: tuple[str, ...]) -> None:
    if choice not in known:
        raise InputError(f"Unknown {kind} {choice!r}. Choose from {', '.join(known)}.")


def _open_on_gpu(bundle: Bundle, name: BackendName, precision: Precision) -> Backend:
    require_backend(name, precision)
    start = _GPU_BACKENDS[name]
    backend = start(bundle, precision)
    # A wrong engine gives wrong poses, not errors.
    check_parity(backend, bundle.reference.tensors())
    warm_up(backend, bundle.reference.tensors())
    return backend


def _open_on_cpu(bundle: Bundle, precision: Precision) -> Backend:
    require_accuracy(bundle, precision, "cpu")
    graphs = cached_for_cpu(bundle, precision)
    backend = OnnxCpuBackend(graphs, precision, bundle.codebook.tensors())
    if precision == "int8":  # its kernels differ between processors
        check_parity(backend, bundle.reference.tensors())
    return backend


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


# The fastest first.
_GPU_BACKENDS: dict[BackendName, Callable[[Bundle, Precision], Backend]] = {
    "tensorrt": _start_tensorrt,
    "cuda": _start_cuda,
}
