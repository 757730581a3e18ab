"""The losses of the regression and verification heads."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.training.loop.hardware import mixed_precision

_MARGIN = 0.1


def matching_losses(
    net: RotationNet, queries: Tensor, templates: Tensor, relative: Tensor
) -> dict[str, Tensor]:
    """(b, ...) query maps and (b * k, ...) template maps.

    `relative` is (b, k, s, 3, 3): from each template's frame to its query's, under each symmetry.
    """
    count, kinds = relative.shape[:2]
    with mixed_precision():
        queries = queries.repeat_interleave(kinds, 0)
        cos_sin = net.in_plane(queries, templates).float()
        # The verifier sees the regression's own mistakes, and some gross ones.
        wild = functional.normalize(torch.randn_like(cos_sin), dim=1)
        tried = torch.where(torch.rand_like(cos_sin[:, :1]) < 0.1, wild, cos_sin.detach())
        scores = net.verifier(queries, templates, tried).float().view(count, kinds)
    closeness = relative[..., 2, 2].amax(-1).clamp_min(0) ** 8
    regressed = _rotation_error(relative, cos_sin.view(count, kinds, 2))
    with torch.no_grad():
        error = _rotation_error(relative, tried.view(count, kinds, 2))
    return {
        "in-plane": 3 * (regressed * closeness).mean(),
        "verification": _verification_loss(scores, error),
    }


def _rotation_error(relative: Tensor, cos_sin: Tensor) -> Tensor:
    """Chord (about radians) from in-plane turns to the nearest of (..., s, 3, 3) rotations."""
    along = relative[..., 0, 0] + relative[..., 1, 1]
    across = relative[..., 1, 0] - relative[..., 0, 1]
    cos_sin = functional.normalize(cos_sin, dim=-1)
    trace = cos_sin[..., :1] * along + cos_sin[..., 1:] * across + relative[..., 2, 2]
    return (3 - trace.amax(-1)).clamp_min(1e-5).sqrt()


def _verification_loss(scores: Tensor, error: Tensor) -> Tensor:
    """The paper's ranking, and a level that means the same for every query."""
    better = (error[:, None] - error[:, :, None]).clamp(0, 0.15) / 0.15
    ranking = functional.softplus(_MARGIN + scores[:, None] - scores[:, :, None]) * better
    quality = torch.exp(-error / math.radians(15))
    return 3 * ranking.mean() + functional.binary_cross_entropy_with_logits(scores, quality)
