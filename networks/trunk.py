"""The ImageNet networks that the product's own start with.

The first layers of each keep their ImageNet weights. That makes a training step half as fast again,
and leaves the filters nearest the pixels tuned to photographs.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

# Of the three sets of features that each trunk gives.
RESNET_FINE_CHANNELS = 64
RESNET_MIDDLE_CHANNELS = 128
RESNET_DEEP_CHANNELS = 256
MOBILE_FINE_CHANNELS = 64
MOBILE_MIDDLE_CHANNELS = 96
MOBILE_DEEP_CHANNELS = 128


class ResNetTrunk(nn.Module):
    """(B, 3, H, W) -> fine, middle and deep features, at strides 4, 8 and 16."""

    def __init__(self, name: str, pretrained: bool, blocks: int | None = None) -> None:
        """`blocks` keeps only so many of each stage."""
        super().__init__()
        resnet = timm.create_model(name, pretrained=pretrained).eval()
        fine = resnet.layer1[:blocks]
        for block in fine:
            block.conv1 = fuse_conv_bn_eval(block.conv1, block.bn1)
            block.bn1 = nn.Identity()
            block.conv2 = fuse_conv_bn_eval(block.conv2, block.bn2)
            block.bn2 = nn.Identity()
        first = fuse_conv_bn_eval(resnet.conv1, resnet.bn1)
        self.stem = nn.Sequential(first, nn.ReLU(inplace=True), resnet.maxpool, fine)
        self.stem.requires_grad_(False)
        self.middle = resnet.layer2[:blocks]
        self.deep = resnet.layer3[:blocks]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.stem(image)
        middle = self.middle(fine)
        return fine, middle, self.deep(middle)


class MobileTrunk(nn.Module):
    """(B, 3, H, W) -> fine, middle and deep features, at strides 8, 16 and 32."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        mobile = timm.create_model(name, pretrained=pretrained).eval()
        first, self.fine, self.middle, self.deep = mobile.blocks[:4]
        frozen = [(mobile.conv_stem, mobile.bn1)]
        frozen += [(block.conv, block.bn1) for block in first]
        self.stem = nn.Sequential()
        for conv, norm in frozen:
            self.stem.append(fuse_conv_bn_eval(conv, norm))
            self.stem.append(nn.ReLU(inplace=True))
        self.stem.requires_grad_(False)
        for layer in list(self.modules()):
            conv = getattr(layer, "conv", None)
            if isinstance(conv, nn.Conv2d) and conv.groups > 1:
                layer.conv = _Depthwise(conv)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.fine(self.stem(image))
        middle = self.middle(fine)
        return fine, middle, self.deep(middle)


class _Depthwise(nn.Conv2d):
    """Kept out of a CPU's mixed precision, where its gradient alone doubles a training step."""

    def __init__(self, conv: nn.Conv2d) -> None:
        channels = conv.groups
        kernel = conv.kernel_size[0]
        stride = conv.stride[0]
        super().__init__(
            channels, channels, kernel, stride, padding=kernel // 2, groups=channels, bias=False
        )
        self.weight = conv.weight

    def forward(self, features: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)
