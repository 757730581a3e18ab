"""INT8 graphs from floating-point ones and recorded activation ranges, without torch.

TensorRT takes only signed, symmetric Q/DQ and fuses from each convolution's input. Its form is made
from an FP16 graph, since a scale's type is that of the layers around it. ONNX Runtime's CPU kernels
are fast only with unsigned activations, and need a convolution's output quantised too. Their form
is made from an FP32 graph.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.graphs import Int8Form
from fs6d_edge.core.notes import Ranges

# The layers nearest each output stay in float: an outline is read to a fraction of a pixel.
_QUANTISED = re.compile(r"net\.(trunk|encoder|middle|context|merge\.0|viewpoint\.local)")
_MOVES_VALUES = ("MaxPool", "Resize")
_MIXES_VALUES = ("Add", "Concat")
# A smaller FP16 number is subnormal: it has few digits, and its reciprocal can overflow.
_LEAST_FP16_SCALE = float(np.finfo(np.float16).smallest_normal)


def quantise(model: onnx.ModelProto, ranges: Ranges, form: Int8Form) -> None:
    """Put Q/DQ nodes around the chosen convolutions of `model`."""
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = _fold_batch_norms(list(graph.node), constants)
    spans = (_tensorrt_activations if form == "tensorrt" else _cpu_activations)(nodes, ranges)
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
    """The nodes, less each BatchNorm that could become part of the convolution before it."""
    readers = Counter(name for node in nodes for name in node.input)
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


def _fold(norm: NodeProto, convolution: NodeProto, constants: dict[str, Array]) -> None:
    gain, shift, mean, variance = (constants[name].astype(np.float32) for name in norm.input[1:])
    epsilon = next((a.f for a in norm.attribute if a.name == "epsilon"), 1e-5)
    factor = gain / np.sqrt(np.add(variance, epsilon))
    weights = constants[convolution.input[1]]
    bias = constants[convolution.input[2]] if any(convolution.input[2:]) else 0
    constants[convolution.input[1]] = (weights.T * factor).T.astype(weights.dtype)
    constants[norm.input[2]] = (shift + (bias - mean) * factor).astype(weights.dtype)
    convolution.input[2:] = [norm.input[2]]
    convolution.output[0] = norm.output[0]


def _tensorrt_activations(nodes: list[NodeProto], ranges: Ranges) -> dict[str, Sequence[float]]:
    """Each chosen convolution's input, and the skip input of an Add that follows one.

    With the skip in INT8, TensorRT fuses the convolution, the Add and what comes next.
    """
    names = [node.input[0] for node in nodes if _is_quantised(node)]
    results = {node.output[0] for node in nodes if _is_quantised(node)}
    depths: Counter[str] = Counter()  # the most convolutions on a path to each tensor
    for node in nodes:
        depth = max((depths[name] for name in node.input), default=0) + (node.op_type == "Conv")
        depths.update(dict.fromkeys(node.output, depth))
        if node.op_type == "Add":
            skip, branch = sorted(node.input, key=depths.__getitem__)
            if branch in results and skip in ranges:
                names.append(skip)
    return {name: ranges[name] for name in names}


def _cpu_activations(nodes: list[NodeProto], ranges: Ranges) -> dict[str, Sequence[float]]:
    """Each chosen convolution's input and output, and all that lies between two of them."""
    readers = Counter(name for node in nodes for name in node.input)
    rectified = {node.input[0]: node.output[0] for node in nodes if node.op_type == "Relu"}
    spans: dict[str, Sequence[float]] = {}
    for node in nodes:
        made = node.output[0]
        result = rectified.get(made, made) if readers[made] == 1 else made
        if _is_quantised(node):
            spans.setdefault(node.input[0], ranges[node.input[0]])
            spans[result] = ranges[result]
        elif node.op_type in _MOVES_VALUES and node.input[0] in spans:
            spans[made] = spans[node.input[0]]
        elif node.op_type in _MIXES_VALUES and spans.keys() >= {*node.input}:
            spans[result] = ranges[result]
    return spans


def _grid(span: Sequence[float], form: Int8Form) -> tuple[Array, Array]:
    """An activation's scale and zero point."""
    low = min(span[0], 0.0)
    high = max(span[1], 1e-6)
    if form == "tensorrt":
        return _fp16_scale(np.array(max(-low, high))), np.array(0, np.int8)
    scale = (high - low) / 255
    return np.array(scale, np.float32), np.array(round(-low / scale), np.uint8)


def _fp16_scale(greatest: Array) -> Array:
    return np.array(np.maximum(greatest / 127, _LEAST_FP16_SCALE), np.float16)


def _dequantised_weights(
    convolution: NodeProto, constants: dict[str, Array], span: Sequence[float], form: Int8Form
) -> list[NodeProto]:
    """For each output channel. TensorRT takes no INT32 bias, and the CPU kernel no other."""
    weights = constants[convolution.input[1]].astype(np.float32)
    greatest = np.abs(weights).reshape(len(weights), -1).max(1)
    grids: list[tuple[Array, type]]
    if form == "tensorrt":
        grids = [(_fp16_scale(greatest), np.int8)]
    else:
        scale = greatest.clip(1e-4) / np.float32(127)
        grids = [(scale, np.int8), (scale * _grid(span, form)[0], np.int32)]
    nodes = []
    for name, (step, dtype) in zip(convolution.input[1:], grids, strict=False):
        stored = [f"{name}.q", f"{name}.scale", f"{name}.zero"]
        values: Array = np.rint(constants.pop(name).astype(np.float32).T / step).T.astype(dtype)
        constants.update(zip(stored, (values, step, np.zeros(len(step), dtype)), strict=True))
        nodes.append(helper.make_node("DequantizeLinear", stored, [name], axis=0))
    return nodes
