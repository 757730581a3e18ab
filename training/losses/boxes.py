"""The detector's losses: on where boxes have their centres, and on the boxes themselves."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.networks.detector import cell_pixels, decode_boxes
from fs6d_edge.synthesis.tracing.windows import HIGH, LEAST_VISIBLE, LOW, PART, VISIBLE
from fs6d_edge.training.loop.task import Batch

_BOXES_WEIGHT = 3
# Of a centre's error, as a share of the box, against the error in the log of a side.
_SHIFT_WEIGHT = 2
# The target for a box's centre is a Gaussian bump: this share of its size, or these pixels.
_BUMP_SHARE = 0.11
_LEAST_BUMP_PX = 3.5
# Each bump is raised to peak at one, unless it is under this: its centre is outside the window.
_LEAST_PEAK = 0.3


class _Boxes(NamedTuple):
    """All the labelled boxes of a batch of windows, with a row for each."""

    windows: Tensor
    parts: Tensor
    centres: Tensor  # (n, 1, 1, 2) pixels, to broadcast over the cells
    sizes: Tensor  # likewise


def detector_losses(logits: Tensor, codes: Tensor, batch: Batch) -> dict[str, Tensor]:
    """For the two outputs of a `Detector`, on square windows."""
    boxes = _visible_boxes(batch["boxes"])
    line = cell_pixels(torch.arange(logits.shape[-1], device=logits.device))
    x, y = torch.meshgrid(line, line, indexing="xy")
    bumps = _bumps(boxes, x, y)
    count = max(len(boxes.parts), 1)
    return {
        "centres": _centres_loss(logits, boxes, bumps, batch["labelled"]) / count,
        "boxes": _BOXES_WEIGHT * _boxes_loss(codes, boxes, bumps, x, y) / count,
    }


def _visible_boxes(table: Tensor) -> _Boxes:
    windows, slots = (table[..., VISIBLE] > LEAST_VISIBLE).nonzero().T
    rows = table[windows, slots]
    low = rows[:, None, None, LOW]
    high = rows[:, None, None, HIGH]
    return _Boxes(windows, rows[:, PART].long(), (low + high) / 2, (high - low).clamp_min(1))


def _bumps(boxes: _Boxes, x: Tensor, y: Tensor) -> Tensor:
    """(n, rows, columns): how much each cell, at pixel x and y, is each box's centre."""
    widths = (boxes.sizes * _BUMP_SHARE).clamp_min(_LEAST_BUMP_PX)
    away = (torch.stack([x, y], -1) - boxes.centres) / widths
    bumps = torch.exp(-0.5 * away.square().sum(-1))
    return bumps / bumps.amax((1, 2), keepdim=True).clamp_min(_LEAST_PEAK)


def _centres_loss(logits: Tensor, boxes: _Boxes, bumps: Tensor, labelled: Tensor) -> Tensor:
    """A focal loss, on the parts that `labelled` says are labelled in each window."""
    part_count = logits.shape[1]
    planes = (boxes.windows * part_count + boxes.parts)[:, None, None].expand_as(bumps)
    blank = torch.zeros_like(logits).flatten(0, 1)
    target = blank.scatter_reduce(0, planes, bumps, "amax").view(logits.shape)
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    focus = (logits.sigmoid() - target).square() * labelled[..., None, None]
    return (entropy * focus).sum()


def _boxes_loss(codes: Tensor, boxes: _Boxes, bumps: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Every cell under a box's bump must give that box."""
    own_codes = codes[boxes.windows, boxes.parts].movedim(1, -1)
    centres, log_sizes = decode_boxes(own_codes, x, y)
    shift = (centres - boxes.centres).abs() / boxes.sizes.amax(-1, keepdim=True)
    stretch = (log_sizes - boxes.sizes.log()).abs()
    error = (_SHIFT_WEIGHT * shift + stretch).sum(-1)
    shares = bumps / bumps.sum((1, 2), keepdim=True).clamp_min(1)
    return (error * shares).sum()
