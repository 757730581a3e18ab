"""The rotation branch: an encoder and the heads for retrieval, regression and verification."""

from torch import Tensor, nn

from fs6d_edge.networks.encoder import ENCODED_CHANNELS, Encoder
from fs6d_edge.networks.in_plane import MAP_CHANNELS, InPlaneHead
from fs6d_edge.networks.layers import conv_block, normalise, unit_length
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
            conv_block(ENCODED_CHANNELS, 96, kernel=1),
            nn.Conv2d(96, MAP_CHANNELS, kernel_size=1),
        )
        self.in_plane = InPlaneHead()
        self.verifier = Verifier()

    def encode(self, crops: Tensor) -> Tensor:
        """Crops -> (B, 128, 8, 8): what the viewpoint head and the feature map both read."""
        _, _, encoded = self.encoder(normalise(crops, self.in_plane.direct.weight.dtype))
        return encoded

    def feature_map(self, encoded: Tensor) -> Tensor:
        """A unit vector for each cell, by which a query and a template are compared."""
        return unit_length(self.features(encoded))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encode(crops)
        return self.viewpoint(encoded), self.feature_map(encoded)
