"""The defaults and checks of options that onboarding and fine-tuning share. None needs PyTorch."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

from fs6d_edge.core.errors import InputError

PathLike = str | os.PathLike[str]

# The renders that confidence is fitted to. The self-test grows in proportion.
TRIAL_FRAMES = 400
# With fewer, the self-test would judge an object by a handful of instances.
LEAST_TRIAL_FRAMES = 40


def as_paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    """An option that takes one path or several."""
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    return [Path(path) for path in given]


def as_words(given: str | Iterable[str]) -> list[str]:
    """An option that takes one value or several."""
    return [given] if isinstance(given, str) else list(given)


def optional_path(given: PathLike | None) -> Path | None:
    """An option that takes a path or none."""
    return None if given is None else Path(given)


def check_minutes(minutes: float | None) -> None:
    """Raise unless it is a time to train for, or None for the default."""
    if minutes is not None and not 0 < minutes < math.inf:
        raise InputError(f"Cannot train for {minutes} minutes. Give --minutes above zero.")


def check_trial_frames(trial_frames: int) -> None:
    """Raise unless there are enough to fit confidence to, and to test on."""
    if trial_frames < LEAST_TRIAL_FRAMES:
        raise InputError(
            f"A bundle cannot be judged on {trial_frames} frames. "
            f"Give --trial-frames {LEAST_TRIAL_FRAMES} or more."
        )
