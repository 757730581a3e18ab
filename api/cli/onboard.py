"""fs6d-edge onboard"""

from pathlib import Path
from typing import Annotated

import typer

from fs6d_edge.cli import common
from fs6d_edge.cli.delivery import TrialFramesOption, deliver
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.training.options import TRIAL_FRAMES, check_trial_frames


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
    further: Annotated[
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
    if further and any((meshes, units, colour, distance, up, symmetry, add_to, imagenet)):
        raise InputError(
            "--continue trains a bundle's own parts as they are. Leave out the meshes and their "
            "options, or use --add-to for new parts."
        )
    if not further and not meshes:
        raise InputError("There is nothing to train. Name a mesh, or give --continue BUNDLE.")
    common.refuse_existing(overwrite, output)
    check_trial_frames(trial_frames)
    source = further or add_to
    earlier = Bundle.load(source) if source else None
    if earlier and size not in (None, earlier.notes.size):
        raise InputError(
            f"{source} has the {earlier.notes.size} networks, which cannot change size. "
            f"Leave out --size, or onboard all of its meshes again with --size {size}."
        )
    from fs6d_edge.training.preparing.subjects import (
        bundle_of,
        load_subjects,
        subjects_of,
        with_newcomers,
    )
    from fs6d_edge.training.preparing.vetting import vet

    old = subjects_of(earlier) if earlier else []
    new = vet(load_subjects(meshes or [], units, distance, up), symmetry or (), old, colour or ())
    for subject in new or old:
        common.say(subject.describe())

    from fs6d_edge.export.reference import size_of
    from fs6d_edge.training import job
    from fs6d_edge.training.finishing import assembly
    from fs6d_edge.training.loop import ranks
    from fs6d_edge.training.onboarding import train_on_renders
    from fs6d_edge.training.preparing.start import BASE_SIZE, Start

    subjects = with_newcomers(old, new)
    minutes = job.budget(minutes, on_cpu=40, on_gpu=10)
    bundle = bundle_of(subjects, earlier.notes.size if earlier else size or BASE_SIZE, earlier)
    if earlier:
        start = Start.from_bundle(earlier, len(subjects))
    elif imagenet or bundle.notes.size != BASE_SIZE:
        start = Start.from_imagenet(len(subjects), size_of(bundle))
    else:
        start = Start.from_base(len(subjects))
    with job.checkpoints(
        output, [bundle, earlier] if earlier else [bundle], backgrounds, imagenet
    ) as folder:
        stock = job.training_stock(subjects, minutes, backgrounds)
        networks = train_on_renders(start, stock, bundle.detector_scale, minutes, folder)
        if ranks.is_leader():
            deliver(
                *assembly.finish(assembly.with_networks(bundle, networks), None, trial_frames),
                output,
            )
