"""fs6d-edge onboard"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge import training
from fs6d_edge.cli import common
from fs6d_edge.cli.delivery import TrialFramesOption, print_self_test, say_written
from fs6d_edge.training.options import TRIAL_FRAMES


def onboard(
    output: Annotated[Path, typer.Option("--output", "-o", help="The bundle to write.")],
    meshes: Annotated[list[Path] | None, typer.Argument(help=common.MESHES_HELP)] = None,
    units: common.UnitsOption = None,
    minutes: Annotated[
        float | None, typer.Option(help="Training time.  [default: 40 on a CPU, 10 on a GPU]")
    ] = None,
    size: common.SizeOption = None,
    colour: common.ColourOption = None,
    distance: common.DistanceOption = None,
    up: common.UpOption = None,
    symmetry: common.SymmetryOption = None,
    add_to: Annotated[
        Path | None, typer.Option(help="A bundle whose objects the new one holds too.")
    ] = None,
    continue_from: Annotated[
        Path | None, typer.Option("--continue", help="A bundle to train further, with no meshes.")
    ] = None,
    imagenet: Annotated[
        bool,
        typer.Option("--imagenet", help="Start from ImageNet's weights, not the base weights."),
    ] = False,
    backgrounds: common.BackgroundsOption = None,
    overwrite: common.OverwriteOption = False,
    trial_frames: TrialFramesOption = TRIAL_FRAMES,
) -> None:
    """Train a bundle from meshes. Run the same command again to resume after a kill."""
    written = training.onboard(
        meshes or (),
        output=output,
        units=units,
        minutes=minutes,
        size=size,
        colour=colour or (),
        distance=distance,
        up=up,
        symmetry=symmetry or (),
        add_to=add_to,
        continue_from=continue_from,
        imagenet=imagenet,
        backgrounds=backgrounds,
        trial_frames=trial_frames,
        overwrite=overwrite,
        on_self_test=print_self_test,
    )
    say_written(written)
