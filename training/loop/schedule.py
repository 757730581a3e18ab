"""A learning rate and an average of the weights, neither of which needs to know when to stop.

The rate falls slowly for ever. The noise that it leaves is removed by averaging, so every
checkpoint holds a finished network, and a finished network can be trained further.
"""

import torch
from torch import Tensor, nn

_WARM_UP_STEPS = 40
# After so many steps the rate is 0.71 of its first value, and then falls as one over their root.
_KNEE_STEPS = 3000
# A step counts in the average as this power of its number: mostly the last eighth of the run.
_AVERAGE_POWER = 8


def rate_share(steps: int, earlier_steps: int) -> float:
    """Of the full rate, `steps` into a run that continues `earlier_steps` of training."""
    warmth = min((steps + 1) / _WARM_UP_STEPS, 1.0)
    return warmth * (1 + (steps + earlier_steps) / _KNEE_STEPS) ** -0.5


class Average:
    """The running average of a model's trained weights."""

    def __init__(self, model: nn.Module) -> None:
        self._weights = [weight.data for weight in model.parameters() if weight.requires_grad]
        self.means = [weight.clone() for weight in self._weights]

    def update(self, steps: int) -> None:
        """Take in the weights as they are after `steps` steps, counted from one."""
        share = (_AVERAGE_POWER + 1) / (steps + _AVERAGE_POWER)
        torch._foreach_lerp_(self.means, self._weights, share)

    def restore(self, means: list[Tensor]) -> None:
        """Go on from saved `means`."""
        torch._foreach_copy_(self.means, means)

    def apply(self) -> None:
        """Give the model the average."""
        torch._foreach_copy_(self._weights, self.means)
