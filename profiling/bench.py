"""Every feature timed through the command line and the API, small and large: make bench"""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge import DEMO_BUNDLE, Fs6dError, PoseEstimator
from fs6d_edge.cli.common import print_table, say
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.health import describe_machine
from fs6d_edge.profiling import bench_inputs, reporting, workloads
from fs6d_edge.profiling.baseline import Baseline
from fs6d_edge.profiling.commands import run_command

Row = tuple[str, str, float, float]  # the feature, what small and large are, and their seconds


def main(
    slow: Annotated[bool, typer.Option(help="Include onboard, finetune and codebook.")] = True,
) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bench_inputs.write_all(folder)
        rows = [*_through_api(), *_through_commands(folder, slow)]
    print(describe_machine())
    print_table(
        ("feature", "small / large", "small, s", "large, s", "ratio"),
        ((n, sizes, f"{a:.4g}", f"{b:.4g}", f"{b / a:.1f}") for n, sizes, a, b in rows),
    )
    small = {feature: seconds for feature, _, seconds, _ in rows}
    for method in ("estimate", "track"):
        print(
            f"API {method}: {small['baseline'] / small[f'API {method}']:.1f}× the baseline's speed"
        )
    each = (small["run, video"] - small["run, one image"]) / (bench_inputs.FRAMES - 1)
    print(f"run, for each frame of a video: {each / small['API track']:.1f}× the API's time")


def _through_api() -> Iterator[Row]:
    small, bundle = workloads.choose(DEMO_BUNDLE, None, None), Bundle.load(DEMO_BUNDLE)
    large, crowd = small.resized(3840, 2160), workloads.pasted(bundle, [0] * 30)

    def seconds(
        start: Callable[[workloads.Workload], Callable[..., object]], load: workloads.Workload
    ) -> float:
        return statistics.median(workloads.timed(start(load), load.frames, 2.0)) / 1000

    for name, start in {
        "API estimate": lambda load: PoseEstimator(DEMO_BUNDLE, load.camera).estimate,
        "API track": lambda load: PoseEstimator(DEMO_BUNDLE, load.camera).track,
        "API track, INT8": lambda load: (
            PoseEstimator(DEMO_BUNDLE, load.camera, precision="int8").track
        ),
        "baseline": lambda load: Baseline(bundle, load.camera).estimate,
    }.items():
        first = seconds(start, small)
        yield name, "VGA / 4K", first, seconds(start, large)
        yield name, "1 / 30 in view", first, seconds(start, crowd)


def _through_commands(folder: Path, slow: bool) -> Iterator[Row]:
    """In each command, {0} is small or large, and {1} is the demo's bundle."""
    commands = [
        ("run, one image", "VGA / 4K", "run --input {0}.png --intrinsics {0}.yaml"),
        ("run, video", "VGA / 4K", "run --input {0}.mp4 --intrinsics {0}.yaml --output -"),
        (
            "run --record",
            "VGA / 4K",
            "run --input {0}.mp4 --intrinsics {0}.yaml --record {0}-out.mp4",
        ),
        ("calibrate", "VGA / 1440p", "calibrate --input {0}-board -o {0}-lens.yaml"),
        ("label", "40 / 200 frames", "label {1} {0}-film --intrinsics film.yaml -o {0}-set"),
        ("eval", "40 / 200 frames", "eval {0}-set --split train"),
        ("inspect", "1k / 1.3M faces", "inspect {0}.stl --units mm"),
        ("samples", "1k / 1.3M faces", "samples {0}.stl --units mm -o {0}-sheet.png"),
        ("export", "fp16 / int8", "export {1} -o {0}-graphs --precision {2}"),
        ("engines", "fp16 / int8", "engines --rebuild --precision {2}"),
        ("doctor", "first / second", "doctor"),
    ]
    # What these take besides their minutes of training.
    commands += slow * [
        ("codebook", "500 / 8000 views", "codebook {1} --views {3} -o {0}-book.fs6d"),
        (
            "finetune, overhead",
            "40 / 200 frames",
            "finetune {1} --real {0}-set --minutes 0.02 -o {0}-tuned.fs6d",
        ),
        (
            "onboard, overhead",
            "1k / 1.3M faces",
            "onboard {0}.stl --units mm --minutes 0.02 -o {0}.fs6d",
        ),
    ]
    for feature, sizes, command in commands:
        say(feature)
        cases = (("small", DEMO_BUNDLE, "fp16", 500), ("large", DEMO_BUNDLE, "int8", 8000))
        small, large = (
            _seconds(folder, [word.format(*case) for word in command.split()]) for case in cases
        )
        yield feature, sizes, small, large


def _seconds(folder: Path, words: list[str]) -> float:
    """NaN if the command fails, but for an onboarding too short to learn."""
    start = time.perf_counter()
    try:
        run_command(words, folder)
    except Fs6dError as error:
        say(f"  {error}")
        return float("nan")
    return time.perf_counter() - start


if __name__ == "__main__":
    reporting.launch(main)
