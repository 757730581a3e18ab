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
from fs6d_edge.profiling.timing import measure_stages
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
        name = f"{self.backend} {self.precision}"
        return f"{name} graphs" if self.cuda_graphs else name

    def environment(self) -> dict[str, str]:
        """The variables that a process needs, to run this way."""
        return {GRAPHS_SWITCH: "1" if self.cuda_graphs else "0"}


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
    by_name = {
        ONE_OBJECT: workloads.choose(path),
        EIGHT_OBJECTS: workloads.with_instances(bundle, OBJECT_COUNTS[EIGHT_OBJECTS]),
    }
    cuda = Cuda() if setting.backend != "cpu" else None
    free_bytes = cuda.call("cudaMemGetInfo") if cuda else 0
    started = time.perf_counter()
    estimator = PoseEstimator(
        path, by_name[ONE_OBJECT].camera, backend=setting.backend, precision=setting.precision
    )
    start_s = time.perf_counter() - started
    backend = estimator.model.running_backend
    parity = measure_parity(backend, bundle.reference.tensors())
    latency = {}
    poses = []
    for name, workload in by_name.items():
        estimator.camera = workload.camera
        frames = workload.frames
        step = max(1, len(frames) // _COMPARED_FRAMES)
        poses += [estimator.estimate(rgb) for rgb in frames[::step]]
        latency[name] = {
            "detecting": measure_stages(estimator, estimator.estimate, frames, seconds),
            "tracking": measure_stages(estimator, estimator.track, frames, seconds),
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
