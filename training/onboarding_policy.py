"""`onboard`: what it accepts, what it trains, and when it writes a bundle."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, get_args

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError
from fs6d_edge.core.files import refuse_existing
from fs6d_edge.core.notes import SelfTestRecord
from fs6d_edge.training import options
from fs6d_edge.training.options import TRIAL_FRAMES, PathLike
from fs6d_edge.training.progress import announce
from fs6d_edge.training.results import WrittenBundle

SizeName = Literal["small", "large"]
DEFAULT_SIZE: SizeName = "small"
_CPU_MINUTES = 40
_GPU_MINUTES = 10


def onboard(
    meshes: PathLike | Sequence[PathLike] = (),
    *,
    output: PathLike,
    units: str | None = None,
    minutes: float | None = None,
    size: SizeName | None = None,
    colour: str | Sequence[str] = (),
    distance: tuple[float, float] | None = None,
    up: str | None = None,
    symmetry: str | Sequence[str] = (),
    add_to: PathLike | None = None,
    continue_from: PathLike | None = None,
    imagenet: bool = False,
    backgrounds: PathLike | None = None,
    trial_frames: int = TRIAL_FRAMES,
    overwrite: bool = False,
    on_self_test: Callable[[SelfTestRecord], None] | None = None,
) -> WrittenBundle | None:
    """Train a bundle from meshes, test it on fresh renders, and write it if it passes.

    This is `fs6d-edge onboard`. Progress goes to standard error. Checkpoints are kept beside
    `output` until the bundle is written, so the same call resumes after a kill or a failure.

    Args:
        meshes: PLY, OBJ, STL, GLB or STEP files, or a BOP models folder.
        output: The bundle to write. Its self-test's page has the same name with ".html" added.
        units: The meshes' unit: mm, cm, m or in. GLB, STEP and BOP state theirs.
        minutes: Training time. By default 40 on a CPU and 10 on a GPU.
        size: The networks' size. By default the earlier bundle's, or else small.
        colour: "[NAME=]COLOUR": a name, #RRGGBB or metal. By default the mesh's, or any.
        distance: The working range, near and far, in metres. By default 1.8 to 12 diameters.
        up: For parts that mostly stand before a level camera, the axis that points up: z, -y...
        symmetry: "[NAME=]SPEC": none, found, or axes and folds such as z:6 or z:inf,x:2.
        add_to: A bundle whose objects the new one holds too.
        continue_from: A bundle to train further, with no meshes: the command's --continue.
        imagenet: Start from ImageNet's weights, not the base weights.
        backgrounds: A folder of photographs without the objects.
        trial_frames: Renders to fit confidence to. Fewer give a quicker, rougher self-test.
        overwrite: Replace `output` if it exists.
        on_self_test: Is given the self-test's figures, whether or not the bundle passes.

    Returns:
        What was written. Under torchrun, all processes but the first get None.

    Raises:
        Fs6dError: The input cannot be used, or an object was not learnt. `output` is untouched.
    """
    mesh_paths = options.as_paths(meshes)
    if continue_from and any((mesh_paths, units, colour, distance, up, symmetry, add_to, imagenet)):
        raise InputError(
            "--continue trains a bundle's own parts as they are. Leave out the meshes and their "
            "options, or use --add-to for new parts."
        )
    if not continue_from and not mesh_paths:
        raise InputError("There is nothing to train. Name a mesh, or give --continue BUNDLE.")
    output = Path(output)
    refuse_existing(overwrite, output)
    options.check_minutes(minutes)
    options.check_trial_frames(trial_frames)
    earlier_path = continue_from or add_to
    earlier = Bundle.load(Path(earlier_path)) if earlier_path else None
    size_name = _chosen_size(size, earlier)

    # These load the mesh libraries, which takes a moment.
    from fs6d_edge.training.preparing import subjects
    from fs6d_edge.training.preparing.new_subjects import prepare_subjects

    old = subjects.subjects_of(earlier) if earlier else []
    new = prepare_subjects(
        subjects.load_subjects(mesh_paths, units, distance, up),
        symmetries=options.as_words(symmetry),
        colours=options.as_words(colour),
        old=old,
    )
    for subject in new or old:
        announce(subject.describe())
    everything = subjects.with_newcomers(old, new)
    untrained = subjects.bundle_of(everything, size_name, earlier)

    # These load PyTorch, which takes several seconds.
    from fs6d_edge.training import job, onboarding
    from fs6d_edge.training.checkpoint_folder import checkpoint_folder
    from fs6d_edge.training.finishing.assembly import finish, with_networks
    from fs6d_edge.training.finishing.delivery import deliver
    from fs6d_edge.training.loop import ranks
    from fs6d_edge.training.loop.hardware import by_device

    minutes = minutes or by_device(on_cpu=_CPU_MINUTES, on_gpu=_GPU_MINUTES)
    backgrounds = options.optional_path(backgrounds)
    start = onboarding.initial_networks(untrained, earlier, imagenet)
    bundles = [untrained, earlier] if earlier else [untrained]
    with checkpoint_folder(output, bundles, backgrounds, imagenet) as folder:
        stock = job.training_stock(everything, minutes, backgrounds)
        scale = untrained.detector_scale
        networks = onboarding.train_on_renders(start, stock, scale, minutes, folder)
        if not ranks.is_leader():
            return None
        bundle, test = finish(with_networks(untrained, networks), trial_frames=trial_frames)
        return deliver(bundle, test, output, on_self_test)


def _chosen_size(size: SizeName | None, earlier: Bundle | None) -> str:
    if size not in (None, *get_args(SizeName)):
        raise InputError(f"There is no size {size!r}. Give --size small or large.")
    if earlier is None:
        return size or DEFAULT_SIZE
    if size not in (None, earlier.notes.size):
        raise InputError(
            f"{earlier.source} has the {earlier.notes.size} networks, which cannot change size. "
            f"Leave out --size, or onboard all of its meshes again with --size {size}."
        )
    return earlier.notes.size
