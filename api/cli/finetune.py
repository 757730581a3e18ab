"""fs6d-edge finetune"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.cli.delivery import TrialFramesOption, deliver
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import TrainingError
from fs6d_edge.training.options import TRIAL_FRAMES, check_trial_frames

_REMEDY = "The checkpoints are kept: check the labels, or run again with more --minutes."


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
        float, typer.Option(min=0, max=0.5, help="The share of frames kept to test on.")
    ] = 0.1,
    minutes: Annotated[
        float | None, typer.Option(help="Training time.  [default: 20 on a CPU, 5 on a GPU]")
    ] = None,
    backgrounds: common.BackgroundsOption = None,
    overwrite: common.OverwriteOption = False,
    trial_frames: TrialFramesOption = TRIAL_FRAMES,
) -> None:
    """Adapt a bundle to photographs. Run the same command again to resume after a kill."""
    common.refuse_existing(overwrite, output)
    check_trial_frames(trial_frames)
    start = Bundle.load(bundle)
    from fs6d_edge.training.photographs.shots import hold_out, limit, read_shots, require_own_parts

    labelled = read_shots(real, split or ["train"], start.parts, frames, sensor)
    require_own_parts(start, labelled)
    train, held = hold_out(labelled, holdout)
    train = limit(train, shots)

    from fs6d_edge.training import finetuning, job
    from fs6d_edge.training.photographs import held_out
    from fs6d_edge.training.photographs.sigma_fit import with_fitted_sigma

    minutes = job.budget(minutes, on_cpu=20, on_gpu=5)
    common.say(f"{len(train)} real frames to train on, and {len(held)} held out")
    with job.checkpoints(output, [start], backgrounds, train) as folder:
        result = finetuning.finetune(start, train, minutes, folder, backgrounds, trial_frames)
        if result is None:
            return
        tuned, test = result
        if harm := held_out.spoilt(
            start, test, set().union(*(shot.objects for shot in train)), trial_frames
        ):
            raise TrainingError(f"No bundle was written, because {harm}. {_REMEDY}")
        tests, which = (held, "held-out") if held else (limit(train, 100), "training")
        before, after = (held_out.score_shots(one, tests) for one in (start, tuned))
        typer.echo(f"On {len(tests)} {which} frames, before: {before}")
        typer.echo(f"On {len(tests)} {which} frames, after:  {after}")
        if after < before:
            raise TrainingError(
                f"Failed to learn from the photographs: {bundle} scores better ({before}), so no "
                f"bundle was written. {_REMEDY}"
            )
        existing = held_out.score_file(output, start, tests)
        if existing and after < existing:
            raise TrainingError(f"{output} scores better ({existing}), so it stays. {_REMEDY}")
        deliver(with_fitted_sigma(tuned, tests), test, output)
