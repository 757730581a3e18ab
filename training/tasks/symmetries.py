"""The objects' symmetries as one tensor for the losses."""

import numpy as np
import torch
from torch import Tensor

from fs6d_edge.core.parts import Part


def symmetry_table(parts: list[Part]) -> Tensor:
    """(objects, s, 3, 4) in the unit frame. Objects with fewer symmetries repeat theirs."""
    most = max(len(part.unit_symmetries) for part in parts)
    table = [np.resize(part.unit_symmetries[:, :3], (most, 3, 4)) for part in parts]
    return torch.tensor(np.stack(table), dtype=torch.float32)
