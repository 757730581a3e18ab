"""fs6d-edge finetune"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge import training
from fs6d_edge.cli import common
from fs6d_edge.cli.delivery import TrialFramesOption, print_self_test, say_written
from fs6d_edge.training.finetuning_policy import DEFAULT_SPLIT, HOLDOUT, MOST_HOLDOUT
from fs6d_edge.training.options import TRIAL_FRAMES


def finetune(
    bundle: common.BundleArgument,
    real: Annotated[list[Path], typer.Option(help="A dataset in BOP's layout. Repeat for more.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The bundle to write.")],
    split: Annotated[
        list[str] | None,
        typer.Option(help="Their folder to train on, or several.  [default: train]"),
    ] = None,
    sensor: common.SensorOption = None,
    shots: Annotated[
        int | None, typer.Option(min=1, help="Frames for each object.  [default: all]")
    ] = None,
    frames: Annotated[
        Path | None, typer.Option(help="A text file of the image ids to use.")
    ] = None,
    holdout: Annotated[
        float, typer.Option(min=0, max=MOST_HOLDOUT, help="The share of frames kept to test on.")
    ] = HOLDOUT,
    minutes: Annotated[
        float | None, typer.Option(help="Training time.  [default: 20 on a CPU, 5 on a GPU]")
    ] = None,
    backgrounds: common.BackgroundsOption = None,
    overwrite: common.OverwriteOption = False,
    trial_frames: TrialFramesOption = TRIAL_FRAMES,
) -> None:
    """Adapt a bundle to photographs. Run the same command again to resume after a kill."""
    written = training.finetune(
        bundle,
        real=real,
        output=output,
        split=split or DEFAULT_SPLIT,
        sensor=sensor,
        shots=shots,
        frames=frames,
        holdout=holdout,
        minutes=minutes,
        backgrounds=backgrounds,
        trial_frames=trial_frames,
        overwrite=overwrite,
        on_scores=_print_scores,
        on_self_test=print_self_test,
    )
    say_written(written)


def _print_scores(scores: training.Comparison) -> None:
    which = "held-out" if scores.held_out else "training"
    typer.echo(f"On {scores.frames} {which} frames, before: {scores.before}")
    typer.echo(f"On {scores.frames} {which} frames, after:  {scores.after}")
