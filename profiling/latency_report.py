"""Time from a frame in memory to its poses, detector included.

python profiling/latency_report.py [--bundle B --input PATH --intrinsics FILE]
"""

import itertools
import os
import platform
import time
from pathlib import Path

import numpy as np
import typer

from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator
from fs6d_edge.backends import gpu_name
from fs6d_edge.cli import common
from fs6d_edge.runtime.sources import open_input

_FRAMES, _REPEATS = 200, 3


def main(
    bundle: common.BundleOption = DEMO_BUNDLE,
    input: str = str(DEMO_BUNDLE.with_name("clip.mp4")),
    intrinsics: Path = DEMO_BUNDLE.with_name("camera.yaml"),  # noqa: B008
    backend: common.BackendOption = "auto",
    precision: common.PrecisionOption = None,
) -> None:
    frames = [frame.rgb for frame in itertools.islice(open_input(input), _FRAMES)]
    estimator = PoseEstimator(bundle, Camera.load(intrinsics), backend=backend, precision=precision)
    poses = sum(len(estimator.estimate(rgb)) for rgb in frames)  # also the warm-up
    times = []
    for rgb in frames * _REPEATS:
        start = time.perf_counter()
        estimator.estimate(rgb)
        times.append((time.perf_counter() - start) * 1000)
    hardware = f"{platform.machine()}, {os.cpu_count()} cores, {gpu_name() or 'no GPU'}"
    print(f"{estimator.backend}, {estimator.precision} on {hardware}")
    print(f"{len(frames)} frames of {frames[0].shape[1]}×{frames[0].shape[0]}, {poses} poses")
    row = ["frame", *(f"{value:.1f}" for value in np.percentile(times, [50, 95, 99]))]
    common.print_table(["ms", "median", "95%", "99%"], [row])


if __name__ == "__main__":
    typer.run(main)
