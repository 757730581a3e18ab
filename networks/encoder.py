"""The backbone of both pose branches."""

from torch import Tensor, nn

from fs6d_edge.networks.layers import conv_block
from fs6d_edge.networks.sizes import Size
from fs6d_edge.networks.trunk import RESNET_DEEP_CHANNELS, ResNetTrunk

ENCODED_CHANNELS = 128


class Encoder(nn.Module):
    """(B, 3, 128, 128) -> (B, 64, 32, 32), (B, 128, 16, 16), (B, 128, 8, 8)."""

    def __init__(self, size: Size, pretrained: bool) -> None:
        super().__init__()
        self.trunk = ResNetTrunk(size.pose_trunk, pretrained)
        self.neck = conv_block(RESNET_DEEP_CHANNELS, ENCODED_CHANNELS)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine, middle, deep = self.trunk(image)
        return fine, middle, self.neck(deep)
