"""The regression head: the turn in the image plane from a template to a query."""

import torch
from torch import Tensor, nn

from fs6d_edge.networks.layers import cell_grid, unit_length

# The shape of a crop's feature map.
MAP_CHANNELS = 16
MAP_CELLS = 8


def cell_centres() -> Tensor:
    """(8, 8, 2) crop coordinates of the feature map's cells."""
    return cell_grid(MAP_CELLS, axis=-1)


class InPlaneHead(nn.Module):
    """Query and template maps, each (B, 16, 8, 8) -> (B, 2) cosine and sine."""

    def __init__(self) -> None:
        super().__init__()
        pairs = MAP_CELLS**4
        # The best turn for matched cells is linear in the matches, so training starts from it.
        self.direct = nn.Linear(pairs, 2, bias=False)
        self.direct.weight.data = _turns_between_cells() * 0.1
        self.correction = nn.Sequential(nn.Linear(pairs, 32), nn.ReLU(), nn.Linear(32, 2))

    def forward(self, query: Tensor, template: Tensor) -> Tensor:
        cosines = query.flatten(2).transpose(1, 2) @ template.flatten(2)
        matches = cosines.relu().flatten(1)
        matches = matches * matches
        return unit_length(self.direct(matches) + self.correction(matches))


def _turns_between_cells() -> Tensor:
    """(2, pairs): the dot and cross product of each template cell with each query cell."""
    query_x, query_y = cell_centres().reshape(-1, 1, 2).unbind(-1)
    template_x = query_x.T
    template_y = query_y.T
    dot = query_x * template_x + query_y * template_y
    cross = query_y * template_x - query_x * template_y
    return torch.stack([dot, cross]).flatten(1)
