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
from fs6d_edge.training.losses.symmetries import Symmetries

_DIRECTIONS = 1024
# A crop's label is spread over the directions within about this angle of its own.
_LABEL_WIDTH = math.radians(5)
_TEMPERATURE = 0.03
# Stand-ins start alike within about one over the root of this, in radians.
_CONCENTRATION = 6


class ViewpointLoss(nn.Module):
    """Holds each object's stand-ins: its own mixture of smooth functions on the sphere."""

    directions: Tensor
    basis: Tensor

    def __init__(self, symmetries: Symmetries) -> None:
        super().__init__()
        directions = torch.tensor(sphere_directions(_DIRECTIONS), dtype=torch.float32)
        self.register_buffer("basis", _smoothest_functions(directions))
        self.register_buffer("directions", directions, persistent=False)
        self.symmetries = symmetries
        self.mixing = nn.Parameter(torch.eye(VECTOR_SIZE).repeat(symmetries.objects, 1, 1))

    def forward(self, vectors: Tensor, rotations: Tensor, objects: Tensor) -> Tensor:
        """For (b, 64) vectors, of crops that show (b,) objects at (b, 3, 3) rotations."""
        stand_ins = functional.normalize(self.basis @ self.mixing, dim=-1)
        for_every_object = torch.einsum("bc,odc->bod", vectors.float(), stand_ins)
        similarity = for_every_object[torch.arange(len(objects), device=objects.device), objects]
        predicted = (similarity / _TEMPERATURE).log_softmax(1)

        # A rotation's last row is the line of sight, in the object's frame.
        turns = self.symmetries.rotations_of(objects)
        same_sights = torch.einsum("bi,bsij->bsj", rotations[:, 2], turns)
        nearness = (same_sights @ self.directions.T).amax(1)
        target = (nearness / _LABEL_WIDTH**2).softmax(1)
        return functional.kl_div(predicted, target, reduction="batchmean")


def _smoothest_functions(directions: Tensor) -> Tensor:
    """(directions, VECTOR_SIZE), so that neighbouring stand-ins stay alike."""
    likeness = torch.exp(_CONCENTRATION * (directions @ directions.T - 1))
    strengths, functions = torch.linalg.eigh(likeness)
    return functions[:, -VECTOR_SIZE:] * strengths[-VECTOR_SIZE:].sqrt()
