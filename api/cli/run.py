"""fs6d-edge run"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.extrinsics import read_extrinsics
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.cameras.sources.base import Mode
from fs6d_edge.cli import common
from fs6d_edge.cli import live_options as live
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import refuse_existing
from fs6d_edge.estimator import PoseEstimator
from fs6d_edge.model import DEMO_BUNDLE
from fs6d_edge.runtime.confidence import LEAST_CONFIDENCE
from fs6d_edge.serving.lens_choice import preview_camera
from fs6d_edge.serving.loop import MAX_AGE_S, LoopSettings
from fs6d_edge.serving.records import as_json, as_text
from fs6d_edge.serving.report import Report
from fs6d_edge.serving.run import Outputs, open_and_run
from fs6d_edge.serving.viewers import HOST, PORT, PageSettings

_STANDARD_OUTPUT = Path("-")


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
    ] = MAX_AGE_S,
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
    host: live.Host = HOST,
    port: live.Port = PORT,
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
    json_file = None if output == _STANDARD_OUTPUT else output
    refuse_existing(overwrite, json_file, record)
    inputs = (Path(input or ""), bundle, intrinsics, extrinsics)
    common.refuse_same(*inputs, outputs=(json_file, record))

    calibration = Camera.load(intrinsics) if intrinsics else None
    lenses = Lenses(calibration, fov, resized, rectified)
    T_robot_camera = read_extrinsics(extrinsics) if extrinsics else None
    settings = LoopSettings(lenses, track, max_age, T_robot_camera)
    mode = Mode(live.parse_size(size), fps, mjpg, lenses.preferred_size)
    outputs = Outputs(
        json_file=json_file,
        printed=_printed_form(output, quiet),
        record=record,
        page=PageSettings(host, port, token) if serve else None,
        window=window,
    )
    open_estimator = partial(
        PoseEstimator,
        bundle,
        preview_camera(),  # the loop replaces it, once it knows the frames' size
        backend=backend,
        precision=precision,
        min_confidence=min_confidence,
        refine=refine,
        smoothing=smoothing,
    )
    open_frames = partial(open_source, camera or input or "", mode, camera=camera is not None)

    summary = open_and_run(open_estimator, open_frames, outputs, settings)
    common.say(summary.describe())


def _printed_form(output: Path | None, quiet: bool) -> Callable[[Report], str] | None:
    if output == _STANDARD_OUTPUT:
        return as_json
    return None if quiet else as_text
