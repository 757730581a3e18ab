"""INT8 graphs from FP32 ones and recorded activation ranges, without torch.

TensorRT takes only signed, symmetric Q/DQ and fuses from each convolution's input. ONNX Runtime's
CPU kernels are fast only with unsigned activations, and need a convolution's output quantised too.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.graphs import Form

# The layers nearest each output stay in float: an outline is read to a fraction of a pixel.
_QUANTISED = re.compile(r"net\.(trunk|encoder|middle|context|merge\.0|viewpoint\.local)")
_MOVES_VALUES, _MIXES_VALUES = ("MaxPool", "Resize"), ("Add", "Concat")


def quantise(model: onnx.ModelProto, ranges: Mapping[str, Sequence[float]], form: Form) -> None:
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = _fold_batch_norms(list(graph.node), constants)
    spans = _activations(nodes, ranges, form)
    rewritten: list[NodeProto] = []
    for node in nodes:
        if _is_quantised(node):
            rewritten += _dequantised_weights(node, constants, spans[node.input[0]], form)
        node.input[:] = [f"{name}.dq" if name in spans else name for name in node.input]
        rewritten.append(node)
        if (name := node.output[0]) in spans:
            pair = [f"{name}.scale", f"{name}.zero"]
            constants.update(zip(pair, _grid(spans[name], form), strict=True))
            rewritten.append(helper.make_node("QuantizeLinear", [name, *pair], [f"{name}.q"]))
            rewritten.append(
                helper.make_node("DequantizeLinear", [f"{name}.q", *pair], [f"{name}.dq"])
            )
    used = {name for node in rewritten for name in node.input}
    tensors = [numpy_helper.from_array(a, name) for name, a in constants.items() if name in used]
    graph.CopyFrom(helper.make_graph(rewritten, graph.name, graph.input, graph.output, tensors))


def _is_quantised(node: NodeProto) -> bool:
    return node.op_type == "Conv" and bool(_QUANTISED.match(node.input[1]))


def _fold_batch_norms(nodes: list[NodeProto], constants: dict[str, Array]) -> list[NodeProto]:
    """In these networks each follows a convolution that has no bias."""
    makers = {node.output[0]: node for node in nodes}
    for norm in (node for node in nodes if node.op_type == "BatchNormalization"):
        conv, (gain, shift, mean, variance) = (
            makers[norm.input[0]],
            (constants[name] for name in norm.input[1:]),
        )
        epsilon = next((a.f for a in norm.attribute if a.name == "epsilon"), 1e-5)
        gain = gain / np.sqrt(np.add(variance, epsilon))
        constants[conv.input[1]] = constants[conv.input[1]] * gain[:, None, None, None]
        constants[norm.input[2]] = shift - mean * gain
        conv.input[2:], conv.output[0] = [norm.input[2]], norm.output[0]
    return [node for node in nodes if node.op_type != "BatchNormalization"]


def _activations(
    nodes: list[NodeProto], ranges: Mapping[str, Sequence[float]], form: Form
) -> dict[str, Sequence[float]]:
    """The tensors to quantise, with their ranges."""
    readers = Counter(name for node in nodes for name in node.input)
    rectified = {n.input[0]: n.output[0] for n in nodes if n.op_type == "Relu"}
    spans: dict[str, Sequence[float]] = {}
    for node in nodes:
        made = node.output[0]
        result = rectified.get(made, made) if readers[made] == 1 else made
        if _is_quantised(node):
            spans.setdefault(node.input[0], ranges[node.input[0]])
        if form == "tensorrt":
            continue
        if node.op_type in _MOVES_VALUES and node.input[0] in spans:
            spans[made] = spans[node.input[0]]
        elif _is_quantised(node) or (
            node.op_type in _MIXES_VALUES and spans.keys() >= {*node.input}
        ):
            spans[result] = ranges[result]
    return spans


def _grid(span: Sequence[float], form: Form) -> tuple[Array, Array]:
    """Scale and zero point."""
    low, high = min(span[0], 0.0), max(span[1], 1e-6)
    if form == "tensorrt":
        return np.array(max(-low, high) / 127, np.float32), np.array(0, np.int8)
    scale = (high - low) / 255
    return np.array(scale, np.float32), np.array(round(-low / scale), np.uint8)


def _dequantised_weights(
    conv: NodeProto, constants: dict[str, Array], span: Sequence[float], form: Form
) -> list[NodeProto]:
    """For each output channel. TensorRT takes no INT32 bias, and the CPU kernel no other."""
    scale = np.abs(constants[conv.input[1]]).max((1, 2, 3)).clip(1e-4) / np.float32(127)
    grids: list[tuple[Array, type]] = [(scale, np.int8)]
    if form == "cpu":
        grids.append((scale * _grid(span, form)[0], np.int32))
    nodes = []
    for name, (step, dtype) in zip(conv.input[1:], grids, strict=False):
        stored = [f"{name}.q", f"{name}.scale", f"{name}.zero"]
        values: Array = np.rint(constants[name].T / step).T.astype(dtype)
        constants.update(zip(stored, (values, step, np.zeros(len(step), dtype)), strict=True))
        nodes.append(helper.make_node("DequantizeLinear", stored, [name], axis=0))
        del constants[name]
    return nodes
