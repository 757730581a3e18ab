"""A bundle's PyTorch networks, rebuilt from the weights in its graphs."""

import torch
from onnx import numpy_helper
from torch import Tensor, nn

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.stored_graphs import read_graph
from fs6d_edge.networks.detector import build_detector
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.sizes import SIZES, Size
from fs6d_edge.networks.translation import TranslationNet

# Each module of export.graph_modules holds its network as `net`.
_WEIGHTS_PREFIX = "net."


def size_of(bundle: Bundle) -> Size:
    """The size that a bundle's networks are built in."""
    if bundle.notes.size not in SIZES:
        raise BundleError(
            f"{bundle.source} has networks of an unknown size, {bundle.notes.size!r}. "
            "Upgrade fs6d-edge."
        )
    return SIZES[bundle.notes.size]


def blank_network(bundle: Bundle, name: str) -> nn.Module:
    """An untrained network of the bundle's size, for its objects."""
    size = size_of(bundle)
    if name == "rotation":
        return RotationNet(size).eval()
    if name == "detector":
        return build_detector(len(bundle.parts), size).eval()
    return TranslationNet(len(bundle.parts), size).eval()


def load_network(bundle: Bundle, name: str) -> nn.Module:
    """One of the bundle's trained networks, in FP32 on the CPU."""
    network = blank_network(bundle, name)
    try:
        network.load_state_dict(stored_weights(bundle, name, network), strict=False)
    except RuntimeError as error:
        raise BundleError(
            f"The {name} network of {bundle.source} has other sizes. Onboard its meshes again."
        ) from error
    return network


def stored_weights(bundle: Bundle, name: str, net: nn.Module) -> dict[str, Tensor]:
    """`net`'s state, from the graphs. They keep BatchNorm unfolded, so nothing is stored twice."""
    stored = {}
    for graph in NETWORKS[name]:
        for tensor in read_graph(bundle, graph).graph.initializer:
            key = tensor.name.removeprefix(_WEIGHTS_PREFIX)
            stored[key] = torch.tensor(numpy_helper.to_array(tensor))
    wanted = [key for key, value in net.state_dict().items() if value.is_floating_point()]
    for key in wanted:
        if key not in stored:
            raise BundleError(
                f"The {name} network of {bundle.source} lacks {key}. Onboard its meshes again."
            )
    return {key: stored[key] for key in wanted}
