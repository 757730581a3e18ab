"""fs6d-edge finetune"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle


def finetune(
    bundle: common.BundleArgument,
    real: Annotated[Path, typer.Option(help="A labelled dataset in BOP's layout.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The bundle to write.")],
    split: Annotated[str, typer.Option(help="The dataset's folder to train on.")] = "train",
    shots: Annotated[
        int | None, typer.Option(min=1, help="Frames for each object.  [default: all]")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Training time.  [default: 20 on a CPU, 5 on a GPU]")
    ] = None,
    backgrounds: common.BackgroundsOption = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Adapt a bundle to photographs. Run the same command again to resume after a kill."""
    common.refuse_existing(overwrite, output)
    start = Bundle.load(bundle)
    from fs6d_edge.evaluation.bop import match_parts, read_split

    frames = read_split(real, split)
    indices = match_parts(start.parts, real, frames)

    from fs6d_edge.cli.delivery import deliver
    from fs6d_edge.training import assembly, finetuning, job, photographs, ranks
    from fs6d_edge.training.subjects import subjects_of

    minutes, subjects = job.budget(minutes, on_cpu=20, on_gpu=5), subjects_of(start)
    frames = photographs.choose_shots(frames, indices, shots)
    photos = photographs.load_photographs(frames, indices, subjects)
    common.say(
        f"{len(photos.frames)} real frames, with {len(photos.instances)} instances in clear view"
    )
    with job.checkpoints(output, start, backgrounds, frames) as folder:
        world = job.training_world(subjects, minutes, backgrounds)
        networks = finetuning.train_on_photographs(start, world, photos, minutes, folder)
        if ranks.is_leader():
            tuned = assembly.with_networks(start, networks)
            deliver(*assembly.finish(tuned, photos.instances), output)
