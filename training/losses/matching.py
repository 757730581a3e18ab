"""The losses of the regression and verification heads."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.training.loop.hardware import mixed_precision

_IN_PLANE_WEIGHT = 3
_RANKING_WEIGHT = 3
# A pair teaches the regression by this power of the cosine between its two viewpoints.
_CLOSENESS_POWER = 8
# The verifier sees the regression's own mistakes, and for this share a turn at random.
_WILD_SHARE = 0.1
# The better of two candidates must score so much more. It counts fully once it is this much better.
_MARGIN = 0.1
_CLEARLY_BETTER_RAD = 0.15
# The verifier's probability should fall by a factor of e with each such error.
_QUALITY_SCALE_RAD = math.radians(15)


def matching_losses(
    net: RotationNet, queries: Tensor, templates: Tensor, relative: Tensor
) -> dict[str, Tensor]:
    """(b, ...) query maps, and (b * k, ...) maps of each one's k candidate templates.

    `relative` is (b, k, s, 3, 3): from each template's frame to its query's, under each symmetry.
    """
    count, candidates = relative.shape[:2]
    with mixed_precision():
        queries = queries.repeat_interleave(candidates, 0)
        cos_sin = net.in_plane(queries, templates).float()
        tried = _with_wild_turns(cos_sin.detach())
        scores = net.verifier(queries, templates, tried).float().view(count, candidates)
    viewpoint_cosines = relative[..., 2, 2].amax(-1)
    closeness = viewpoint_cosines.clamp_min(0) ** _CLOSENESS_POWER
    regressed_error = _rotation_error(relative, cos_sin.view(count, candidates, 2))
    with torch.no_grad():
        tried_error = _rotation_error(relative, tried.view(count, candidates, 2))
    return {
        "in-plane": _IN_PLANE_WEIGHT * (regressed_error * closeness).mean(),
        "verification": _verification_loss(scores, tried_error),
    }


def _with_wild_turns(cos_sin: Tensor) -> Tensor:
    wild = functional.normalize(torch.randn_like(cos_sin), dim=1)
    is_wild = torch.rand_like(cos_sin[:, :1]) < _WILD_SHARE
    return torch.where(is_wild, wild, cos_sin)


def _rotation_error(relative: Tensor, cos_sin: Tensor) -> Tensor:
    """Chord (about radians) from in-plane turns to the nearest of (..., s, 3, 3) rotations."""
    cos, sin = functional.normalize(cos_sin, dim=-1).split(1, dim=-1)
    along = relative[..., 0, 0] + relative[..., 1, 1]
    across = relative[..., 1, 0] - relative[..., 0, 1]
    # Of the rotation that is left once the turn is undone. It is 3 if none is.
    trace = cos * along + sin * across + relative[..., 2, 2]
    # The root's slope is infinite at zero.
    return (3 - trace.amax(-1)).clamp_min(1e-5).sqrt()


def _verification_loss(scores: Tensor, error: Tensor) -> Tensor:
    """The paper's ranking, and a level that means the same for every query."""
    # Each of these is (b, k, k), for a candidate along the rows and its rival along the columns.
    advantage = error[:, None] - error[:, :, None]
    is_better = advantage.clamp(0, _CLEARLY_BETTER_RAD) / _CLEARLY_BETTER_RAD
    shortfall = functional.softplus(_MARGIN + scores[:, None] - scores[:, :, None])
    ranking = (shortfall * is_better).mean()

    quality = torch.exp(-error / _QUALITY_SCALE_RAD)
    level = functional.binary_cross_entropy_with_logits(scores, quality)
    return _RANKING_WEIGHT * ranking + level
