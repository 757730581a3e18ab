"""A backend's networks and codebook, loaded one at a time so that each can be weighed."""

from collections.abc import Mapping

import numpy as np

from fs6d_edge.backends import BackendName, graphs_for_tensorrt
from fs6d_edge.cli.common import say
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import BATCH_SIZES, CODEBOOK_TENSORS, GRAPHS, TENSORS, Precision
from fs6d_edge.export.engines import Target, ensure_engines
from fs6d_edge.export.graph_cache import cached_for_cpu
from fs6d_edge.profiling.ledger import CODEBOOK, WORKSPACE, Ledger
from fs6d_edge.runtime.backends.cuda import Cuda
from fs6d_edge.runtime.backends.device import DeviceBackend
from fs6d_edge.runtime.backends.onnx_cpu import codebook_at, open_session
from fs6d_edge.runtime.backends.onnx_cuda import OnnxCudaBackend
from fs6d_edge.runtime.backends.tensorrt import import_tensorrt, logger

_NETWORK_OF_GRAPH = {
    "detector": "detector",
    "retrieval": "rotation",
    "regression": "rotation",
    "verification": "rotation",
    "translation": "translation",
    "regressor": "translation",  # cut from it for the CPU
}


class _Buffers(DeviceBackend):
    """What a GPU backend holds before it has any graph."""

    name = "buffers"

    def enqueue(self, graph: str, sizes: Mapping[str, int]) -> None:
        raise NotImplementedError

    def require_recordable(self, graph: str, sizes: Mapping[str, int]) -> None:
        raise NotImplementedError


def charge_modules(
    ledger: Ledger, bundle: Bundle, backend: BackendName, precision: Precision
) -> None:
    """Load each piece as `backend` does, which must not be `auto`. All is freed at the end."""
    if backend == "cpu":
        _charge_cpu_sessions(ledger, bundle, precision)
        return
    _charge_buffers(ledger, bundle, precision)
    if backend == "tensorrt":
        _charge_engines(ledger, bundle, precision)
    else:
        _charge_cuda_sessions(ledger, bundle, precision)


def _charge_cpu_sessions(ledger: Ledger, bundle: Bundle, precision: Precision) -> None:
    held = []
    for graph, model in sorted(cached_for_cpu(bundle, precision).items()):
        with ledger.charging(_NETWORK_OF_GRAPH[graph]):
            held.append(open_session(graph, model, "CPUExecutionProvider"))
    stored = bundle.codebook.tensors()
    with ledger.charging(CODEBOOK):
        held.append(codebook_at(stored, precision))


def _charge_buffers(ledger: Ledger, bundle: Bundle, precision: Precision) -> None:
    """They are allocated together, so what they take is divided by their sizes."""
    before = ledger.reading()
    backend = _Buffers(precision, bundle)
    taken = ledger.reading() - before
    sizes = {name: buffer.staging.nbytes for name, buffer in backend.buffers.items()}
    backend.close()
    codebook_share = sum(sizes[name] for name in CODEBOOK_TENSORS) / sum(sizes.values())
    ledger.shares[CODEBOOK] += taken * codebook_share
    ledger.shares[WORKSPACE] += taken * (1 - codebook_share)


def _charge_engines(ledger: Ledger, bundle: Bundle, precision: Precision) -> None:
    gpu = Cuda().gpu()
    graphs = graphs_for_tensorrt(bundle, precision)
    paths = ensure_engines(graphs, bundle.bounds, Target(gpu.architecture, gpu.name), say)
    tensorrt = import_tensorrt()
    runtime = tensorrt.Runtime(logger(tensorrt))
    engines = []
    for graph, path in paths.items():
        with ledger.charging(_NETWORK_OF_GRAPH[graph]):
            engines.append(runtime.deserialize_cuda_engine(path.read_bytes()))
    engines.clear()  # an engine must not outlive its runtime


def _charge_cuda_sessions(ledger: Ledger, bundle: Bundle, precision: Precision) -> None:
    """This backend loads a graph when it is first run, and again for each size of batch."""
    from fs6d_edge.export.precision import graphs_for_cuda_provider  # onnx is slow to import

    backend = OnnxCudaBackend(graphs_for_cuda_provider(bundle, precision), precision, bundle)
    for graph in GRAPHS:
        batch_sizes = (1,) if graph == "detector" else BATCH_SIZES
        for batch_size in batch_sizes:
            feeds = _example_feeds(bundle, graph, precision, batch_size)
            with ledger.charging(_NETWORK_OF_GRAPH[graph]):
                backend.run((graph,), feeds, ())
    backend.close()


def _example_feeds(
    bundle: Bundle, graph: str, precision: Precision, batch_size: int
) -> dict[str, Array]:
    reference = bundle.reference.tensors()
    feeds = {}
    for name in GRAPHS[graph].inputs:
        if name not in CODEBOOK_TENSORS:
            first = reference[name][:1].astype(TENSORS[name].dtype(precision))
            feeds[name] = np.repeat(first, batch_size, axis=0)
    return feeds
