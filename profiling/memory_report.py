"""Measured memory for each module: python profiling/memory_report.py --help"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, cast, get_args

from fs6d_edge import DEMO_BUNDLE
from fs6d_edge.backends import BackendName, open_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError, InputError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.health import describe_machine
from fs6d_edge.profiling import commands, ledger, memory_trials, reporting, workloads

_PAPER_MB = {
    "rotation": 927,
    "translation": 701,
    ledger.CODEBOOK: 2137,
    ledger.WORKSPACE: 630,
    ledger.TOTAL: 4395,
}
_FULL_FRAMES = 20_000
_NOTES = """\
runtime is Python and its libraries. Each module is loaded by itself, and the total is read in
another process. unaccounted is what the rows leave of that total, such as outline tables.
Like for like: none of the paper's rows exactly. Its branches seem to include PyTorch's runtime, its
codebook likely holds 15 objects (131 MB each), and its total has no detector. Our total has all."""
_PRINT_STATUS_AT_EXIT = """\
import atexit, pathlib
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
"""


def main(
    bundle: common.BundleOption = DEMO_BUNDLE,
    backend: common.BackendOption = "auto",
    precision: common.PrecisionOption = None,
    full: reporting.FullOption = False,
    json_file: reporting.JsonOption = None,
    chart: reporting.ChartOption = True,
) -> None:
    """Memory of each module and precision, beside the paper's. --full runs 20,000 frames."""
    if sys.platform != "linux":
        raise InputError("The memory report reads /proc. Run it on Linux.")
    loaded = Bundle.load(bundle)
    figures: dict[str, Any] = {
        "codebook_mb": round(loaded.codebook.bytes / len(loaded.parts) / 1e6, 2),
        "baseline_rss_mb": None,
        "hardware": describe_machine(),
        "paper_mb": _PAPER_MB,
        "precisions": _measure_precisions(bundle, backend, precision, full),
        "peak_rss_mb": _peak_of_run(bundle, backend, precision),
    }
    if reporting.has_networks():
        figures["baseline_rss_mb"] = reporting.apart(memory_trials.peak_of_baseline, bundle)
    _print_table(figures)
    _print_remarks(figures)
    reporting.save("memory_report", figures, json_file, _bars(figures) if chart else None, "MB")


def _measure_precisions(
    bundle: Path, backend: BackendName, wanted: Precision | None, full: bool
) -> dict[str, Any]:
    """The one that is wanted, or else all that can be had. Only the first gets the long run."""
    measured: dict[str, Any] = {}
    for precision in (wanted,) if wanted else get_args(Precision):
        frames = _FULL_FRAMES if full and not measured else memory_trials.FRAMES
        try:
            measured[precision] = _measure(bundle, backend, precision, frames)
        except BackendError as error:
            if wanted:
                raise
            common.say(f"No {precision}: {error}")
    return measured


def _measure(
    bundle: Path, backend: BackendName, precision: Precision, frames: int
) -> dict[str, Any]:
    chosen = reporting.apart(_fill_caches, bundle, backend, precision)
    shares = reporting.apart(memory_trials.measure_shares, bundle, backend, chosen, precision)
    whole = reporting.apart(memory_trials.measure_whole, bundle, backend, precision, frames)
    rows = ledger.balance(shares, whole.total)
    return {
        "backend": chosen,
        "host_mb": {row: round(amount.host, 1) for row, amount in rows.items()},
        "device_mb": {row: round(amount.device, 1) for row, amount in rows.items()},
        "growth_mb": whole.growth_mb,
    }


def _fill_caches(bundle: Path, backend: BackendName, precision: Precision) -> BackendName:
    """Deriving graphs and building engines take memory that no later start does."""
    return cast(BackendName, open_backend(Bundle.load(bundle), backend, precision).name)


def _peak_of_run(bundle: Path, backend: BackendName, precision: Precision | None) -> float:
    workload = workloads.choose(bundle)
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "clip.mp4"
        intrinsics = Path(folder) / "camera.yaml"
        workloads.write_video(clip, workload.frames)
        workload.camera.save(intrinsics)
        words = ["run", "--quiet", "--input", clip, "--intrinsics", intrinsics]
        words += ["--bundle", bundle, "--backend", backend]
        if precision:
            words += ["--precision", precision]
        command = commands.command_line(words, prelude=_PRINT_STATUS_AT_EXIT)
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise BackendError(done.stderr.strip().removeprefix("error: "))
    return round(ledger.status_mb("VmHWM", done.stdout), 1)


def _print_table(figures: dict[str, Any]) -> None:
    columns = {}
    for precision, measured in figures["precisions"].items():
        columns[f"{precision} host"] = measured["host_mb"]
        if measured["backend"] != "cpu":
            columns[f"{precision} device"] = measured["device_mb"]
    lines = []
    for row in ledger.ROWS:
        ours = [f"{column[row]:.1f}" for column in columns.values()]
        lines.append([row, *ours, str(_PAPER_MB.get(row, "-"))])
    backends = {measured["backend"] for measured in figures["precisions"].values()}
    print(f"{', '.join(sorted(backends))} on {figures['hardware']}\n")
    common.print_table(["MB", *columns, "paper"], lines)


def _print_remarks(figures: dict[str, Any]) -> None:
    print(f"\nPeak resident memory of run, caches warm: {figures['peak_rss_mb']} MB")
    print(f"Codebook as stored: {figures['codebook_mb']} MB an object")
    baseline_mb = figures["baseline_rss_mb"]
    if baseline_mb:
        print(f"Peak of the baseline, in PyTorch with random weights: {baseline_mb} MB")
    interval = memory_trials.FRAMES_BETWEEN_READINGS
    for precision, measured in figures["precisions"].items():
        if measured["growth_mb"]:
            print(f"Resident every {interval} frames, {precision}:", *measured["growth_mb"])
    print(_NOTES)


def _bars(figures: dict[str, Any]) -> dict[str, float]:
    return {
        f"{precision}: {row}": megabytes
        for precision, measured in figures["precisions"].items()
        for row, megabytes in measured["host_mb"].items()
    }


if __name__ == "__main__":
    reporting.launch(main)
