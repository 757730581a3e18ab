"""The verification head: how well a turned template explains the query."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fs6d_edge.networks.in_plane import MAP_CHANNELS, cell_centres
from fs6d_edge.networks.layers import conv_block


class Verifier(nn.Module):
    """Query and template maps, each (B, 16, 8, 8), and (B, 2) cosine and sine -> (B,) logits."""

    cells: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.compare = nn.Sequential(
            conv_block(3 * MAP_CHANNELS, 48, 1), conv_block(48, 64, stride=2)
        )
        self.score = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))
        self.register_buffer("cells", cell_centres(), False)

    def forward(self, query: Tensor, template: Tensor, cos_sin: Tensor) -> Tensor:
        cos, sin = cos_sin[:, 0, None, None], cos_sin[:, 1, None, None]
        x, y = self.cells[..., 0], self.cells[..., 1]
        grid = torch.stack([cos * x + sin * y, cos * y - sin * x], -1)
        turned = functional.grid_sample(template, grid.to(template.dtype), align_corners=False)
        # TensorRT cannot build a convolution on GridSample's output concatenated directly.
        pair = torch.cat([query + turned, query - turned, query * turned * 4], 1)
        return self.score(self.compare(pair).mean((2, 3)))[:, 0]
