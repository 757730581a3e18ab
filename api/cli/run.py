"""fs6d-edge run"""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.extrinsics import read_extrinsics
from fs6d_edge.cameras.lenses import PREVIEW_DEGREES, Lenses
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.cameras.sources.base import Mode
from fs6d_edge.cli import common
from fs6d_edge.cli import live_options as live
from fs6d_edge.cli.run_loop import RunLoop
from fs6d_edge.core.errors import InputError
from fs6d_edge.estimator import PoseEstimator
from fs6d_edge.model import DEMO_BUNDLE
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE
from fs6d_edge.serving.json_lines import json_lines, printed_lines
from fs6d_edge.serving.recording import recording
from fs6d_edge.serving.records import as_json, as_text
from fs6d_edge.serving.report import Sink


def run(
    stray: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    input: live.Input = None,
    camera: live.Camera = None,
    bundle: common.BundleOption = DEMO_BUNDLE,
    intrinsics: common.IntrinsicsOption = None,
    resized: live.Resized = False,
    rectified: live.Rectified = None,
    fov: Annotated[
        float | None, typer.Option(help="In place of a calibration: degrees from left to right.")
    ] = None,
    extrinsics: Annotated[
        Path | None, typer.Option(help="T_robot_camera, to add each pose in the robot's frame.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write one line of JSON a frame; - for standard output.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(help="Write the overlay: .mp4, .avi, or an image for one frame.")
    ] = None,
    size: live.FrameSize = None,
    fps: live.Fps = None,
    mjpg: live.Mjpg = False,
    max_age: Annotated[
        float, typer.Option(help="Seconds after capture at which a live frame gives no pose.")
    ] = 0.5,
    track: Annotated[
        bool | None, typer.Option(help="Follow objects.  [default: on, but for still images]")
    ] = None,
    smoothing: Annotated[
        float, typer.Option(help="Steady tracked poses, at this many frames of lag.")
    ] = 0.0,
    min_confidence: Annotated[
        float, typer.Option(help="Drop poses less likely to be right.")
    ] = LEAST_CONFIDENCE,
    window: live.Window = True,
    serve: live.Serve = False,
    host: live.Host = "127.0.0.1",
    port: live.Port = live.PORT,
    token: live.Token = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print no poses as text.")] = False,
    refine: common.RefineOption = True,
    backend: common.BackendOption = "auto",
    precision: common.PrecisionOption = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Find poses, live or in files."""
    # The parser's own message for a stray URL would repeat its password.
    if stray or (input is None) == (camera is None):
        raise InputError("There must be one source. Give either --input PATH or --camera DEVICE.")
    if not 0 < max_age <= math.inf:
        raise InputError(f"--max-age is {max_age}. Give seconds, above zero.")
    json_file = None if output == Path("-") else output
    common.refuse_existing(overwrite, json_file, record)
    common.refuse_same(
        Path(input or ""), bundle, intrinsics, extrinsics, outputs=(json_file, record)
    )
    lenses = Lenses(Camera.load(intrinsics) if intrinsics else None, fov, resized, rectified)
    T_robot_camera = read_extrinsics(extrinsics) if extrinsics else None
    mode = Mode(live.parse_size(size), fps, mjpg, lenses.preferred_size)
    with ExitStack() as stack:
        sinks: list[Sink] = [live.start_server(stack, host, port, token)] if serve else []
        estimator = PoseEstimator(
            bundle, Camera.from_field_of_view(PREVIEW_DEGREES, 640, 480), backend=backend,
            precision=precision, min_confidence=min_confidence, refine=refine, smoothing=smoothing,
        )  # fmt: skip
        source = open_source(camera or input or "", mode, camera is not None)
        stack.callback(source.stop)
        if json_file:
            sinks.append(stack.enter_context(json_lines(json_file, source.live)))
        if output and not json_file:
            sinks.append(stack.enter_context(printed_lines(as_json, source.live)))
        elif not quiet:
            sinks.append(stack.enter_context(printed_lines(as_text, source.live)))
        if record:
            add = stack.enter_context(recording(record, source.fps, source.live))
            sinks.append(live.pictures_to(add))
        if window and source.live and not serve:
            sinks += live.open_window(source)
        tracking = source.consecutive if track is None else track
        loop = RunLoop(source, estimator, lenses, tracking, max_age, T_robot_camera)
        with live.stopping_gently(source):
            for report in loop.reports():
                for sink in sinks:
                    sink(report)
    common.say(loop.summary())
