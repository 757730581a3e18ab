"""The ResNet-18 stages that every network starts with."""

import timm
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

IMAGENET_WEIGHTS = "resnet18.tv_in1k"


def conv_block(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    conv = nn.Conv2d(
        inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False
    )
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def upsample(features: Tensor) -> Tensor:
    return nn.functional.interpolate(features, scale_factor=2.0)


def normalise(pixels: Tensor, dtype: torch.dtype) -> Tensor:
    """(B, H, W, 3) uint8 RGB to (B, 3, H, W). TensorRT needs the cast to come first."""
    return ((pixels.to(dtype) - 115) * (1 / 58)).permute(0, 3, 1, 2)


class Trunk(nn.Module):
    """(B, 3, H, W) -> features of 64, 128 and 256 channels at strides 4, 8 and 16.

    The stem and first stage keep their ImageNet weights. That makes a training step half as fast
    again, and leaves the filters nearest the pixels tuned to photographs.
    """

    def __init__(self, blocks: int, pretrained: bool) -> None:
        super().__init__()
        resnet = timm.create_model(IMAGENET_WEIGHTS, pretrained=pretrained).eval()
        stages = [resnet.get_submodule(f"layer{n}")[:blocks] for n in (1, 2, 3)]
        for owner, n in [(resnet, 1), *((block, n) for block in stages[0] for n in (1, 2))]:
            conv, norm = getattr(owner, f"conv{n}"), getattr(owner, f"bn{n}")
            setattr(owner, f"conv{n}", fuse_conv_bn_eval(conv, norm))
            setattr(owner, f"bn{n}", nn.Identity())
        stem = nn.Sequential(resnet.conv1, nn.ReLU(inplace=True), resnet.maxpool, stages[0])
        self.stem, self.middle, self.deep = stem.requires_grad_(False), stages[1], stages[2]

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.stem(image)
        middle = self.middle(fine)
        return fine, middle, self.deep(middle)
