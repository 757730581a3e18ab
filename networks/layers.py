"""The small pieces that every network is built from."""

import torch
from torch import Tensor, nn

_MEAN_PIXEL = 115
_PIXEL_SPREAD = 58
# PyTorch's own guard against dividing by zero is itself zero in FP16.
_LEAST_LENGTH = 2**-10


def conv_block(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    """A convolution, batch normalisation and a rectifier."""
    padding = dilation * (kernel // 2)
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    """Two convolutions added to their input. The second is dilated, to see further."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.near = conv_block(channels, channels)
        # Its rectifier comes after the sum.
        self.far = conv_block(channels, channels, dilation=2)[:-1]

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.far(self.near(features))).relu()


def upsample(features: Tensor) -> Tensor:
    """Twice the height and width."""
    return nn.functional.interpolate(features, scale_factor=2.0)


def unit_length(vectors: Tensor) -> Tensor:
    """Scale (B, C, ...) so that each vector of C channels has a length of one."""
    return nn.functional.normalize(vectors, dim=1, eps=_LEAST_LENGTH)


def cell_grid(side: int, axis: int) -> Tensor:
    """The crop coordinates of the centres of a square of cells, with x and y along `axis`."""
    line = (torch.arange(side) + 0.5) * 2 / side - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"), axis)


def normalise(pixels: Tensor, dtype: torch.dtype) -> Tensor:
    """(B, H, W, 3) uint8 RGB to (B, 3, H, W). TensorRT needs the cast to come first."""
    return ((pixels.to(dtype) - _MEAN_PIXEL) * (1 / _PIXEL_SPREAD)).permute(0, 3, 1, 2)
