"""One backend in one precision, measured for profiling.gpu_check. Run each in a fresh process."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fs6d_edge import Pose, PoseEstimator
from fs6d_edge.backends import BackendName
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import Precision
from fs6d_edge.export.parity import Deviation, measure_parity
from fs6d_edge.profiling import workloads
from fs6d_edge.profiling.latency_report import measure_stages
from fs6d_edge.runtime.backends.cuda import Cuda
from fs6d_edge.runtime.backends.device import GRAPHS_SWITCH, DeviceBackend

ONE_OBJECT = "one object"
EIGHT_OBJECTS = "eight objects"
OBJECT_COUNTS = {ONE_OBJECT: 1, EIGHT_OBJECTS: 8}
_COMPARED_FRAMES = 10


@dataclass(frozen=True)
class Setting:
    """One way to run a bundle."""

    backend: BackendName
    precision: Precision
    cuda_graphs: bool = False

    def __str__(self) -> str:
        return f"{self.backend} {self.precision}{' graphs' if self.cuda_graphs else ''}"

    def environment(self) -> dict[str, str]:
        """The variables that a process needs, to run this way."""
        return {GRAPHS_SWITCH: str(int(self.cuda_graphs))}


@dataclass(frozen=True)
class Trial:
    """What one setting did with one bundle."""

    start_s: float
    parity: list[Deviation]
    recorded_calls: int
    why_not_recording: str | None
    gpu_mb: float | None
    # By workload, then "detecting" or "tracking": the figures of `measure_stages`.
    latency: dict[str, dict[str, dict[str, Any]]]
    poses: list[list[Pose]]  # in the same frames for every setting


def run_trial(path: Path, setting: Setting, seconds: float) -> Trial:
    """Start `setting` on the bundle at `path`, and time each kind of frame for `seconds`."""
    os.environ.update(setting.environment())
    bundle = Bundle.load(path)
    eight = [place % len(bundle.parts) for place in range(OBJECT_COUNTS[EIGHT_OBJECTS])]
    loads = {
        ONE_OBJECT: workloads.choose(path, None, None),
        EIGHT_OBJECTS: workloads.pasted(bundle, eight),
    }
    cuda = Cuda() if setting.backend != "cpu" else None
    free_bytes = cuda.call("cudaMemGetInfo") if cuda else 0
    started = time.perf_counter()
    estimator = PoseEstimator(
        path, loads[ONE_OBJECT].camera, backend=setting.backend, precision=setting.precision
    )
    start_s = time.perf_counter() - started
    backend = estimator.model.running_backend
    parity = measure_parity(backend, bundle.reference.tensors())
    latency = {}
    poses = []
    for name, load in loads.items():
        estimator.camera = load.camera
        compared = load.frames[:: max(1, len(load.frames) // _COMPARED_FRAMES)]
        poses += [estimator.estimate(rgb) for rgb in compared]
        latency[name] = {
            "detecting": measure_stages(estimator, estimator.estimate, load, seconds),
            "tracking": measure_stages(estimator, estimator.track, load, seconds),
        }
        estimator.skip()
    on_gpu = backend if isinstance(backend, DeviceBackend) else None
    return Trial(
        start_s=start_s,
        parity=[deviation for deviations in parity.values() for deviation in deviations],
        recorded_calls=on_gpu.recorded_calls if on_gpu else 0,
        why_not_recording=on_gpu.why_not_recording if on_gpu else None,
        gpu_mb=(free_bytes - cuda.call("cudaMemGetInfo")) / 1e6 if cuda else None,
        latency=latency,
        poses=poses,
    )
