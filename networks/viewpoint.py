"""The head that says from where an object is seen, whichever way up the picture is."""

from torch import Tensor, nn

from fs6d_edge.networks.encoder import ENCODED_CHANNELS
from fs6d_edge.networks.layers import conv_block, unit_length

VECTOR_SIZE = 64


class ViewpointHead(nn.Module):
    """(B, 128, 8, 8) -> (B, 64) unit vectors."""

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Sequential(
            conv_block(ENCODED_CHANNELS, 128),
            conv_block(128, 256, stride=2),
        )
        self.project = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, VECTOR_SIZE))

    def forward(self, encoded: Tensor) -> Tensor:
        pooled = self.local(encoded).mean((2, 3))
        return unit_length(self.project(pooled))
