"""fs6d-edge label"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.backends import open_backend
from fs6d_edge.cameras.board import SQUARE_MM
from fs6d_edge.cameras.camera import Camera
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources.files import open_path
from fs6d_edge.cli import common
from fs6d_edge.cli import live_options as live
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import atomic_folder
from fs6d_edge.runtime.pipeline import Pipeline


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
    if not recording.exists():
        raise InputError(f"{recording} does not exist. Give a video or a folder of images.")
    loaded = Bundle.load(bundle)
    lenses = Lenses(Camera.load(intrinsics) if intrinsics else None, None, resized, rectified)
    source = open_path(recording)
    height, width, _ = next(source.pictures()).rgb.shape
    camera = lenses.camera(source, (width, height))
    from fs6d_edge.labelling import dataset, footage, labels, review, solver

    def frames() -> Iterator[tuple[int, Array]]:
        return ((frame.index, frame.rgb) for frame in open_path(recording).pictures())

    with atomic_folder(output) as folder:
        common.say("Finding the board")
        film = footage.survey(open_path(recording), camera, square_mm / 1000)
        dropped = ", ".join(f"{count} {cause}" for cause, count in film.dropped.items())
        common.say(f"{len(film.poses)} usable frames" + f" (dropped: {dropped})" * bool(dropped))
        pipeline = Pipeline(loaded, open_backend(loaded, backend))
        most_shift = math.inf if trust_board else solver.MOST_SHIFT
        found = labels.label_frames(pipeline, frames(), film.camera, film.poses, object, most_shift)
        part = loaded.parts[found.index]
        dataset.write_dataset(folder, found, part, loaded.mesh(found.index), frames(), film.camera)
    for number, poses in enumerate(found.segments, 1):
        moved = "The part was moved. " * (number > 1)
        typer.echo(
            f"{moved}Segment {number}: {len(poses)} labels, frames {min(poses)} to {max(poses)}"
        )
    typer.echo(review.describe_viewpoints(part, [T for s in found.segments for T in s.values()]))
    typer.echo(f"Wrote {output}, model-labelled. Check {output / dataset.REVIEW} by eye.")
