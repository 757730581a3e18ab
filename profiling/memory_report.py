"""Measured memory for each module: python profiling/memory_report.py --help"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, get_args

from fs6d_edge import DEMO_BUNDLE
from fs6d_edge.backends import BackendName, open_backend
from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError, InputError
from fs6d_edge.core.graphs import Precision
from fs6d_edge.health import describe_machine
from fs6d_edge.profiling import ledger, reporting, workloads
from fs6d_edge.serving.recording import recording

PAPER_MB = {
    "rotation": 927,
    "translation": 701,
    "codebook": 2137,
    ledger.WORKSPACE: 630,
    "total": 4395,
}
_NOTES = """\
runtime is Python and its libraries. remainder is what no row was charged, such as outline tables.
Like for like: none of the paper's rows exactly. Its branches seem to include PyTorch's runtime, its
codebook likely holds 15 objects (131 MB each), and its total has no detector. Our total has all."""
# `run`, which then prints its own high-water mark.
_RUN = (
    "import atexit, pathlib;"
    "atexit.register(lambda: print(pathlib.Path('/proc/self/status').read_text()));"
    "from fs6d_edge.cli.main import main; main()"
)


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
    loaded, measured = Bundle.load(bundle), dict[str, Any]()
    codebook = loaded.codebook.bytes
    figures: dict[str, Any] = {
        "codebook_mb": round(codebook / len(loaded.parts) / 1e6, 2),
        "baseline_rss_mb": None,
        "hardware": describe_machine(),
        "paper_mb": PAPER_MB,
        "precisions": measured,
    }
    for one in (precision,) if precision else get_args(Precision):
        frames = 20_000 if full and not measured else 40
        try:
            reporting.apart(_fill_caches, bundle, backend, one)
            measured[one] = reporting.apart(_modules, bundle, backend, one, frames)
        except BackendError as error:
            if precision:
                raise
            common.say(f"No {one}: {error}")
    figures["peak_rss_mb"] = _peak_of_run(bundle, backend, precision)
    if workloads.has_networks():
        figures["baseline_rss_mb"] = reporting.apart(_baseline, bundle)
    _print(figures)
    bars = {f"{p}: {row}": mb for p, m in measured.items() for row, mb in m["host_mb"].items()}
    reporting.save("memory_report", figures, json_file, bars if chart else None, "MB")


def _fill_caches(bundle: Path, backend: BackendName, precision: Precision) -> None:
    open_backend(Bundle.load(bundle), backend, precision)


def _modules(bundle: Path, backend: BackendName, precision: Precision, frames: int) -> Any:
    return ledger.measure(bundle, workloads.choose(bundle, None, None), backend, precision, frames)


def _baseline(bundle: Path) -> float:
    from fs6d_edge.profiling.baseline import Baseline

    load = workloads.pasted(loaded := Bundle.load(bundle), [0], count=3)
    baseline = Baseline(loaded, load.camera)
    for rgb in load.frames:
        baseline.estimate(rgb)
    return round(ledger.status_mb("VmHWM"), 1)


def _peak_of_run(bundle: Path, backend: BackendName, precision: Precision | None) -> float:
    load = workloads.choose(bundle, None, None)
    with tempfile.TemporaryDirectory() as folder:
        with recording(clip := Path(folder) / "clip.mp4", 30) as add:
            for rgb in load.frames:
                add(rgb)
        load.camera.save(lens := Path(folder) / "camera.yaml")
        options: list[Any] = ["--input", clip, "--intrinsics", lens, "--bundle", bundle]
        options += ["--backend", backend, *(["--precision", precision] if precision else [])]
        command = [sys.executable, "-c", _RUN, "run", "--quiet", *options]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise BackendError(done.stderr.strip().removeprefix("error: "))
    return round(ledger.status_mb("VmHWM", done.stdout), 1)


def _print(figures: dict[str, Any]) -> None:
    columns = {
        f"{precision} {side}": one[f"{side}_mb"]
        for precision, one in figures["precisions"].items()
        for side in ("host", "device")[: 1 + (one["backend"] != "cpu")]
    }
    backends = {one["backend"] for one in figures["precisions"].values()}
    print(f"{', '.join(sorted(backends))} on {figures['hardware']}\n")
    rows = (
        [row, *(f"{column[row]:.1f}" for column in columns.values()), str(PAPER_MB.get(row, "-"))]
        for row in (*ledger.ROWS, "total")
    )
    common.print_table(["MB", *columns, "paper"], rows)
    print(f"\nPeak resident memory of run, caches warm: {figures['peak_rss_mb']} MB")
    print(f"Codebook as stored: {figures['codebook_mb']} MB an object")
    if figures["baseline_rss_mb"]:
        print(
            f"Peak of the baseline, in PyTorch with random weights: {figures['baseline_rss_mb']} MB"
        )
    for precision, one in figures["precisions"].items():
        if one["growth_mb"]:
            print(f"Resident every 2000 frames, {precision}:", *one["growth_mb"])
    print(_NOTES)


if __name__ == "__main__":
    reporting.launch(main)
