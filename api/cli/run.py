"""fs6d-edge run"""

import statistics
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from fs6d_edge.cli import common
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.camera import Camera
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import atomic
from fs6d_edge.estimator import DEMO_BUNDLE, PoseEstimator
from fs6d_edge.runtime.overlay import PREVIEW_BANNER, draw_overlay
from fs6d_edge.runtime.poses import LEAST_CONFIDENCE
from fs6d_edge.runtime.recording import recording
from fs6d_edge.runtime.records import as_json, as_text
from fs6d_edge.runtime.sources import Source, open_camera, open_input

if TYPE_CHECKING:
    from fs6d_edge.runtime.window import Window

_PREVIEW_DEGREES = 60.0


def run(
    input: Annotated[
        str | None, typer.Option(help="An image, a folder of images, a video or a URL.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(help="A device such as /dev/video0, or its index.")
    ] = None,
    bundle: common.BundleOption = DEMO_BUNDLE,
    intrinsics: Annotated[
        Path | None,
        typer.Option(help="OpenCV YAML or BOP's camera.json. Without it there is only a preview."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write one line of JSON a frame; - for standard output.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(help="Write the overlay: .mp4, .avi, or an image for one frame.")
    ] = None,
    window: Annotated[
        bool, typer.Option(help="Show a live source, where there is a display.")
    ] = True,
    min_confidence: Annotated[
        float, typer.Option(help="Drop poses less likely to be right.")
    ] = LEAST_CONFIDENCE,
    refine: common.RefineOption = True,
    backend: common.BackendOption = "auto",
    precision: common.PrecisionOption = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Find poses, live or in files."""
    if (input is None) == (camera is None):
        raise InputError("There must be one source. Give either --input PATH or --camera DEVICE.")
    json_file = None if output == Path("-") else output
    common.refuse_existing(overwrite, json_file, record)
    lens = Camera.load(intrinsics) if intrinsics else None
    size = (lens.width, lens.height) if lens and lens.width and lens.height else None
    source = open_camera(camera, size) if camera is not None else open_input(input or "")
    estimator = PoseEstimator(
        bundle, lens or Camera.from_field_of_view(_PREVIEW_DEGREES, 640, 480), backend=backend,
        precision=precision, min_confidence=min_confidence, refine=refine,
    )  # fmt: skip
    with _outputs(source, json_file, record) as (file, add_frame):
        lines = sys.stdout if output and not json_file else file
        view = _open_window() if window and source.live else None
        _process(source, estimator, lens is None, lines, add_frame, view)


@contextmanager
def _outputs(
    source: Source, json_file: Path | None, record: Path | None
) -> Iterator[tuple[TextIO | None, Callable[[Array], None] | None]]:
    """Files are whole or absent. What a live source gave cannot be had again, so it is kept."""
    failure: BaseException | None = None
    with ExitStack() as stack:
        file = (
            stack.enter_context(stack.enter_context(atomic(json_file)).open("w"))
            if json_file
            else None
        )
        add_frame = stack.enter_context(recording(record, source.fps)) if record else None
        try:
            yield file, add_frame
        except (Exception, KeyboardInterrupt) as error:
            if not source.live or not source.started:
                raise
            failure = None if isinstance(error, KeyboardInterrupt) else error
    if failure:
        raise failure


def _process(
    source: Source, estimator: PoseEstimator, preview: bool, lines: TextIO | None,
    add_frame: Callable[[Array], None] | None, view: "Window | None",
) -> None:  # fmt: skip
    times: deque[float] = deque(maxlen=1000)
    for frame in source:
        height, width = frame.rgb.shape[:2]
        if preview:
            estimator.camera = Camera.from_field_of_view(_PREVIEW_DEGREES, width, height)
        start = time.perf_counter()
        poses = estimator.estimate(frame.rgb)
        times.append(time.perf_counter() - start)
        if frame.index == 0:
            names = ", ".join(part.name for part in estimator.parts)
            common.say(f"Looking for {names} on {estimator.backend}, {estimator.precision}")
            if preview:
                common.say(PREVIEW_BANNER)
        if lines:
            print(as_json(frame, poses, preview), file=lines, flush=True)
        if lines is not sys.stdout:
            print(as_text(frame, poses, preview), flush=True)
        if shows := [show for show in (add_frame, view and view.show) if show]:
            overlay = draw_overlay(
                frame.rgb,
                poses,
                estimator.parts,
                estimator.camera.for_frame(width, height),
                preview,
            )
            for show in shows:
                show(overlay)
        if view and view.closed:
            break
    common.say(f"{frame.index + 1} frame(s), median {statistics.median(times) * 1000:.1f} ms each")


def _open_window() -> "Window | None":
    with suppress(ImportError):
        import tkinter

        from fs6d_edge.runtime.window import Window

        with suppress(tkinter.TclError):
            return Window()
    common.say("No window: there is no display, or no Tk. --record saves the overlay.")
    return None
