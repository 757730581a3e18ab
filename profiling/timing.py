"""Timing work on frames. Times are in milliseconds."""

import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fs6d_edge import Pose, PoseEstimator
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.profiling import power
from fs6d_edge.runtime.backends.base import Backend

PERCENTILES = {"median": 50, "p95": 95, "p99": 99}
WHOLE_FRAME = "whole frame"
WARM_UP_FRAMES = 3
_LEAST_TIMED_FRAMES = 5

Work = Callable[[Array], object]
Spread = dict[str, float]  # each of PERCENTILES


def timed(work: Work, frames: list[Array], seconds: float) -> list[float]:
    """The time of each frame, in turn and round again, for `seconds` after a warm-up."""
    # Forwards and then backwards, so that a clip has no cut.
    endless = itertools.cycle(frames + frames[-2:0:-1])
    for rgb in itertools.islice(endless, WARM_UP_FRAMES):
        work(rgb)
    times = []
    end = time.perf_counter() + seconds
    for rgb in endless:
        start = time.perf_counter()
        work(rgb)
        times.append((time.perf_counter() - start) * 1000)
        if start > end and len(times) >= _LEAST_TIMED_FRAMES:
            break
    return times


def median_ms(work: Work, frames: list[Array], seconds: float) -> float:
    """The median of what `timed` gives."""
    return statistics.median(timed(work, frames, seconds))


def timed_on_a_crop(
    backend: Backend, bundle: Bundle, graphs: Sequence[str], wanted: Sequence[str], seconds: float
) -> list[float]:
    """The time of each run of `graphs` on the first object's portrait."""
    first_object = np.zeros(1, np.int32)

    def work(crops: Array) -> None:
        backend.run(graphs, {"crops": crops, "object_index": first_object}, wanted)

    return timed(work, [bundle.portraits.crops[:1]], seconds)


def measure_stages(
    estimator: PoseEstimator,
    method: Callable[[Array], list[Pose]],
    frames: list[Array],
    seconds: float,
    meter: power.Meter | None = None,
) -> dict[str, Any]:
    """The time that `method` of `estimator` takes in each stage, with its poses and power.

    The whole frame is timed from outside, and not by the stopwatch that times the stages.
    """
    stage_times = defaultdict(list)
    pose_counts = []

    def work(rgb: Array) -> None:
        pose_counts.append(len(method(rgb)))
        for stage, ms in estimator.stage_ms.items():
            stage_times[stage].append(ms)

    with power.measuring(meter) as mean_watts:
        frame_times = timed(work, frames, seconds)
    after_warm_up = slice(-len(frame_times), None)
    spreads = {stage: spread(times[after_warm_up]) for stage, times in stage_times.items()}
    mean_ms = float(np.mean(frame_times))
    watts = mean_watts()
    return {
        "ms": spreads | {WHOLE_FRAME: spread(frame_times)},
        "mean_ms": mean_ms,
        "poses_a_frame": float(np.mean(pose_counts)),
        "watts": watts,
        "joules_a_frame": None if watts is None else watts * mean_ms / 1000,
    }


def spread(times: list[float]) -> Spread:
    """Each of PERCENTILES, to the microsecond."""
    return {
        name: round(float(np.percentile(times, percent)), 3)
        for name, percent in PERCENTILES.items()
    }
