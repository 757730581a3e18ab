"""fs6d-edge label"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.backends import open_backend
from fs6d_edge.cameras.board import SQUARE_MM
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cli import common
from fs6d_edge.cli import live_options as live
from fs6d_edge.core.bundle import Bundle


def label(
    bundle: common.BundleArgument,
    recording: Annotated[Path, typer.Argument(help="A video, or a folder of its frames.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The new dataset's folder.")],
    intrinsics: common.IntrinsicsOption = None,
    resized: live.Resized = False,
    rectified: live.Rectified = None,
    square_mm: Annotated[
        float, typer.Option(min=1, max=1000, help="The side of a square of the board, as printed.")
    ] = SQUARE_MM,
    trust_board: Annotated[
        bool,
        typer.Option(
            "--trust-board", help="The board and the part were measured: the bundle's depth is off."
        ),
    ] = False,
    object: Annotated[
        str | None, typer.Option(help="The part to label.  [default: the one in view]")
    ] = None,
    backend: common.BackendOption = "auto",
) -> None:
    """Label a recording of a part that lies still on the board while the camera moves."""
    loaded = Bundle.load(bundle)
    camera = Camera.load(intrinsics) if intrinsics else None
    lenses = Lenses(camera, resized=resized, rectified=rectified)
    # The base install lacks what these import.
    from fs6d_edge.labelling.dataset import REVIEW
    from fs6d_edge.labelling.recording import label_recording
    from fs6d_edge.labelling.review import describe_viewpoints

    labels = label_recording(
        loaded,
        recording,
        output,
        partial(open_backend, name=backend),
        lenses=lenses,
        square_m=square_mm / 1000,
        trust_board=trust_board,
        name=object,
    )
    for number, segment in enumerate(labels.segments, start=1):
        line = f"Segment {number}: {len(segment)} labels, frames {min(segment)} to {max(segment)}"
        typer.echo(line if number == 1 else f"The part was moved. {line}")
    poses = [pose for segment in labels.segments for pose in segment.values()]
    typer.echo(describe_viewpoints(loaded.parts[labels.index], poses))
    typer.echo(f"Wrote {output}, model-labelled. Check {output / REVIEW} by eye.")
