"""The verification head: how well a turned template explains the query."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.networks.in_plane import MAP_CHANNELS, cell_centres
from fs6d_edge.networks.layers import conv_block

# The product of two unit vectors' elements is smaller than their sum by about this much.
_PRODUCT_GAIN = 4


class Verifier(nn.Module):
    """Query and template maps, each (B, 16, 8, 8), and (B, 2) cosine and sine -> (B,) logits."""

    cells: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.compare = nn.Sequential(
            conv_block(3 * MAP_CHANNELS, 48, kernel=1),
            conv_block(48, 64, stride=2),
        )
        self.score = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))
        self.register_buffer("cells", cell_centres(), persistent=False)

    def forward(self, query: Tensor, template: Tensor, cos_sin: Tensor) -> Tensor:
        turned = self._turned(template, cos_sin)
        # TensorRT cannot build a convolution on GridSample's output concatenated directly.
        pair = torch.cat([query + turned, query - turned, query * turned * _PRODUCT_GAIN], 1)
        pooled = self.compare(pair).mean((2, 3))
        return self.score(pooled)[:, 0]

    def _turned(self, template: Tensor, cos_sin: Tensor) -> Tensor:
        cos = cos_sin[:, 0, None, None]
        sin = cos_sin[:, 1, None, None]
        x = self.cells[..., 0]
        y = self.cells[..., 1]
        grid = torch.stack([cos * x + sin * y, cos * y - sin * x], -1)
        return functional.grid_sample(template, grid.to(template.dtype), align_corners=False)
