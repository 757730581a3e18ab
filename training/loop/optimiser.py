"""Muon for the inner convolutions, AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

from fs6d_edge.training.loop.muon import Muon

# Narrower kernels, such as the first and the last, are left to AdamW.
_LEAST_MUON_CHANNELS = 48
_MOST_GRADIENT_NORM = 5.0
_ADAMW_BETAS = (0.9, 0.99)
_ADAMW_WEIGHT_DECAY = 0.02


class Optimiser:
    """Steps all of a model's trained weights at one rate."""

    def __init__(self, model: nn.Module, rate: float) -> None:
        self._rate = rate
        self._trained = [weight for weight in model.parameters() if weight.requires_grad]
        every_kernel = [layer.weight for layer in model.modules() if isinstance(layer, nn.Conv2d)]
        kernels = [kernel for kernel in every_kernel if _suits_muon(kernel)]
        kernel_ids = {id(kernel) for kernel in kernels}
        others = [weight for weight in self._trained if id(weight) not in kernel_ids]
        adamw = torch.optim.AdamW(
            others, rate, betas=_ADAMW_BETAS, weight_decay=_ADAMW_WEIGHT_DECAY, fused=True
        )
        self._optimisers: list[torch.optim.Optimizer] = [adamw]
        if kernels:
            self._optimisers.append(Muon(kernels, rate))

    def step(self, loss: Tensor, rate_share: float) -> None:
        """Descend `loss` at a share of the full rate."""
        loss.backward()
        nn.utils.clip_grad_norm_(self._trained, _MOST_GRADIENT_NORM)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self._rate * rate_share
            optimiser.step()
            optimiser.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        """The optimisers' memories, for a checkpoint."""
        return [optimiser.state_dict() for optimiser in self._optimisers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        """Go on from a checkpoint's memories."""
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)


def _suits_muon(kernel: Tensor) -> bool:
    return kernel.requires_grad and min(kernel.shape[:2]) >= _LEAST_MUON_CHANNELS
