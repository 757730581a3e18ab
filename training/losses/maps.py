"""The losses on the translation branch's maps that mean the same for every object."""

import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.core.crop import OUTLINE_REACH_PX
from fs6d_edge.core.graphs import MASK, OUTLINE, OUTLINE_LOG_ERROR
from fs6d_edge.training.tasks.samples import Batch


def silhouette_losses(maps: Tensor, batch: Batch) -> dict[str, Tensor]:
    """`maps` is (b, 7, pixels). The refiner reads the outline only near the edge."""
    outline, target = maps[:, OUTLINE], batch["outline"].flatten(1)
    error, near = (outline - target).abs(), (1 - target.abs() / OUTLINE_REACH_PX).square()
    # Without a false edge in the weights, the map could be confidently wrong far from the true one.
    believed = torch.maximum(near, (1 - outline.detach().abs() / 2).clamp_min(0))
    spread = (laplace(error, maps[:, OUTLINE_LOG_ERROR]) * believed).sum()
    visible = batch["visible"].flatten(1)
    return {
        "mask": 2 * functional.binary_cross_entropy_with_logits(maps[:, MASK], visible),
        "outline": 0.6 * ((error * near).sum() / near.sum().clamp_min(1) + 0.3 * error.mean()),
        "spread": 0.1 * spread / believed.sum().clamp_min(1),
    }


def laplace(error: Tensor, log_scale: Tensor) -> Tensor:
    """Teaches the scale, and leaves the prediction itself to its own loss."""
    return error.detach() * (-log_scale).exp() + log_scale


def visible_weights(batch: Batch) -> Tensor:
    """(b, pixels) weights that make a sum the mean over crops of the mean over visible pixels."""
    seen = (batch["visible"].flatten(1) > 0.5).float()
    return seen / seen.sum(1, keepdim=True).clamp_min(50) / len(seen)
