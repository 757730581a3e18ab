"""An anchor-free detector of whole (amodal) boxes."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from fs6d_edge.networks.layers import conv_block, normalise, upsample
from fs6d_edge.networks.sizes import Size
from fs6d_edge.networks.trunk import (
    MOBILE_DEEP_CHANNELS,
    MOBILE_FINE_CHANNELS,
    MOBILE_MIDDLE_CHANNELS,
    RESNET_DEEP_CHANNELS,
    RESNET_MIDDLE_CHANNELS,
    MobileTrunk,
    ResNetTrunk,
)

STRIDE = 8
# A box's code is its centre's x and y from its cell's, then the logs of its width and height.
_CODE_SIZE = 4
_CENTRE_X = 0
_CENTRE_Y = 1
_LOG_SIZES = slice(2, None)
# The units of a code's centre and of its sizes.
_CENTRE_UNIT_CELLS = 2
_TYPICAL_SIZE_PX = 40.0
# Few cells hold a centre, so training starts by expecting none.
_UNLIKELY_LOGIT = -4.0


class Detector(nn.Module, ABC):
    """(B, H, W, 3) uint8 -> centre logits (B, O, H/8, W/8), box codes (B, O, 4, H/8, W/8)."""

    def __init__(self, objects: int, channels: int) -> None:
        super().__init__()
        self.centres = nn.Conv2d(channels, objects, kernel_size=1)
        self.boxes = nn.Conv2d(channels, _CODE_SIZE * objects, kernel_size=1)
        assert self.centres.bias is not None
        nn.init.constant_(self.centres.bias, _UNLIKELY_LOGIT)

    @abstractmethod
    def features(self, image: Tensor) -> Tensor:
        """(B, 3, H, W) -> (B, channels, H/8, W/8)."""

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(normalise(image, self.centres.weight.dtype))
        return self.centres(features), self.boxes(features).unflatten(1, (-1, _CODE_SIZE))


class DeepDetector(Detector):
    """The detector of the small and large sizes. H and W are multiples of 32."""

    def __init__(self, objects: int, size: Size, pretrained: bool) -> None:
        wide, narrow = size.detector_widths
        super().__init__(objects, narrow)
        self.trunk = MobileTrunk(size.detector_trunk, pretrained)
        self.context = nn.Sequential(
            conv_block(MOBILE_DEEP_CHANNELS + MOBILE_MIDDLE_CHANNELS, wide, kernel=1),
            conv_block(wide, wide),
            conv_block(wide, narrow),
        )
        self.merge = nn.Sequential(
            conv_block(narrow + MOBILE_FINE_CHANNELS, narrow, kernel=1),
            conv_block(narrow, narrow),
        )

    def features(self, image: Tensor) -> Tensor:
        fine, middle, deep = self.trunk(image)
        context = self.context(torch.cat([upsample(deep), middle], 1))
        return self.merge(torch.cat([upsample(context), fine], 1))


class ShallowDetector(Detector):
    """The detector of format-1 bundles. H and W are multiples of 16."""

    def __init__(self, objects: int, size: Size, pretrained: bool) -> None:
        wide, narrow = size.detector_widths
        super().__init__(objects, narrow)
        self.trunk = ResNetTrunk(size.detector_trunk, pretrained, blocks=1)
        # Dilation lets a cell see all of an object that fills the frame.
        self.context = nn.Sequential(
            conv_block(RESNET_DEEP_CHANNELS, wide),
            conv_block(wide, wide, dilation=2),
        )
        self.merge = nn.Sequential(
            conv_block(wide + RESNET_MIDDLE_CHANNELS, narrow, kernel=1),
            conv_block(narrow, narrow),
        )

    def features(self, image: Tensor) -> Tensor:
        _, middle, deep = self.trunk(image)
        return self.merge(torch.cat([upsample(self.context(deep)), middle], 1))


def build_detector(objects: int, size: Size, pretrained: bool = False) -> Detector:
    """The detector that suits the size's trunk."""
    kind = ShallowDetector if size.detector_trunk.startswith("resnet") else DeepDetector
    return kind(objects, size, pretrained)


def cell_pixels(cells: Tensor) -> Tensor:
    """The pixel coordinate of the centre of each row or column of cells."""
    return cells.float() * STRIDE + (STRIDE - 1) / 2


def decode_boxes(codes: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """(..., 4) codes of the cells at pixels x, y -> (..., 2) centres and (..., 2) log sizes."""
    centre_x = codes[..., _CENTRE_X] * _CENTRE_UNIT_CELLS * STRIDE + x
    centre_y = codes[..., _CENTRE_Y] * _CENTRE_UNIT_CELLS * STRIDE + y
    centres = torch.stack([centre_x, centre_y], -1)
    log_sizes = codes[..., _LOG_SIZES] + torch.tensor(_TYPICAL_SIZE_PX).log().item()
    return centres, log_sizes
