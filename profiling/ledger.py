"""Memory, charged to each module as an estimator starts and runs. Run it in a fresh process."""

import ctypes
import gc
import importlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from fs6d_edge import PoseEstimator
from fs6d_edge.backends import BackendName, gpu_name
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, Precision
from fs6d_edge.core.onnx_runtime import load_onnxruntime
from fs6d_edge.profiling.workloads import Workload
from fs6d_edge.runtime.backends import device, onnx_cpu, onnx_cuda, tensorrt
from fs6d_edge.runtime.backends.cuda import Cuda

WORKSPACE = "feature maps and workspace"
ROWS = ("runtime", "detector", "rotation", "translation", "codebook", WORKSPACE, "remainder")


def status_mb(field: str, status: str | None = None) -> float:
    """A field of /proc/PID/status, by default this process's."""
    found = re.search(rf"{field}:\s*(\d+) kB", status or Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def resident_mb() -> float:
    """After giving freed memory back, so that a difference is what was really taken."""
    gc.collect()
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
    return status_mb("VmRSS")


def measure(
    bundle: Path, load: Workload, backend: BackendName, precision: Precision, frames: int
) -> dict[str, Any]:
    """Host and device megabytes for each of ROWS. They add up to the total."""
    cuda = Cuda() if backend != "cpu" and gpu_name() else None

    def reading() -> Array:
        # The driver says only what is free, so other programs' changes count too.
        free = cuda.call("cudaMemGetInfo") / 1e6 if cuda else 0.0
        return np.array([resident_mb(), -free])

    _start_runtime(backend, has_gpu=cuda is not None)
    pictures = sum(rgb.nbytes for rgb in load.frames) / 1e6
    rows, first = defaultdict[str, Array](lambda: np.zeros(2)), reading()
    origin = np.array([pictures, first[1]])
    rows["runtime"] = first - origin
    with _charging(rows, reading):
        estimator = PoseEstimator(bundle, load.camera, backend=backend, precision=precision)
    started, growth = reading(), []
    for n in range(frames):
        (estimator.track if n >= 20 else estimator.estimate)(load.frames[n % len(load.frames)])
        if (n + 1) % max(frames // 10, 50) == 0:
            growth.append(round(status_mb("VmRSS") - pictures, 1))
    rows[WORKSPACE] += reading() - started
    total = reading() - origin
    rows["remainder"] = total - sum(rows.values())
    table = {name: rows[name] for name in ROWS} | {"total": total}
    return {
        "backend": estimator.backend,
        "host_mb": {name: round(float(value[0]), 1) for name, value in table.items()},
        "device_mb": {name: round(float(value[1]), 1) for name, value in table.items()},
        "growth_mb": growth,
    }


def _start_runtime(backend: BackendName, has_gpu: bool) -> None:
    """Load the library that the backend runs on, which is no module's cost, and no other."""
    if backend == "tensorrt":
        tensorrt.import_tensorrt()
        return
    if backend == "auto" and has_gpu:
        with suppress(BackendError):
            tensorrt.import_tensorrt()
            return
    load_onnxruntime()
    # Much of ONNX Runtime starts only with the first session.
    example = importlib.import_module("onnxruntime.datasets").get_example("sigmoid.onnx")
    onnx_cpu.open_session("example", Path(example), "CPUExecutionProvider")


@contextmanager
def _charging(rows: dict[str, Array], reading: Callable[[], Array]) -> Iterator[None]:
    """Takes a reading on each side of the calls that load a graph or allocate a buffer."""

    def network(graph: str) -> str:
        return {"detector": graph, "translation": graph, "regressor": "translation"}.get(
            graph, "rotation"
        )

    def charge(owner: Any, name: str, row: Callable[..., str]) -> None:
        real = getattr(owner, name)

        def charged(*arguments: Any) -> Any:
            before = reading()
            result = real(*arguments)
            rows[row(*arguments)] += reading() - before
            return result

        setattr(owner, name, charged)
        stack.callback(setattr, owner, name, real)

    with ExitStack() as stack:
        for module in (onnx_cpu, onnx_cuda):
            charge(module, "open_session", lambda graph, *_: network(graph))
        charge(onnx_cpu, "codebook_at", lambda *_: "codebook")
        charge(tensorrt.TensorRtBackend, "_deserialise", lambda _, graph, __: network(graph))
        charge(
            device.DeviceBackend, "_allocate",
            lambda _, tensor, __: "codebook" if tensor in CODEBOOK_TENSORS else WORKSPACE,
        )  # fmt: skip
        yield
