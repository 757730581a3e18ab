"""fs6d-edge onboard"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common


def onboard(
    meshes: common.MeshesArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The bundle to write.")],
    units: common.UnitsOption = None,
    minutes: Annotated[
        float | None, typer.Option(help="Training time.  [default: 40 on a CPU, 10 on a GPU]")
    ] = None,
    distance: common.DistanceOption = None,
    backgrounds: common.BackgroundsOption = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Train a bundle from meshes. Run the same command again to resume after a kill."""
    common.refuse_existing(overwrite, output)
    from fs6d_edge.training.subjects import bundle_of, load_subjects

    subjects = load_subjects(meshes, units, distance)
    for subject in subjects:
        colour = "its own colours" if subject.part.coloured else "no colours, so any finish"
        common.say(f"{subject.part.name}: {subject.part.describe_size()}, {colour}")

    from fs6d_edge.cli.delivery import deliver
    from fs6d_edge.training import assembly, job, onboarding

    minutes, bundle = job.budget(minutes, on_cpu=40, on_gpu=10), bundle_of(subjects)
    with job.checkpoints(output, bundle, backgrounds) as folder:
        networks = onboarding.train_on_renders(
            job.training_world(subjects, minutes, backgrounds), minutes, folder
        )
        deliver(*assembly.finish(assembly.with_networks(bundle, networks)), output)
