"""Muon (Jordan et al., 2024) for convolution kernels.

torch.optim.Muon takes only matrices, and always computes in bfloat16, which most CPUs and the
RTX 20 series must emulate at many times the cost of the step itself.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from fs6d_edge.training.loop.hardware import has_bf16

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.05
_NEWTON_SCHULZ_STEPS = 4
# The odd polynomial that each step applies to the singular values, to push them towards one.
_LINEAR = 3.4445
_CUBIC = -4.7750
_QUINTIC = 2.0315
# The typical size of an element of AdamW's update, so that both optimisers can share a rate.
_ADAMW_STEP_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    """Nesterov's momentum, with each kernel's update made nearly orthogonal."""

    def __init__(self, kernels: Sequence[Tensor], rate: float) -> None:
        super().__init__(kernels, {"lr": rate})
        self._precision = torch.bfloat16 if has_bf16() else torch.float32

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update each kernel from its gradient."""
        (group,) = self.param_groups
        for kernel in group["params"]:
            memory = self.state[kernel]
            if not memory:
                memory["momentum"] = torch.zeros_like(kernel)
            memory["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM)
            ahead = kernel.grad.lerp(memory["momentum"], _MOMENTUM)
            update = orthogonalised(ahead.flatten(1).to(self._precision))
            length = group["lr"] * _ADAMW_STEP_SIZE * math.sqrt(max(update.shape))
            kernel.mul_(1 - group["lr"] * _WEIGHT_DECAY)
            kernel.sub_(update.reshape(kernel.shape), alpha=length)


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with the same singular vectors, and singular values near one."""
    rows, columns = matrix.shape
    if rows > columns:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        higher_terms = torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        matrix = torch.addmm(matrix, higher_terms, matrix, beta=_LINEAR)
    return matrix
