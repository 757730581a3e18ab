"""The losses on the translation branch's maps that mean the same for every object."""

import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.core.crop import OUTLINE_REACH_PX
from fs6d_edge.core.graphs import MASK, OUTLINE, OUTLINE_LOG_ERROR
from fs6d_edge.training.loop.task import Batch

_MASK_WEIGHT = 2
_OUTLINE_WEIGHT = 0.6
# Of the outline's error over the whole crop, against that near the edge.
_EVERYWHERE_WEIGHT = 0.3
# Of the losses that teach a map the size of its own error.
SPREAD_WEIGHT = 0.1
# A pixel that the network puts this near to an edge is one that the refiner would read.
_BELIEVED_REACH_PX = 2
# A crop that shows fewer pixels of its object counts for less.
_FEW_PIXELS = 50


def silhouette_losses(maps: Tensor, batch: Batch) -> dict[str, Tensor]:
    """`maps` is (b, 7, pixels). The refiner reads the outline only near the edge."""
    outline = maps[:, OUTLINE]
    target = batch["outline"].flatten(1)
    error = (outline - target).abs()
    near_edge = (1 - target.abs() / OUTLINE_REACH_PX).square()
    edge_error = (error * near_edge).sum() / near_edge.sum().clamp_min(1)

    # Without a false edge in the weights, the map could be confidently wrong far from the true one.
    near_own_edge = (1 - outline.detach().abs() / _BELIEVED_REACH_PX).clamp_min(0)
    believed = torch.maximum(near_edge, near_own_edge)
    spread = (laplace(error, maps[:, OUTLINE_LOG_ERROR]) * believed).sum()

    mask = functional.binary_cross_entropy_with_logits(maps[:, MASK], batch["visible"].flatten(1))
    return {
        "mask": _MASK_WEIGHT * mask,
        "outline": _OUTLINE_WEIGHT * (edge_error + _EVERYWHERE_WEIGHT * error.mean()),
        "spread": SPREAD_WEIGHT * spread / believed.sum().clamp_min(1),
    }


def laplace(error: Tensor, log_scale: Tensor) -> Tensor:
    """Teaches the scale, and leaves the prediction itself to its own loss."""
    return error.detach() * (-log_scale).exp() + log_scale


def visible_weights(batch: Batch) -> Tensor:
    """(b, pixels) weights that make a sum the mean over crops of the mean over visible pixels."""
    seen = (batch["visible"].flatten(1) > 0.5).float()
    return seen / seen.sum(1, keepdim=True).clamp_min(_FEW_PIXELS) / len(seen)
