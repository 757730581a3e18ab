"""Folding each BatchNorm of an ONNX graph into the convolution before it."""

from collections import Counter

import numpy as np
from onnx import NodeProto

from fs6d_edge.core.arrays import Array

_DEFAULT_EPSILON = 1e-5  # ONNX's


def fold_batch_norms(nodes: list[NodeProto], constants: dict[str, Array]) -> list[NodeProto]:
    """The nodes, less each BatchNorm that could be folded. Changes the weights in `constants`."""
    readers = count_readers(nodes)
    convolutions = {node.output[0]: node for node in nodes if node.op_type == "Conv"}
    kept = []
    for node in nodes:
        convolution = None
        if node.op_type == "BatchNormalization" and readers[node.input[0]] == 1:
            convolution = convolutions.get(node.input[0])
        if convolution is None:
            kept.append(node)
        else:
            _fold(node, convolution, constants)
    return kept


def count_readers(nodes: list[NodeProto]) -> Counter[str]:
    """How many times each tensor is a node's input."""
    return Counter(name for node in nodes for name in node.input)


def _fold(norm: NodeProto, convolution: NodeProto, constants: dict[str, Array]) -> None:
    gain, shift, mean, variance = (constants[name].astype(np.float32) for name in norm.input[1:])
    settings = {attribute.name: attribute.f for attribute in norm.attribute}
    factor = gain / np.sqrt(np.add(variance, settings.get("epsilon", _DEFAULT_EPSILON)))

    _, weights_name, *bias_names = convolution.input
    weights = constants[weights_name]
    bias = constants[bias_names[0]] if any(bias_names) else 0
    constants[weights_name] = (weights.T * factor).T.astype(weights.dtype)
    # The convolution may have had no bias, so its new one takes the shift's name.
    _, _, shift_name, _, _ = norm.input
    constants[shift_name] = (shift + (bias - mean) * factor).astype(weights.dtype)
    convolution.input[2:] = [shift_name]
    convolution.output[0] = norm.output[0]
