"""fs6d-edge calibrate"""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cameras.board import SQUARE_MM, Corners, find_corners
from fs6d_edge.cameras.board_page import board_pdf
from fs6d_edge.cameras.camera_store import stored_path
from fs6d_edge.cameras.lens_fit import LEAST_VIEWS, BoardViews, shift
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.cameras.sources.base import Mode, Source
from fs6d_edge.cli import common
from fs6d_edge.cli import live_options as live
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import write_bytes
from fs6d_edge.serving.overlay import draw_coverage
from fs6d_edge.serving.report import Report, Sink

# Of the frame's width, between frames. A board that moves faster is blurred or skewed.
_STILL = 0.004


def calibrate(
    board: Annotated[
        Path | None, typer.Option(help="Write the board to print, as a PDF, and stop.")
    ] = None,
    camera: live.Camera = None,
    input: Annotated[
        str | None, typer.Option(help="A folder or video of the board, in place of live views.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the result here, as YAML, too.")
    ] = None,
    size: live.FrameSize = None,
    fps: live.Fps = None,
    mjpg: live.Mjpg = False,
    window: live.Window = True,
    serve: live.Serve = False,
    host: live.Host = "127.0.0.1",
    port: live.Port = live.PORT,
    token: live.Token = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Measure a camera's intrinsics, and store them where run finds them."""
    common.refuse_existing(overwrite, board, output)
    for file, suffixes in ((board, (".pdf",)), (output, (".yaml", ".yml"))):
        if file and file.suffix.lower() not in suffixes:
            raise InputError(f"Cannot write {file.name}. End the name in {suffixes[0]}.")
    if board:
        write_bytes(board, board_pdf())
        common.say(f"Wrote {board}. Print it at 100%: each square must be {SQUARE_MM:.0f} mm.")
        return
    if not (camera or (input and output)):
        raise InputError(
            "Print the board with --board board.pdf. "
            "Then give --camera DEVICE, or --input FOLDER -o camera.yaml."
        )
    with ExitStack() as stack:
        sinks = [live.start_server(stack, host, port, token)] if serve else []
        device = (
            open_source(camera, Mode(live.parse_size(size), fps, mjpg), True) if camera else None
        )
        if device and input:  # it is opened only to learn which camera it is
            device.stop()
        source = open_source(input) if input else device
        assert source is not None
        stack.callback(source.stop)
        if source.live:
            common.say("Show the board near, tilted, and in every corner. Hold it still each time.")
            sinks += live.open_window(source) if window and not serve else []
        with live.stopping_gently(source):
            views = _gather(source, sinks)
    common.say("\n".join("".join("##" if c else ".." for c in row) for row in views.coverage()))
    fit, identity = views.fit(), (device or source).identity
    lens = fit.camera
    typer.echo(
        f"{lens.width}×{lens.height}: fx {lens.fx:.1f}, fy {lens.fy:.1f} (±{fit.focal_doubt:.2%}), "
        f"cx {lens.cx:.1f}, cy {lens.cy:.1f}; {fit.error_px:.2f} px over {len(views.seen)} views"
    )
    stored = stored_path(identity, views.size) if identity else None
    if stored and stored.exists():
        write_bytes(stored.with_name(f"previous-{stored.name}"), stored.read_bytes())
    for path in filter(None, (output, stored)):
        lens.save(path)
        common.say(f"Wrote {path}")


def _gather(source: Source, sinks: list[Sink]) -> BoardViews:
    """Every view of a file or, live, until there are enough."""
    views = BoardViews((0, 0))
    for views, corners in _sightings(source, sinks):
        if not views.offer(corners) or not source.live:
            continue
        common.say(f"{len(views.seen)} views, {views.coverage().mean():.0%} of the frame covered")
        if len(views.seen) >= 1.5 * LEAST_VIEWS:
            try:
                views.fit()
            except InputError as lack:
                common.say(str(lack))
            else:
                break
    if not views.seen:
        raise InputError(
            f"The board is in no frame of {source.name}. "
            "Print it with --board board.pdf, and show it."
        )
    return views


def _sightings(source: Source, sinks: list[Sink]) -> Iterator[tuple[BoardViews, Corners]]:
    views, last = None, None
    for frame in source.pictures():
        size = frame.rgb.shape[1], frame.rgb.shape[0]
        views = views or BoardViews(size)
        if size != views.size:
            raise InputError(
                f"Frame {frame.index} of {source.name} is {size[0]}×{size[1]} and the first is "
                f"{views.size[0]}×{views.size[1]}. Use one resolution, held one way up."
            )
        corners = find_corners(frame.rgb)
        draw = partial(draw_coverage, frame.rgb, views.coverage(), corners)
        for sink in sinks:
            sink(Report(frame.index, frame.time, "ok", frame.dropped, overlay=draw))
        if corners and (not source.live or (last and shift(corners, last) < _STILL * size[0])):
            yield views, corners
        last = corners
