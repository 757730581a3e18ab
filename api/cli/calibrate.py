"""fs6d-edge calibrate"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cameras.board import SQUARE_MM
from fs6d_edge.cameras.board_page import board_pdf
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.camera_store import stored_path
from fs6d_edge.cameras.lens_fit import BoardViews, LensFit
from fs6d_edge.cameras.sources import open_source
from fs6d_edge.cameras.sources.base import Mode, Source
from fs6d_edge.cli import common
from fs6d_edge.cli import live_options as live
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import refuse_existing, write_bytes
from fs6d_edge.serving.board_views import gather_views
from fs6d_edge.serving.stopping import stopping_gently
from fs6d_edge.serving.viewers import HOST, PORT, PageSettings, page_sinks, window_sinks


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
    host: live.Host = HOST,
    port: live.Port = PORT,
    token: live.Token = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Measure a camera's intrinsics, and store them where run finds them."""
    refuse_existing(overwrite, board, output)
    _require_suffix(board, ".pdf")
    _require_suffix(output, ".yaml", ".yml")
    if board:
        write_bytes(board, board_pdf())
        common.say(f"Wrote {board}. Print it at 100%: each square must be {SQUARE_MM:.0f} mm.")
        return
    if not (camera or (input and output)):
        raise InputError(
            "Print the board with --board board.pdf. "
            "Then give --camera DEVICE, or --input FOLDER -o camera.yaml."
        )
    mode = Mode(live.parse_size(size), fps, mjpg)
    page = PageSettings(host, port, token) if serve else None
    with ExitStack() as opened:
        sinks = opened.enter_context(page_sinks(page))
        source, identity = _open_frames(camera, input, mode)
        opened.callback(source.stop)
        if source.live:
            common.say("Show the board near, tilted, and in every corner. Hold it still each time.")
            if window and not serve:
                sinks += window_sinks(source)
        with stopping_gently(source):
            views = gather_views(source, sinks)

    common.say(_coverage_map(views))
    fit = views.fit()
    typer.echo(_describe(fit, views))
    stored = stored_path(identity, views.size) if identity else None
    _save(fit.camera, output, stored)


def _require_suffix(path: Path | None, usual: str, *others: str) -> None:
    if path and path.suffix.lower() not in (usual, *others):
        raise InputError(f"Cannot write {path.name}. End the name in {usual}.")


def _open_frames(camera: str | None, input: str | None, mode: Mode) -> tuple[Source, str | None]:
    """The source of the views, and the identity of the camera that took them, if it is known."""
    if not camera:
        source = open_source(input or "")
        return source, source.identity
    device = open_source(camera, mode, camera=True)
    if not input:
        return device, device.identity
    device.stop()  # it was opened only to learn which camera it is
    return open_source(input), device.identity


def _coverage_map(views: BoardViews) -> str:
    """The frame in characters, with ## where the board has been."""
    lines = []
    for row in views.coverage():
        lines.append("".join("##" if covered else ".." for covered in row))
    return "\n".join(lines)


def _describe(fit: LensFit, views: BoardViews) -> str:
    lens = fit.camera
    return (
        f"{lens.width}×{lens.height}: fx {lens.fx:.1f}, fy {lens.fy:.1f} (±{fit.focal_doubt:.2%}), "
        f"cx {lens.cx:.1f}, cy {lens.cy:.1f}; {fit.error_px:.2f} px over {len(views.seen)} views"
    )


def _save(calibration: Camera, output: Path | None, stored: Path | None) -> None:
    """A stored calibration that this one replaces is kept beside it."""
    if stored and stored.exists():
        write_bytes(stored.with_name(f"previous-{stored.name}"), stored.read_bytes())
    for path in (output, stored):
        if path:
            calibration.save(path)
            common.say(f"Wrote {path}")
