"""The memory report's measurements. Each needs a fresh process, and shares no reading with another.

So the shares come to the total only if they miss nothing, and count nothing twice.
"""

import importlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fs6d_edge import PoseEstimator
from fs6d_edge.backends import BackendName, gpu_name
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.core.onnx_runtime import load_onnxruntime
from fs6d_edge.profiling import workloads
from fs6d_edge.profiling.ledger import RUNTIME, WORKSPACE, Ledger, Megabytes, status_mb
from fs6d_edge.profiling.memory_modules import charge_modules
from fs6d_edge.profiling.workloads import Workload
from fs6d_edge.runtime.backends.cuda import Cuda
from fs6d_edge.runtime.backends.onnx_cpu import open_session
from fs6d_edge.runtime.backends.tensorrt import import_tensorrt

# Enough for the workspace to reach its full size. So many go through the detector, and any more
# are tracked.
FRAMES = 40
_DETECTED_FRAMES = 20
FRAMES_BETWEEN_READINGS = 2000
_BASELINE_FRAMES = 3


class Whole(NamedTuple):
    """What a process holds once an estimator has run in it."""

    total: Megabytes
    growth_mb: list[float]  # resident, along the way


def measure_whole(bundle: Path, backend: BackendName, precision: Precision, frames: int) -> Whole:
    """Start an estimator as any program would, and run it on so many frames."""
    workload = workloads.choose(bundle)
    pictures = _size_of_pictures(workload)
    ledger = _start_runtime(backend)
    estimator = PoseEstimator(bundle, workload.camera, backend=backend, precision=precision)
    growth_mb = []
    for number in range(frames):
        _run_frame(estimator, workload, number)
        if (number + 1) % FRAMES_BETWEEN_READINGS == 0:
            growth_mb.append(round(status_mb("VmRSS") - pictures.host, 1))
    return Whole(ledger.reading() - pictures, growth_mb)


def measure_shares(
    bundle: Path, backend: BackendName, chosen: BackendName, precision: Precision
) -> dict[str, Megabytes]:
    """Each of ledger.SHARES. `chosen` is what `backend` comes to on this machine."""
    workload = workloads.choose(bundle)
    ledger = _start_runtime(backend)
    ledger.shares[RUNTIME] = ledger.reading() - _size_of_pictures(workload)
    charge_modules(ledger, Bundle.load(bundle), chosen, precision)
    estimator = PoseEstimator(bundle, workload.camera, backend=chosen, precision=precision)
    with ledger.charging(WORKSPACE):
        for number in range(FRAMES):
            _run_frame(estimator, workload, number)
    return ledger.shares


def peak_of_baseline(bundle: Path) -> float:
    """The most megabytes that are resident while the paper's pipeline runs. It needs PyTorch."""
    from fs6d_edge.profiling.baseline import Baseline

    loaded = Bundle.load(bundle)
    workload = workloads.pasted(loaded, [0], count=_BASELINE_FRAMES)
    baseline = Baseline(loaded, workload.camera)
    for rgb in workload.frames:
        baseline.estimate(rgb)
    return round(status_mb("VmHWM"), 1)


def _start_runtime(backend: BackendName) -> Ledger:
    """Load the library that the backend runs on, which is no module's cost, and no other."""
    cuda = Cuda() if backend != "cpu" and gpu_name() else None
    if backend == "tensorrt":
        import_tensorrt()
        return Ledger(cuda)
    if backend == "auto" and cuda:
        with suppress(BackendError):
            import_tensorrt()
            return Ledger(cuda)
    load_onnxruntime()
    # Much of ONNX Runtime starts only with the first session.
    example = importlib.import_module("onnxruntime.datasets").get_example("sigmoid.onnx")
    open_session("example", Path(example), "CPUExecutionProvider")
    return Ledger(cuda)


def _run_frame(estimator: PoseEstimator, workload: Workload, number: int) -> None:
    rgb = workload.frames[number % len(workload.frames)]
    if number < _DETECTED_FRAMES:
        estimator.estimate(rgb)
    else:
        estimator.track(rgb)


def _size_of_pictures(workload: Workload) -> Megabytes:
    """They are the profiler's, and no cost of the estimator."""
    return Megabytes(host=sum(rgb.nbytes for rgb in workload.frames) / 1e6)
