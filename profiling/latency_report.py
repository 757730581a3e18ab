"""Time from a frame in memory to its poses: python profiling/latency_report.py --help"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from fs6d_edge import DEMO_BUNDLE, Pose, PoseEstimator
from fs6d_edge.backends import BackendName, open_backend
from fs6d_edge.cli import common
from fs6d_edge.cli import live_options as live
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS, Precision
from fs6d_edge.health import describe_machine
from fs6d_edge.profiling import power, reporting, sweeps, workloads
from fs6d_edge.runtime.pipeline import LOCATING

_SECONDS = 5.0
_PERCENTILES = {"median": 50, "p95": 95, "p99": 99}


def main(
    bundle: common.BundleOption = DEMO_BUNDLE,
    input: reporting.InputOption = None,
    intrinsics: common.IntrinsicsOption = None,
    resized: live.Resized = False,
    rectified: live.Rectified = None,
    backend: common.BackendOption = "auto",
    precision: common.PrecisionOption = None,
    full: reporting.FullOption = False,
    json_file: reporting.JsonOption = None,
    chart: reporting.ChartOption = True,
) -> None:
    """Latency of each stage and of the whole frame, beside the paper's pipeline in PyTorch."""
    load = workloads.choose(bundle, input, intrinsics, resized, rectified)
    estimator = PoseEstimator(bundle, load.camera, backend=backend, precision=precision)
    hardware = f"{estimator.backend}, {estimator.precision} on {describe_machine()}"
    meter = power.find_meter(on_gpu=estimator.backend != "cpu")
    modes = {
        name: measure_stages(estimator, method, load, _SECONDS, meter and meter[1])
        for name, method in (("frame", estimator.estimate), ("track", estimator.track))
    }
    figures: dict[str, Any] = {
        f"{n}_ms": m["ms"]["whole frame"]["median"] for n, m in modes.items()
    }
    figures |= {"baseline_ms": None, "hardware": hardware, "workload": load.describe()} | modes
    rows = {f"{n}: {stage}": ms for n, mode in modes.items() for stage, ms in mode["ms"].items()}
    loaded = Bundle.load(bundle)
    figures["graphs"] = _pose_graphs(loaded, backend, precision)
    rows |= {f"one crop: {name}": ms for name, ms in figures["graphs"].items()}
    if full:
        figures["sweeps"] = sweeps.latency(bundle, load, backend, precision)
    # Last, since PyTorch's threads would slow what follows.
    if workloads.has_networks():
        from fs6d_edge.profiling.baseline import Baseline

        baseline = Baseline(loaded, load.camera)
        rows["baseline: whole frame"] = _summary(
            workloads.timed(baseline.estimate, load.frames, _SECONDS)
        )
        figures["baseline_ms"] = rows["baseline: whole frame"]["median"]
    _print(figures, rows, meter and meter[0])
    bars = {label: ms["median"] for label, ms in rows.items()} if chart else None
    reporting.save("latency_report", figures, json_file, bars, "ms")


def measure_stages(
    estimator: PoseEstimator,
    method: Callable[[Array], list[Pose]],
    load: workloads.Workload,
    seconds: float,
    meter: power.Meter | None = None,
) -> dict[str, Any]:
    """The time that `method` of `estimator` takes in each stage, with its poses and power."""
    stages = defaultdict(list)
    counts = []

    def work(rgb: Array) -> None:
        counts.append(len(method(rgb)))
        for stage, ms in estimator.stage_ms.items():
            stages[stage].append(ms)

    with power.measuring(meter) as mean_watts:
        times = workloads.timed(work, load.frames, seconds)
    ms = {stage: _summary(values[-len(times) :]) for stage, values in stages.items()}
    watts = mean_watts()
    return {
        "ms": ms | {"whole frame": _summary(times)},
        "mean_ms": float(np.mean(times)),
        "poses_a_frame": float(np.mean(counts)),
        "watts": watts,
        "joules_a_frame": watts and watts * float(np.mean(times)) / 1000,
    }


def _pose_graphs(
    bundle: Bundle, name: BackendName, precision: Precision | None
) -> dict[str, dict[str, float]]:
    """The networks stage, by prefixes of its chain, since the graphs share work."""
    backend, (graphs, _), table = open_backend(bundle, name, precision), LOCATING, {}
    for count, last in enumerate(graphs, 1):
        wanted = [GRAPHS[graph].outputs[-1] for graph in graphs[:count]]
        times = workloads.timed_on_a_crop(backend, bundle, graphs[:count], wanted, 0.7)
        table[f"up to {last}"] = _summary(times)
    return table


def _summary(times: list[float]) -> dict[str, float]:
    return {name: round(float(np.percentile(times, q)), 3) for name, q in _PERCENTILES.items()}


def _print(figures: dict[str, Any], rows: dict[str, dict[str, float]], metered: str | None) -> None:
    print(f"{figures['hardware']}\n{figures['workload']}\n")
    lines = ([label, *(f"{value:.2f}" for value in ms.values())] for label, ms in rows.items())
    common.print_table(["ms", *_PERCENTILES], lines)
    print()
    for name in ("frame", "track"):
        mode, facts = figures[name], []
        if figures["baseline_ms"]:
            facts.append(f"{figures['baseline_ms'] / figures[f'{name}_ms']:.1f}× the baseline")
        if mode["watts"]:
            facts.append(f"{metered} {mode['watts']:.1f} W, {mode['joules_a_frame']:.3f} J a frame")
        print(
            f"{name}: mean {mode['mean_ms']:.1f} ms",
            f"{mode['poses_a_frame']:.2f} poses a frame",
            *facts,
            sep=", ",
        )
    print(
        "The baseline is the paper's pipeline in eager FP32 PyTorch, with random weights."
        if figures["baseline_ms"]
        else "No baseline: it needs the training extra."
    )
    if not metered:
        print("This machine exposes no power reading.")
    for title, table in figures.get("sweeps", {}).items():
        print()
        cells = ([key, *(f"{value:.1f}" for value in row.values())] for key, row in table.items())
        common.print_table([title, *next(iter(table.values()))], cells)


if __name__ == "__main__":
    reporting.launch(main)
