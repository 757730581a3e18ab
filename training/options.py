"""The defaults and checks of options that onboarding and fine-tuning share. None needs PyTorch."""

from fs6d_edge.core.errors import InputError

# The renders that confidence is fitted to. The self-test grows in proportion.
TRIAL_FRAMES = 400
# With fewer, the self-test would judge an object by a handful of instances.
LEAST_TRIAL_FRAMES = 40


def check_trial_frames(trial_frames: int) -> None:
    """Raise unless there are enough to fit confidence to, and to test on."""
    if trial_frames < LEAST_TRIAL_FRAMES:
        raise InputError(
            f"A bundle cannot be judged on {trial_frames} frames. "
            f"Give --trial-frames {LEAST_TRIAL_FRAMES} or more."
        )
