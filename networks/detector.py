"""An anchor-free detector of whole (amodal) boxes."""

import torch
from torch import Tensor, nn

from fs6d_edge.networks.trunk import Trunk, conv_block, normalise, upsample

STRIDE = 8
_TYPICAL_SIZE = 40.0


class Detector(nn.Module):
    """(B, H, W, 3) uint8 -> centre logits (B, O, H/8, W/8), box codes (B, O, 4, H/8, W/8).

    H and W are multiples of 16. At 320x240 it costs 1.2 GMAC.
    """

    def __init__(self, objects: int, pretrained: bool = False) -> None:
        super().__init__()
        self.trunk = Trunk(blocks=1, pretrained=pretrained)
        # Dilation lets a cell see all of an object that fills the frame.
        self.context = nn.Sequential(conv_block(256, 96), conv_block(96, 96, dilation=2))
        self.merge = nn.Sequential(conv_block(96 + 128, 64, kernel=1), conv_block(64, 64))
        self.centres, self.boxes = nn.Conv2d(64, objects, 1), nn.Conv2d(64, 4 * objects, 1)
        assert self.centres.bias is not None
        nn.init.constant_(self.centres.bias, -4.0)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        _, middle, deep = self.trunk(normalise(image, self.centres.weight.dtype))
        x = self.merge(torch.cat([upsample(self.context(deep)), middle], 1))
        return self.centres(x), self.boxes(x).unflatten(1, (-1, 4))


def cell_pixels(cells: Tensor) -> Tensor:
    """The pixel coordinate of the centre of each row or column of cells."""
    return cells.float() * STRIDE + (STRIDE - 1) / 2


def decode_boxes(codes: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """(..., 4) codes of the cells at pixels x, y -> (..., 2) centres and (..., 2) log sizes."""
    centres = torch.stack([codes[..., 0] * 2 * STRIDE + x, codes[..., 1] * 2 * STRIDE + y], -1)
    return centres, codes[..., 2:] + torch.tensor(_TYPICAL_SIZE).log().item()
