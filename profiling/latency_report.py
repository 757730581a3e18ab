"""Time from a frame in memory to its poses: python profiling/latency_report.py --help"""

from typing import Any

from fs6d_edge import DEMO_BUNDLE, PoseEstimator
from fs6d_edge.backends import BackendName, open_backend
from fs6d_edge.cli import common
from fs6d_edge.cli import live_options as live
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import GRAPHS, Precision
from fs6d_edge.health import describe_machine
from fs6d_edge.profiling import power, reporting, sweeps, timing, workloads
from fs6d_edge.profiling.timing import WHOLE_FRAME, Spread
from fs6d_edge.profiling.workloads import Workload
from fs6d_edge.runtime.pipeline import LOCATING

# With the detector in every frame, and tracking.
_MODES = ("frame", "track")
_SECONDS_A_MODE = 5.0
_SECONDS_A_GRAPH = 0.7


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
    workload = workloads.choose(bundle, input, intrinsics, resized, rectified)
    estimator = PoseEstimator(bundle, workload.camera, backend=backend, precision=precision)
    meter = power.find_meter(on_gpu=estimator.backend != "cpu")
    figures = _measure_frames(estimator, workload, meter)
    loaded = Bundle.load(bundle)
    figures["graphs"] = _measure_pose_graphs(loaded, backend, precision)
    if full:
        figures["sweeps"] = sweeps.latency(loaded, workload, backend, precision)
    rows = _rows(figures)
    # Last, since PyTorch's threads would slow what follows.
    if reporting.has_networks():
        baseline = _measure_baseline(loaded, workload)
        rows[f"baseline: {WHOLE_FRAME}"] = baseline
        figures["baseline_ms"] = baseline["median"]

    print(f"{figures['hardware']}\n{figures['workload']}\n")
    _print_rows("ms", rows, decimals=2)
    _print_remarks(figures, meter)
    for title, points in figures.get("sweeps", {}).items():
        print()
        _print_rows(title, points, decimals=1)
    medians = {label: spread["median"] for label, spread in rows.items()}
    reporting.save("latency_report", figures, json_file, medians if chart else None, "ms")


def _measure_frames(
    estimator: PoseEstimator, workload: Workload, meter: power.Meter | None
) -> dict[str, Any]:
    frames = workload.frames
    detecting = timing.measure_stages(estimator, estimator.estimate, frames, _SECONDS_A_MODE, meter)
    tracking = timing.measure_stages(estimator, estimator.track, frames, _SECONDS_A_MODE, meter)
    return {
        "frame_ms": detecting["ms"][WHOLE_FRAME]["median"],
        "track_ms": tracking["ms"][WHOLE_FRAME]["median"],
        "baseline_ms": None,
        "hardware": f"{estimator.backend}, {estimator.precision} on {describe_machine()}",
        "workload": workload.describe(),
        "frame": detecting,
        "track": tracking,
    }


def _measure_pose_graphs(
    bundle: Bundle, backend_name: BackendName, precision: Precision | None
) -> dict[str, Spread]:
    """The networks stage, by prefixes of its chain, since the graphs share work."""
    backend = open_backend(bundle, backend_name, precision)
    spreads = {}
    for count, last in enumerate(LOCATING.graphs, 1):
        graphs = LOCATING.graphs[:count]
        wanted = [GRAPHS[graph].outputs[-1] for graph in graphs]
        times = timing.timed_on_a_crop(backend, bundle, graphs, wanted, _SECONDS_A_GRAPH)
        spreads[f"up to {last}"] = timing.spread(times)
    return spreads


def _measure_baseline(bundle: Bundle, workload: Workload) -> Spread:
    from fs6d_edge.profiling.baseline import Baseline

    baseline = Baseline(bundle, workload.camera)
    return timing.spread(timing.timed(baseline.estimate, workload.frames, _SECONDS_A_MODE))


def _rows(figures: dict[str, Any]) -> dict[str, Spread]:
    rows = {}
    for mode in _MODES:
        for stage, spread in figures[mode]["ms"].items():
            rows[f"{mode}: {stage}"] = spread
    for graphs, spread in figures["graphs"].items():
        rows[f"one crop: {graphs}"] = spread
    return rows


def _print_rows(title: str, rows: dict[str, dict[str, float]], decimals: int) -> None:
    measures = next(iter(rows.values()))
    lines = []
    for label, row in rows.items():
        lines.append([label, *(f"{row[measure]:.{decimals}f}" for measure in measures)])
    common.print_table([title, *measures], lines)


def _print_remarks(figures: dict[str, Any], meter: power.Meter | None) -> None:
    baseline_ms = figures["baseline_ms"]
    print()
    for mode in _MODES:
        measured = figures[mode]
        facts = [
            f"mean {measured['mean_ms']:.1f} ms",
            f"{measured['poses_a_frame']:.2f} poses a frame",
        ]
        if baseline_ms:
            facts.append(f"{baseline_ms / figures[f'{mode}_ms']:.1f}× the baseline")
        if meter and measured["watts"]:
            facts.append(f"{meter.subject} {measured['watts']:.1f} W")
            facts.append(f"{measured['joules_a_frame']:.3f} J a frame")
        print(f"{mode}: {', '.join(facts)}")
    if baseline_ms:
        print("The baseline is the paper's pipeline in eager FP32 PyTorch, with random weights.")
    else:
        print("No baseline: it needs the training extra.")
    if not meter:
        print("This machine exposes no power reading.")


if __name__ == "__main__":
    reporting.launch(main)
