"""The translation branch: dense geometry, and from it a scale-invariant translation."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.core.graphs import MASK, OUTLINE, XYZ
from fs6d_edge.networks.encoder import ENCODED_CHANNELS, Encoder
from fs6d_edge.networks.layers import Residual, cell_grid, conv_block, normalise, upsample
from fs6d_edge.networks.sizes import Size
from fs6d_edge.networks.trunk import RESNET_FINE_CHANNELS, RESNET_MIDDLE_CHANNELS

# Patches of the surface, which the network learns to tell apart as a second view of xyz.
REGIONS = 16
# Scale and offset of each map, so that the last layer works with values near zero and one.
_GAINS = (0.3, 0.3, 0.3, 1.0, 3.0, 3.0, 1.0)
_OFFSETS = (0.0, 0.0, 0.0, -3.0, 0.0, 0.0, 0.0)
# The decoder ends with so many cells a side, and each cell gives 2x2 pixels of every map.
_CELLS = 32
_PIXELS_A_CELL = 2
_MAP_OUTPUTS = len(_GAINS) * _PIXELS_A_CELL**2
_PIXEL_CHANNELS = 32

# The regressor reads xyz (3), each cell's place (2), the mask, the outline and the regions.
_REGRESSOR_INPUTS = 3 + 2 + 1 + 1 + REGIONS
_REGRESSOR_CHANNELS = 64
_REGRESSOR_LAST_CELLS = 4
# These keep the values that enter and leave the regressor near one.
_XYZ_GAIN = 3
_OUTLINE_GAIN = 0.25
_CODE_GAIN = 0.2


class Geometry(NamedTuple):
    """What the translation branch sees in a batch of crops."""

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
        self.middle = conv_block(ENCODED_CHANNELS + RESNET_MIDDLE_CHANNELS, middle)
        # Max pooling has blurred the trunk's edges, so the outline also gets the pixels themselves.
        self.pixels = nn.Conv2d(3, _PIXEL_CHANNELS, kernel_size=4, stride=4, bias=False)
        self.fine = nn.Sequential(
            conv_block(middle + RESNET_FINE_CHANNELS + _PIXEL_CHANNELS, merged, kernel=1),
            conv_block(merged, fine),
            conv_block(fine, fine),
        )
        outputs = _MAP_OUTPUTS + REGIONS
        self.head_weight = nn.Parameter(torch.randn(objects, outputs, fine) * 0.02)
        self.head_bias = nn.Parameter(torch.zeros(objects, outputs, 1))
        self.regressor = _regressor()
        self.register_buffer("grid", cell_grid(_CELLS, axis=0), persistent=False)
        self.register_buffer("gains", torch.tensor(_GAINS).view(-1, 1, 1), persistent=False)
        self.register_buffer("offsets", torch.tensor(_OFFSETS).view(-1, 1, 1), persistent=False)

    def forward(self, crops: Tensor, objects: Tensor) -> Geometry:
        image = normalise(crops, self.identity.dtype)
        fine, middle, encoded = self.encoder(image)
        features = encoded + self.identity.index_select(0, objects).to(encoded.dtype)
        features = self.middle(torch.cat([upsample(self.context(features)), middle], 1))
        features = self.fine(torch.cat([upsample(features), fine, self.pixels(image)], 1))
        outputs = self._last_layer(features, objects)
        maps = functional.pixel_shuffle(outputs[:, :_MAP_OUTPUTS], _PIXELS_A_CELL)
        maps = maps * self.gains + self.offsets
        regions = outputs[:, _MAP_OUTPUTS:]
        return Geometry(maps, regions, self._regress(maps.detach(), regions.detach()), encoded)

    def _last_layer(self, features: Tensor, objects: Tensor) -> Tensor:
        """Each object has its own, and only that one is run."""
        outputs = self.head_weight.index_select(0, objects) @ features.flatten(2)
        outputs = outputs + self.head_bias.index_select(0, objects)
        return outputs.unflatten(2, (_CELLS, _CELLS))

    def _regress(self, maps: Tensor, regions: Tensor) -> Tensor:
        maps = functional.avg_pool2d(maps, _PIXELS_A_CELL)
        mask = maps[:, MASK : MASK + 1].sigmoid()
        outline = maps[:, OUTLINE : OUTLINE + 1] * _OUTLINE_GAIN
        inputs = [
            maps[:, XYZ] * _XYZ_GAIN * mask,
            self.grid * mask,
            regions.softmax(1) * mask,
            mask,
            outline,
        ]
        return self.regressor(torch.cat(inputs, 1)) * _CODE_GAIN


def _regressor() -> nn.Sequential:
    return nn.Sequential(
        *_halving_block(_REGRESSOR_INPUTS),
        *_halving_block(_REGRESSOR_CHANNELS),
        *_halving_block(_REGRESSOR_CHANNELS),
        nn.Flatten(),
        nn.Linear(_REGRESSOR_CHANNELS * _REGRESSOR_LAST_CELLS**2, 256),
        nn.ReLU(),
        nn.Linear(256, 128),
        nn.ReLU(),
        nn.Linear(128, 3),
    )


def _halving_block(inputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, _REGRESSOR_CHANNELS, kernel_size=3, stride=2, padding=1),
        nn.GroupNorm(num_groups=8, num_channels=_REGRESSOR_CHANNELS),
        nn.ReLU(),
    ]
