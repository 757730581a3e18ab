"""Choosing and starting a backend."""

import logging
from collections.abc import Callable
from typing import Literal, get_args

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError, InputError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.export.accuracy_check import require_accuracy
from fs6d_edge.export.engines import ensure_engines
from fs6d_edge.export.graph_cache import cached_for_cpu
from fs6d_edge.export.parity import check_parity, warm_up
from fs6d_edge.runtime.backends.base import Backend
from fs6d_edge.runtime.backends.cuda import Cuda
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend
from fs6d_edge.runtime.backends.onnx_cuda import OnnxCudaBackend, require_provider
from fs6d_edge.runtime.backends.tensorrt import StaleEngineError, TensorRtBackend, import_tensorrt

BackendName = Literal["auto", "tensorrt", "cuda", "cpu"]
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
            backend = start(bundle, precision or "fp16")
            # A wrong engine gives wrong poses, not errors.
            check_parity(backend, bundle.arrays("reference"))
            warm_up(backend, bundle.arrays("reference"))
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
        cached_for_cpu(bundle, precision), precision, bundle.arrays("codebook")
    )
    if precision == "int8":  # its kernels differ between processors
        check_parity(backend, bundle.arrays("reference"))
    return backend


def gpu_name() -> str | None:
    try:
        return Cuda().describe()
    except BackendError:
        return None


def graphs_for_gpu(bundle: Bundle, precision: Precision) -> dict[str, bytes]:
    from fs6d_edge.export.precision import graphs_at  # onnx is slow to import

    require_accuracy(bundle, precision, "tensorrt")
    return graphs_at(bundle, precision)


def _start_tensorrt(bundle: Bundle, precision: Precision) -> Backend:
    gpu = Cuda().describe()
    import_tensorrt()
    graphs = graphs_for_gpu(bundle, precision)

    def start(rebuild: bool) -> Backend:
        paths = ensure_engines(graphs, len(bundle.parts), gpu, log.info, rebuild)
        plans = {name: path.read_bytes() for name, path in paths.items()}
        return TensorRtBackend(plans, precision, bundle.arrays("codebook"))

    try:
        return start(rebuild=False)
    except StaleEngineError:
        return start(rebuild=True)


def _start_cuda(bundle: Bundle, precision: Precision) -> Backend:
    require_provider()
    if precision == "int8":
        raise BackendError("ONNX Runtime has no INT8 kernels for CUDA. Use tensorrt, or fp16.")
    from fs6d_edge.export.precision import graphs_for_cuda_provider  # onnx is slow to import

    graphs = graphs_for_cuda_provider(bundle, precision)
    return OnnxCudaBackend(graphs, precision, bundle.arrays("codebook"))


_GPU_BACKENDS: dict[str, Callable[[Bundle, Precision], Backend]] = {
    "tensorrt": _start_tensorrt,
    "cuda": _start_cuda,
}
