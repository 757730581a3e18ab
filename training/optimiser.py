"""Muon for the inner convolutions, AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

from fs6d_edge.training.hardware import has_bf16


class Optimiser:
    def __init__(self, model: nn.Module, rate: float) -> None:
        trained = [p for p in model.parameters() if p.requires_grad]
        kernels = [m.weight for m in model.modules() if isinstance(m, nn.Conv2d)]
        inner = [k for k in kernels if k.requires_grad and min(k.shape[:2]) >= 48]
        self._kernels = inner if has_bf16() else []  # Muon always computes in bf16
        self._rate, self._trained = rate, trained
        others = [p for p in trained if not any(p is k for k in self._kernels)]
        # Muon takes matrices. These share their memory with the kernels.
        self._matrices = [_as_matrix(k.data) for k in self._kernels]
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, rate, betas=(0.9, 0.99), weight_decay=0.02, fused=True)
        ]
        if self._matrices:
            muon = torch.optim.Muon(
                self._matrices,
                rate,
                weight_decay=0.05,
                momentum=0.9,
                ns_steps=4,
                adjust_lr_fn="match_rms_adamw",
            )
            self._optimisers.append(muon)

    def step(self, loss: Tensor, rate_share: float) -> None:
        """Descend `loss` at a share of the full rate."""
        loss.backward()
        nn.utils.clip_grad_norm_(self._trained, 5.0)
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self._rate * rate_share
            optimiser.step()
        for parameter in self._trained:
            parameter.grad = None

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self._optimisers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view, which exists because the model is channels-last."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
