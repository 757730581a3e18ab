"""PyTorch's outputs for a bundle's graphs: what exported graphs and engines are held to."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, GRAPHS
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.onnx_export import stored_weights
from fs6d_edge.networks.detector import Detector
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.translation import TranslationNet

REFERENCE_INPUTS = ("image", "crops", "object_index")


def blank_network(name: str, objects: int) -> nn.Module:
    if name == "rotation":
        return RotationNet().eval()
    return (Detector if name == "detector" else TranslationNet)(objects).eval()


def load_network(bundle: Bundle, name: str) -> nn.Module:
    net = blank_network(name, len(bundle.parts))
    try:
        net.load_state_dict(stored_weights(bundle, name, net), strict=False)
    except RuntimeError as error:
        raise BundleError(
            f"The {name} network of {bundle.source} has other sizes. Onboard its meshes again."
        ) from error
    return net


def torch_outputs(
    networks: Mapping[str, nn.Module], codebook: Mapping[str, Array], inputs: Mapping[str, Array]
) -> dict[str, Array]:
    """Every tensor of every graph, in FP32, and each crop's similarity to every codebook view."""
    values: dict[str, Array] = {n: codebook[n].astype(np.float32) for n in CODEBOOK_TENSORS}
    values |= inputs
    for name, graphs in NETWORKS.items():
        for graph, wrap in graphs.items():
            with torch.no_grad():
                outputs = wrap(networks[name]).eval()(
                    *(torch.tensor(values[n]) for n in GRAPHS[graph].inputs)
                )
            values.update(
                zip(
                    GRAPHS[graph].outputs,
                    (out.contiguous().numpy() for out in outputs),
                    strict=True,
                )
            )
    vectors = values["codebook_vectors"][values["object_index"]]
    return values | {"similarity": np.einsum("bvc,bc->bv", vectors, values["viewpoint"])}


def with_reference(
    bundle: Bundle, networks: Mapping[str, nn.Module], inputs: Mapping[str, Array]
) -> Bundle:
    values = torch_outputs(
        networks, bundle.arrays("codebook"), {n: inputs[n] for n in REFERENCE_INPUTS}
    )
    return bundle.with_arrays(
        "reference", {n: v for n, v in values.items() if n not in CODEBOOK_TENSORS}
    )
