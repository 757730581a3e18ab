"""PyTorch's outputs for a bundle's graphs: what exported graphs and engines are held to."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, GRAPHS, TENSORS, Precision
from fs6d_edge.core.tables import Reference
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.onnx_export import stored_weights
from fs6d_edge.networks.detector import build_detector
from fs6d_edge.networks.rotation import RotationNet
from fs6d_edge.networks.sizes import SIZES, Size
from fs6d_edge.networks.translation import TranslationNet
from fs6d_edge.runtime.backends.onnx_cpu import codebook_at

REFERENCE_INPUTS = ("image", "crops", "object_index")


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
    build = build_detector if name == "detector" else TranslationNet
    return build(len(bundle.parts), size).eval()


def load_network(bundle: Bundle, name: str) -> nn.Module:
    net = blank_network(bundle, name)
    try:
        net.load_state_dict(stored_weights(bundle, name, net), strict=False)
    except RuntimeError as error:
        raise BundleError(
            f"The {name} network of {bundle.source} has other sizes. Onboard its meshes again."
        ) from error
    return net


class TorchBackend:
    """The networks behind the backends' contract, on their own device. FP16 is real here."""

    name = "torch"

    def __init__(
        self, networks: Mapping[str, nn.Module], codebook: Mapping[str, Array],
        precision: Precision = "fp32",
    ) -> None:  # fmt: skip
        self.precision, self._device = (
            precision,
            next(next(iter(networks.values())).parameters()).device,
        )
        self._graphs = {
            graph: wrap(net.half() if precision == "fp16" else net).eval()
            for name, net in networks.items()
            for graph, wrap in NETWORKS[name].items()
        }
        self._codebook = self._tensors(codebook_at(codebook, precision) if codebook else {})

    @torch.inference_mode()
    def run(
        self, graphs: Sequence[str], feeds: Mapping[str, Array], wanted: Sequence[str]
    ) -> dict[str, Array]:
        values = self._codebook | self._tensors(feeds)
        for graph in graphs:
            outputs = self._graphs[graph](*(values[name] for name in GRAPHS[graph].inputs))
            values.update(zip(GRAPHS[graph].outputs, outputs, strict=True))
        return {name: values[name].contiguous().cpu().numpy() for name in wanted}

    def close(self) -> None:
        """Let go of the networks."""
        self._graphs.clear()

    def _tensors(self, arrays: Mapping[str, Array]) -> dict[str, torch.Tensor]:
        return {name: torch.tensor(array, device=self._device) for name, array in arrays.items()}


def torch_outputs(
    networks: Mapping[str, nn.Module], codebook: Mapping[str, Array], inputs: Mapping[str, Array]
) -> dict[str, Array]:
    """Every tensor of every graph, in FP32, and each crop's similarity to every codebook view."""
    values = TorchBackend(networks, codebook).run(list(GRAPHS), inputs, list(TENSORS))
    vectors = values["codebook_vectors"][values["object_index"]]
    return values | {"similarity": np.einsum("bvc,bc->bv", vectors, values["viewpoint"])}


def with_reference(
    bundle: Bundle, networks: Mapping[str, nn.Module], inputs: Mapping[str, Array]
) -> Bundle:
    values = torch_outputs(
        networks, bundle.codebook.tensors(), {n: inputs[n] for n in REFERENCE_INPUTS}
    )
    stored = {name: value for name, value in values.items() if name not in CODEBOOK_TENSORS}
    return bundle.with_table(Reference(**stored))
