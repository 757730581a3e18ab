"""The rotation branch as the encoder of templates, at the training hardware's best speed."""

import torch
from torch import nn

from fs6d_edge.codebooks.codebook import Encoder
from fs6d_edge.core.arrays import Array
from fs6d_edge.training.loop.hardware import device, mixed_precision


def as_encoder(rotation: nn.Module) -> Encoder:
    """A function on arrays, for a rotation network, which is moved to the training device."""
    net = rotation.to(device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def encode(crops: Array) -> tuple[Array, Array]:
        with torch.inference_mode(), mixed_precision():
            vectors, maps = net(torch.from_numpy(crops).to(device()))
        # bf16 leaves a unit vector's length 0.4% out, which would outweigh its neighbours' angles.
        vectors = nn.functional.normalize(vectors.float())
        return vectors.cpu().numpy(), maps.float().cpu().numpy()

    return encode
