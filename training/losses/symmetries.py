"""The objects' symmetries, on the training device."""

import numpy as np
import torch
from torch import Tensor, nn

from fs6d_edge.core.parts import Part


class Symmetries(nn.Module):
    """A table of them in the unit frame. Objects with fewer symmetries repeat theirs."""

    table: Tensor

    def __init__(self, parts: list[Part]) -> None:
        super().__init__()
        self.objects = len(parts)
        self.most = max(len(part.unit_symmetries) for part in parts)
        rows = [np.resize(part.unit_symmetries[:, :3], (self.most, 3, 4)) for part in parts]
        table = torch.tensor(np.stack(rows), dtype=torch.float32)
        # It is kept flat, or PyTorch would lay out its four axes as a picture's.
        self.register_buffer("table", table.flatten(1), persistent=False)

    def rotations_of(self, objects: Tensor) -> Tensor:
        """(b, s, 3, 3), for (b,) objects."""
        return self._moves_of(objects)[..., :3]

    def translations_of(self, objects: Tensor) -> Tensor:
        """(b, s, 3, 1), for (b,) objects."""
        return self._moves_of(objects)[..., 3:]

    def _moves_of(self, objects: Tensor) -> Tensor:
        return self.table[objects].unflatten(1, (self.most, 3, 4))
