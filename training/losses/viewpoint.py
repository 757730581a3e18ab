"""The loss that shapes viewpoint vectors.

The paper ranks one view against one other. Here each crop is ranked against learnt stand-ins for
all directions at once, which teaches far more for each sample and needs no template in the batch.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.core.geometry import sphere_directions
from fs6d_edge.networks.viewpoint import VECTOR_SIZE

_DIRECTIONS = 1024
_LABEL_WIDTH = math.radians(5)
_TEMPERATURE = 0.03


class ViewpointLoss(nn.Module):
    directions: Tensor
    basis: Tensor
    symmetries: Tensor

    def __init__(self, symmetries: Tensor) -> None:
        super().__init__()
        directions = torch.tensor(sphere_directions(_DIRECTIONS), dtype=torch.float32)
        # The smoothest functions on the sphere, so that neighbouring stand-ins stay alike.
        values, functions = torch.linalg.eigh(torch.exp(6 * (directions @ directions.T - 1)))
        self.register_buffer("basis", functions[:, -VECTOR_SIZE:] * values[-VECTOR_SIZE:].sqrt())
        self.register_buffer("directions", directions, False)
        self.register_buffer("symmetries", symmetries[..., :3].flatten(1, 2), False)
        self.mixing = nn.Parameter(torch.eye(VECTOR_SIZE).repeat(len(symmetries), 1, 1))

    def forward(self, vectors: Tensor, R: Tensor, objects: Tensor) -> Tensor:
        stand_ins = functional.normalize(self.basis @ self.mixing, dim=-1)
        logits = torch.einsum("bc,odc->bod", vectors.float(), stand_ins)
        logits = logits[torch.arange(len(objects), device=objects.device), objects]
        same = torch.einsum("bi,bsij->bsj", R[:, 2], self.symmetries[objects].unflatten(1, (-1, 3)))
        nearness = (same @ self.directions.T).amax(1)
        target = (nearness / _LABEL_WIDTH**2).softmax(1)
        return functional.kl_div(
            (logits / _TEMPERATURE).log_softmax(1), target, reduction="batchmean"
        )
