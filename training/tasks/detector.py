"""Training the detector on windows of rendered scenes and of photographs."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from fs6d_edge.networks.detector import Detector, cell_pixels, decode_boxes
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.streams import Real, window_batches
from fs6d_edge.synthesis.tracing.windows import HIGH, LEAST_VISIBLE, LOW, PART, VISIBLE
from fs6d_edge.training.loop.hardware import mixed_precision
from fs6d_edge.training.loop.train import Task
from fs6d_edge.training.tasks.samples import Batch, batches

# The target for a box's centre is a Gaussian bump: this share of its size, or these pixels.
_BUMP_SHARE = 0.11
_LEAST_BUMP_PX = 3.5


class DetectorTask(Task):
    """`focal_px` is the focal length to which frames are scaled for this detector."""

    name = "detector"
    batch_size = 12
    rate = 2e-3

    def __init__(
        self, net: Detector, stock: Stock, focal_px: float, real: Real | None = None
    ) -> None:
        super().__init__()
        self.net = net
        self._stock = stock
        self._focal_px = focal_px
        self._real = real

    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        stream = partial(window_batches, self._stock, self._focal_px, real=self._real)
        return batches(stream, size, seed)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        with mixed_precision():
            logits, codes = (output.float() for output in self.net(batch["image"]))
        windows, slots = (batch["boxes"][..., VISIBLE] > LEAST_VISIBLE).nonzero().T
        boxes = batch["boxes"][windows, slots, None, None]
        parts = boxes[:, 0, 0, PART].long()
        centre = (boxes[..., LOW] + boxes[..., HIGH]) / 2
        size = (boxes[..., HIGH] - boxes[..., LOW]).clamp_min(1)
        count = max(len(boxes), 1)

        line = cell_pixels(torch.arange(logits.shape[-1], device=logits.device))
        x, y = torch.meshgrid(line, line, indexing="xy")
        away = (torch.stack([x, y], -1) - centre) / (size * _BUMP_SHARE).clamp_min(_LEAST_BUMP_PX)
        bumps = torch.exp(-0.5 * away.square().sum(-1))
        # Each peaks at one, unless its centre is well outside the window.
        bumps = bumps / bumps.amax((1, 2), keepdim=True).clamp_min(0.3)
        planes = (windows * logits.shape[1] + parts)[:, None, None].expand_as(bumps)
        target = torch.zeros_like(logits).flatten(0, 1).scatter_reduce(0, planes, bumps, "amax")
        target = target.view(logits.shape)
        entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
        focus = (logits.sigmoid() - target).square() * batch["labelled"][..., None, None]

        centres, log_sizes = decode_boxes(codes[windows, parts].movedim(1, -1), x, y)
        shift = (centres - centre).abs() / size.amax(-1, keepdim=True)
        error = (2 * shift + (log_sizes - size.log()).abs()).sum(-1)
        shares = bumps / bumps.sum((1, 2), keepdim=True).clamp_min(1)
        return {
            "centres": (entropy * focus).sum() / count,
            "boxes": 3 * (error * shares).sum() / count,
        }
