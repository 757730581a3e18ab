"""PyTorch's outputs for a bundle's graphs: what exported graphs and engines are held to."""

from collections.abc import Mapping

import numpy as np
from torch import nn

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, GRAPHS, TENSORS
from fs6d_edge.core.tables import Reference
from fs6d_edge.export.torch_backend import TorchBackend

_INPUTS = ("image", "crops", "object_index")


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
    """The bundle, holding the graphs' `inputs` and the networks' outputs for them."""
    feeds = {name: inputs[name] for name in _INPUTS}
    values = torch_outputs(networks, bundle.codebook.tensors(), feeds)
    stored = {name: value for name, value in values.items() if name not in CODEBOOK_TENSORS}
    return bundle.with_table(Reference(**stored))
