"""fs6d-edge onboard"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.core.bundle import Bundle


def onboard(
    meshes: common.MeshesArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The bundle to write.")],
    units: common.UnitsOption = None,
    minutes: Annotated[
        float | None, typer.Option(help="Training time.  [default: 40 on a CPU, 10 on a GPU]")
    ] = None,
    distance: common.DistanceOption = None,
    up: common.UpOption = None,
    symmetry: common.SymmetryOption = None,
    add_to: Annotated[
        Path | None, typer.Option(help="A bundle whose objects the new one holds too.")
    ] = None,
    imagenet: Annotated[
        bool,
        typer.Option("--imagenet", help="Start from ImageNet's weights, not the base weights."),
    ] = False,
    backgrounds: common.BackgroundsOption = None,
    overwrite: common.OverwriteOption = False,
) -> None:
    """Train a bundle from meshes. Run the same command again to resume after a kill."""
    common.refuse_existing(overwrite, output)
    earlier = Bundle.load(add_to) if add_to else None
    from fs6d_edge.training.subjects import bundle_of, load_subjects, subjects_of, with_newcomers
    from fs6d_edge.training.vetting import vet

    old = subjects_of(earlier) if earlier else []
    new = vet(load_subjects(meshes, units, distance, up), symmetry or (), old)
    for subject in new:
        common.say(subject.part.describe())

    from fs6d_edge.cli.delivery import deliver
    from fs6d_edge.training import assembly, job, ranks
    from fs6d_edge.training.onboarding import train_on_renders
    from fs6d_edge.training.start import Start

    subjects = with_newcomers(old, new)
    minutes, bundle = job.budget(minutes, on_cpu=40, on_gpu=10), bundle_of(subjects, earlier)
    count = len(subjects)
    fresh = Start.from_imagenet if imagenet else Start.from_base
    start = Start.from_bundle(earlier, count) if earlier else fresh(count)
    with job.checkpoints(output, bundle, backgrounds, imagenet) as folder:
        world = job.training_world(subjects, minutes, backgrounds)
        networks = train_on_renders(start, world, minutes, folder)
        if ranks.is_leader():
            deliver(*assembly.finish(assembly.with_networks(bundle, networks)), output)
