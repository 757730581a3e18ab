"""The backbone of both pose branches."""

from torch import Tensor, nn

from fs6d_edge.networks.trunk import Trunk, conv_block

ENCODED_CHANNELS = 128


class Encoder(nn.Module):
    """(B, 3, 128, 128) -> (B, 64, 32, 32), (B, 128, 16, 16), (B, 128, 8, 8)."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.trunk = Trunk(blocks=2, pretrained=pretrained)
        self.neck = conv_block(256, ENCODED_CHANNELS)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine, middle, deep = self.trunk(image)
        return fine, middle, self.neck(deep)
