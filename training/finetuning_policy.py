"""`finetune`: what it accepts, what it trains on, and when it writes a bundle."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import InputError, TrainingError
from fs6d_edge.core.files import refuse_existing
from fs6d_edge.core.notes import SelfTestRecord
from fs6d_edge.training import options
from fs6d_edge.training.options import TRIAL_FRAMES, PathLike
from fs6d_edge.training.progress import announce
from fs6d_edge.training.results import Comparison, Score, TunedBundle

DEFAULT_SPLIT = "train"
HOLDOUT = 0.1
MOST_HOLDOUT = 0.5
_CPU_MINUTES = 20
_GPU_MINUTES = 5
# Of each object's training frames, to score on where none is held out.
_MOST_SCORED = 100
_REMEDY = "The checkpoints are kept: check the labels, or run again with more --minutes."


def finetune(
    bundle: PathLike,
    *,
    real: PathLike | Sequence[PathLike],
    output: PathLike,
    split: str | Sequence[str] = DEFAULT_SPLIT,
    sensor: str | None = None,
    shots: int | None = None,
    frames: PathLike | None = None,
    holdout: float = HOLDOUT,
    minutes: float | None = None,
    backgrounds: PathLike | None = None,
    trial_frames: int = TRIAL_FRAMES,
    overwrite: bool = False,
    on_scores: Callable[[Comparison], None] | None = None,
    on_self_test: Callable[[SelfTestRecord], None] | None = None,
) -> TunedBundle | None:
    """Adapt a bundle to labelled photographs, and write the result unless it is worse.

    This is `fs6d-edge finetune`. Progress goes to standard error. Checkpoints are kept beside
    `output` until the bundle is written, so the same call resumes after a kill or a failure.

    Args:
        bundle: The bundle to start from.
        real: Datasets in BOP's layout.
        output: The bundle to write. Its self-test's page has the same name with ".html" added.
        split: The datasets' folders to train on.
        sensor: Which sensor, if a split has several.
        shots: Frames for each object. By default all.
        frames: A text file of the image ids to use.
        holdout: The share of frames kept to test on, up to a half.
        minutes: Training time. By default 20 on a CPU and 5 on a GPU.
        backgrounds: A folder of photographs without the objects.
        trial_frames: Renders to fit confidence to. Fewer give a quicker, rougher self-test.
        overwrite: Replace `output` if it exists, and does not score better.
        on_scores: Is given the scores before and after, whether or not they improved.
        on_self_test: Is given the self-test's figures, whether or not the bundle passes.

    Returns:
        What was written. Under torchrun, all processes but the first get None.

    Raises:
        Fs6dError: The input cannot be used, or the result is worse than `bundle`, on the
            photographs or for the parts that had none. `output` is untouched.
    """
    output = Path(output)
    datasets = options.as_paths(real)
    splits = options.as_words(split) or [DEFAULT_SPLIT]
    refuse_existing(overwrite, output)
    options.check_minutes(minutes)
    options.check_trial_frames(trial_frames)
    _check_choice_of_frames(datasets, shots, holdout)
    original = Bundle.load(Path(bundle))

    # This loads the mesh libraries, which takes a moment.
    from fs6d_edge.training.photographs import shots as choosing

    listed = options.optional_path(frames)
    labelled = choosing.read_shots(datasets, splits, original.parts, listed, sensor)
    choosing.require_own_parts(original, labelled)
    available, held = choosing.hold_out(labelled, holdout)
    training = choosing.limit(available, shots)
    scored = held or choosing.limit(training, _MOST_SCORED)
    photographed = choosing.objects_in(training)
    announce(f"{len(training)} real frames to train on, and {len(held)} held out")

    # These load PyTorch, which takes several seconds.
    from fs6d_edge.training import finetuning
    from fs6d_edge.training.checkpoint_folder import checkpoint_folder
    from fs6d_edge.training.finishing.delivery import deliver
    from fs6d_edge.training.loop.hardware import by_device
    from fs6d_edge.training.photographs.held_out import score_file, score_shots, spoilt
    from fs6d_edge.training.photographs.sigma_fit import with_fitted_sigma

    minutes = minutes or by_device(on_cpu=_CPU_MINUTES, on_gpu=_GPU_MINUTES)
    backgrounds = options.optional_path(backgrounds)
    with checkpoint_folder(output, [original], backgrounds, training) as folder:
        result = finetuning.tuned_bundle(
            original, training, minutes, folder, backgrounds, trial_frames
        )
        if result is None:
            return None
        tuned, test = result
        harm = spoilt(original, test, photographed, trial_frames)
        if harm:
            raise TrainingError(f"No bundle was written, because {harm}. {_REMEDY}")

        before = score_shots(original, scored)
        after = score_shots(tuned, scored)
        scores = Comparison(before, after, frames=len(scored), held_out=bool(held))
        if on_scores:
            on_scores(scores)
        _refuse_if_worse(scores, original)
        _refuse_to_replace_better(output, score_file(output, original, scored), after)
        # Its errors on the frames that it trained on would make sigma too small.
        written = deliver(with_fitted_sigma(tuned, held), test, output, on_self_test)
    return TunedBundle(written.path, written.page, written.self_test, scores)


def _check_choice_of_frames(datasets: list[Path], shots: int | None, holdout: float) -> None:
    if not datasets:
        raise InputError("There is nothing to train on. Give --real a dataset.")
    if shots is not None and shots < 1:
        raise InputError(f"Cannot train on {shots} frames. Give --shots 1 or more.")
    if not 0 <= holdout <= MOST_HOLDOUT:
        raise InputError(
            f"Cannot hold out {holdout} of the frames. Give --holdout from 0 to {MOST_HOLDOUT}."
        )


def _refuse_if_worse(scores: Comparison, original: Bundle) -> None:
    if scores.after < scores.before:
        raise TrainingError(
            f"Failed to learn from the photographs: {original.source} scores better "
            f"({scores.before}), so no bundle was written. {_REMEDY}"
        )


def _refuse_to_replace_better(output: Path, existing: Score | None, new: Score) -> None:
    if existing and new < existing:
        raise TrainingError(f"{output} scores better ({existing}), so it stays. {_REMEDY}")
