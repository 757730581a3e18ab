"""The rotation branch: an encoder and the heads for retrieval, regression and verification."""

from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.networks.encoder import ENCODED_CHANNELS, Encoder
from fs6d_edge.networks.in_plane import MAP_CHANNELS, InPlaneHead
from fs6d_edge.networks.layers import conv_block, normalise
from fs6d_edge.networks.sizes import Size
from fs6d_edge.networks.verifier import Verifier
from fs6d_edge.networks.viewpoint import ViewpointHead


class RotationNet(nn.Module):
    """(B, 128, 128, 3) uint8 crops -> (B, 64) viewpoint vectors, (B, 16, 8, 8) feature maps."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.encoder = Encoder(size, pretrained=False)
        self.viewpoint = ViewpointHead()
        self.features = nn.Sequential(
            conv_block(ENCODED_CHANNELS, 96, 1), nn.Conv2d(96, MAP_CHANNELS, 1)
        )
        self.in_plane = InPlaneHead()
        self.verifier = Verifier()

    def encode(self, crops: Tensor) -> Tensor:
        return self.encoder(normalise(crops, self.in_plane.direct.weight.dtype))[-1]

    def feature_map(self, encoded: Tensor) -> Tensor:
        return functional.normalize(self.features(encoded), dim=1, eps=2**-10)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encode(crops)
        return self.viewpoint(encoded), self.feature_map(encoded)
