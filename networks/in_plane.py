"""The regression head: the turn in the image plane from a template to a query."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MAP_CHANNELS, MAP_CELLS = 16, 8


def cell_centres() -> Tensor:
    """(8, 8, 2) crop coordinates of the feature map's cells."""
    line = (torch.arange(MAP_CELLS) + 0.5) * 2 / MAP_CELLS - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)


class InPlaneHead(nn.Module):
    """Query and template maps, each (B, 16, 8, 8) -> (B, 2) cosine and sine."""

    def __init__(self) -> None:
        super().__init__()
        pairs = MAP_CELLS**4
        # The best turn for matched cells is linear in the matches, so training starts from it.
        qx, qy = cell_centres().reshape(-1, 1, 2).unbind(-1)
        tx, ty = qx.T, qy.T
        self.direct = nn.Linear(pairs, 2, bias=False)
        self.direct.weight.data = (
            torch.stack([qx * tx + qy * ty, qy * tx - qx * ty]).flatten(1) * 0.1
        )
        self.correction = nn.Sequential(nn.Linear(pairs, 32), nn.ReLU(), nn.Linear(32, 2))

    def forward(self, query: Tensor, template: Tensor) -> Tensor:
        matches = (query.flatten(2).transpose(1, 2) @ template.flatten(2)).relu().flatten(1)
        matches = matches * matches
        return functional.normalize(
            self.direct(matches) + self.correction(matches), dim=1, eps=2**-10
        )
