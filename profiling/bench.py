"""Every feature timed through the command line and the API, small and large: make bench"""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from fs6d_edge import DEMO_BUNDLE, Camera, Fs6dError, PoseEstimator
from fs6d_edge.cli.common import print_table, say
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.health import describe_machine
from fs6d_edge.profiling import bench_inputs, commands, reporting, timing, workloads
from fs6d_edge.profiling.baseline import Baseline
from fs6d_edge.profiling.workloads import ULTRA_HD, Workload

_SECONDS_A_CASE = 2.0
_CROWD = 30
# What fills the gaps in each command's template.
SMALL = {"name": bench_inputs.SMALL.name, "bundle": DEMO_BUNDLE, "precision": "fp16", "views": 500}
LARGE = {"name": bench_inputs.LARGE.name, "bundle": DEMO_BUNDLE, "precision": "int8", "views": 8000}


class Command(NamedTuple):
    """One feature of the command line. It may read what an earlier one wrote."""

    feature: str
    sizes: str  # what small and large are
    template: str

    def words(self, case: dict[str, object]) -> list[str]:
        """Its arguments for SMALL or LARGE. The bundle's path stays one word, whatever it holds."""
        return [word.format(**case) for word in self.template.split()]


class _Row(NamedTuple):
    feature: str
    sizes: str
    small_s: float
    large_s: float


_RUN_VIDEO = "run --input {name}.mp4 --intrinsics {name}.yaml"
QUICK_COMMANDS = (
    Command("run, one image", "VGA / 4K", "run --input {name}.png --intrinsics {name}.yaml"),
    Command("run, video", "VGA / 4K", _RUN_VIDEO + " --output -"),
    Command("run --record", "VGA / 4K", _RUN_VIDEO + " --record {name}-out.mp4"),
    Command("calibrate", "VGA / 1440p", "calibrate --input {name}-board -o {name}-lens.yaml"),
    Command(
        "label",
        "40 / 200 frames",
        "label {bundle} {name}-film --intrinsics film.yaml -o {name}-set",
    ),
    Command("eval", "40 / 200 frames", "eval {name}-set --split train"),
    Command("inspect", "1k / 1.3M faces", "inspect {name}.stl --units mm"),
    Command("samples", "1k / 1.3M faces", "samples {name}.stl --units mm -o {name}-sheet.png"),
    Command("export", "fp16 / int8", "export {bundle} -o {name}-graphs --precision {precision}"),
    Command("engines", "fp16 / int8", "engines --rebuild --precision {precision}"),
    Command("doctor", "first / second", "doctor"),
)
# An overhead is what a command takes besides its minutes of training.
SLOW_COMMANDS = (
    Command(
        "codebook",
        "500 / 8000 views",
        "codebook {bundle} --views {views} -o {name}-book.fs6d",
    ),
    Command(
        "finetune, overhead",
        "40 / 200 frames",
        "finetune {bundle} --real {name}-set --minutes 0.02 -o {name}-tuned.fs6d",
    ),
    Command(
        "onboard, overhead",
        "1k / 1.3M faces",
        "onboard {name}.stl --units mm --minutes 0.02 -o {name}.fs6d",
    ),
)


def main(
    slow: Annotated[bool, typer.Option(help="Include onboard, finetune and codebook.")] = True,
) -> None:
    """Time each feature on a small input and on a large one."""
    chosen = QUICK_COMMANDS + SLOW_COMMANDS if slow else QUICK_COMMANDS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bench_inputs.write_inputs(folder, bench_inputs.SMALL)
        bench_inputs.write_inputs(folder, bench_inputs.LARGE)
        rows = list(_through_api())
        rows += [_through_command(command, folder) for command in chosen]
    print(describe_machine())
    print_table(("feature", "small / large", "small, s", "large, s", "ratio"), map(_cells, rows))
    _print_comparisons({row.feature: row.small_s for row in rows})


def _through_api() -> Iterator[_Row]:
    bundle = Bundle.load(DEMO_BUNDLE)
    small = workloads.choose(DEMO_BUNDLE)
    large = small.resized(*ULTRA_HD)
    crowd = workloads.with_instances(bundle, _CROWD)
    starts: dict[str, Callable[[Camera], timing.Work]] = {
        "API estimate": lambda camera: PoseEstimator(DEMO_BUNDLE, camera).estimate,
        "API track": lambda camera: PoseEstimator(DEMO_BUNDLE, camera).track,
        "API track, INT8": lambda camera: (
            PoseEstimator(DEMO_BUNDLE, camera, precision="int8").track
        ),
        "baseline": lambda camera: Baseline(bundle, camera).estimate,
    }
    for feature, start in starts.items():
        small_s = _seconds_a_frame(start, small)
        yield _Row(feature, "VGA / 4K", small_s, _seconds_a_frame(start, large))
        yield _Row(feature, f"1 / {_CROWD} in view", small_s, _seconds_a_frame(start, crowd))


def _seconds_a_frame(start: Callable[[Camera], timing.Work], workload: Workload) -> float:
    return timing.median_ms(start(workload.camera), workload.frames, _SECONDS_A_CASE) / 1000


def _through_command(command: Command, folder: Path) -> _Row:
    say(command.feature)
    small_s = _seconds_to_run(command.words(SMALL), folder)
    large_s = _seconds_to_run(command.words(LARGE), folder)
    return _Row(command.feature, command.sizes, small_s, large_s)


def _seconds_to_run(words: list[str], folder: Path) -> float:
    """NaN if the command fails, but for an onboarding too short to learn."""
    start = time.perf_counter()
    try:
        commands.run_command(words, folder)
    except Fs6dError as error:
        say(f"  {error}")
        return math.nan
    return time.perf_counter() - start


def _cells(row: _Row) -> list[str]:
    ratio = row.large_s / row.small_s
    return [row.feature, row.sizes, f"{row.small_s:.4g}", f"{row.large_s:.4g}", f"{ratio:.1f}"]


def _print_comparisons(small_s: dict[str, float]) -> None:
    for feature in ("API estimate", "API track"):
        print(f"{feature}: {small_s['baseline'] / small_s[feature]:.1f}× the baseline's speed")
    further_frames = bench_inputs.VIDEO_FRAMES - 1
    each_s = (small_s["run, video"] - small_s["run, one image"]) / further_frames
    print(f"run, for each frame of a video: {each_s / small_s['API track']:.1f}× the API's time")


if __name__ == "__main__":
    reporting.launch(main)
