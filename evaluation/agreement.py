"""How far a lower precision moves a bundle's poses."""

import numpy as np

from fs6d_edge.core.notes import Int8Check
from fs6d_edge.evaluation.trials import Attempt, Trial

# What a pose that is lost counts for, in diameters.
_LOST = 1.0


def compare_precisions(fp32: list[Trial], int8: list[Trial]) -> Int8Check:
    """ADD(-S) in percent at each precision, and the median shift of FP32's right poses."""
    before = _nearest_attempts(fp32)
    after = _nearest_attempts(int8)
    shifts = [
        _shift(old, new) for old, new in zip(before, after, strict=True) if old and old.is_right
    ]
    median_shift = float(np.median(shifts)) if shifts else _LOST
    return Int8Check(_percent_right(before), _percent_right(after), median_shift)


def _shift(old: Attempt, new: Attempt | None) -> float:
    if new is None:
        return _LOST
    return float(np.linalg.norm(old.estimate.pose.translation - new.estimate.pose.translation))


def _nearest_attempts(trials: list[Trial]) -> list[Attempt | None]:
    """For each target. Choosing by the truth keeps the luck of confidence out of the comparison."""
    return [
        min(trial.attempts_at(target), key=lambda attempt: attempt.errors.add, default=None)
        for trial in trials
        for target in trial.targets
    ]


def _percent_right(attempts: list[Attempt | None]) -> float:
    right = sum(attempt is not None and attempt.is_right for attempt in attempts)
    return 100 * right / max(len(attempts), 1)
