"""The translation branch: dense geometry, and from it a scale-invariant translation."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.networks.encoder import ENCODED_CHANNELS, Encoder
from fs6d_edge.networks.layers import Residual, conv_block, normalise, upsample
from fs6d_edge.networks.sizes import Size

REGIONS = 16
_MAPS = 7
_SIDE = 32
# Scale and offset of each map, so that the last layer works with values near zero and one.
_GAINS = (0.3, 0.3, 0.3, 1.0, 3.0, 3.0, 1.0)
_OFFSETS = (0.0, 0.0, 0.0, -3.0, 0.0, 0.0, 0.0)


class Geometry(NamedTuple):
    # (B, 7, 64, 64): xyz in the unit frame (3), log of its error, visible-mask logit, signed
    # distance to the whole silhouette in crop pixels, log of its error
    maps: Tensor
    regions: Tensor  # (B, REGIONS, 32, 32) logits
    translation: Tensor  # (B, 3), see CropCamera.encode_translation
    encoded: Tensor  # (B, 128, 8, 8)


class TranslationNet(nn.Module):
    """(B, 128, 128, 3) uint8 crops and (B,) object indices -> Geometry."""

    gains: Tensor
    offsets: Tensor
    grid: Tensor

    def __init__(self, objects: int, size: Size, pretrained: bool = False) -> None:
        super().__init__()
        middle, merged, fine = size.decoder_widths
        self.encoder = Encoder(size, pretrained)
        self.identity = nn.Parameter(torch.zeros(objects, ENCODED_CHANNELS, 1, 1))
        blocks = [Residual(ENCODED_CHANNELS) for _ in range(size.context_blocks)]
        self.context = nn.Sequential(*blocks)
        self.middle = conv_block(ENCODED_CHANNELS + 128, middle)
        # Max pooling has blurred the trunk's edges, so the outline also gets the pixels themselves.
        self.pixels = nn.Conv2d(3, 32, 4, 4, bias=False)
        self.fine = nn.Sequential(
            conv_block(middle + 64 + 32, merged, kernel=1),
            conv_block(merged, fine),
            conv_block(fine, fine),
        )
        outputs = 4 * _MAPS + REGIONS
        self.head_weight = nn.Parameter(torch.randn(objects, outputs, fine) * 0.02)
        self.head_bias = nn.Parameter(torch.zeros(objects, outputs, 1))
        self.regressor = nn.Sequential(
            *_group_norm_block(7 + REGIONS), *_group_norm_block(64), *_group_norm_block(64),
            nn.Flatten(), nn.Linear(1024, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(),
            nn.Linear(128, 3),
        )  # fmt: skip
        line = (torch.arange(_SIDE) + 0.5) * 2 / _SIDE - 1
        self.register_buffer("grid", torch.stack(torch.meshgrid(line, line, indexing="xy")), False)
        self.register_buffer("gains", torch.tensor(_GAINS).view(-1, 1, 1), False)
        self.register_buffer("offsets", torch.tensor(_OFFSETS).view(-1, 1, 1), False)

    def forward(self, crops: Tensor, objects: Tensor) -> Geometry:
        image = normalise(crops, self.identity.dtype)
        fine, middle, encoded = self.encoder(image)
        x = encoded + self.identity.index_select(0, objects).to(encoded.dtype)
        x = self.middle(torch.cat([upsample(self.context(x)), middle], 1))
        x = self.fine(torch.cat([upsample(x), fine, self.pixels(image)], 1))
        # Each object has its own last layer, and only that one is run.
        y = self.head_weight.index_select(0, objects) @ x.flatten(2)
        y = (y + self.head_bias.index_select(0, objects)).unflatten(2, (_SIDE, _SIDE))
        maps = functional.pixel_shuffle(y[:, : 4 * _MAPS], 2) * self.gains + self.offsets
        regions = y[:, 4 * _MAPS :]
        return Geometry(maps, regions, self._regress(maps.detach(), regions.detach()), encoded)

    def _regress(self, maps: Tensor, regions: Tensor) -> Tensor:
        maps = functional.avg_pool2d(maps, 2)
        mask, outline = maps[:, 4:5].sigmoid(), maps[:, 5:6] * 0.25
        inputs = [
            maps[:, :3] * 3 * mask,
            self.grid * mask,
            regions.softmax(1) * mask,
            mask,
            outline,
        ]
        return self.regressor(torch.cat(inputs, 1)) * 0.2


def _group_norm_block(inputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, 64, 3, 2, 1), nn.GroupNorm(8, 64), nn.ReLU()]
