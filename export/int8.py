"""INT8 graphs from floating-point ones and recorded activation ranges, without torch.

TensorRT takes only signed, symmetric Q/DQ and fuses from each convolution's input. Its form is made
from an FP16 graph, since a scale's type is that of the layers around it. ONNX Runtime's CPU kernels
are fast only with unsigned activations, and need a convolution's output quantised too. Their form
is made from an FP32 graph.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.graphs import Int8Form
from fs6d_edge.core.notes import Ranges
from fs6d_edge.export.batch_norms import count_readers, fold_batch_norms

# How the names of the chosen convolutions' weights begin. The layers nearest each output stay in
# float: an outline is read to a fraction of a pixel.
_QUANTISED_LAYERS = (
    "net.trunk",
    "net.encoder",
    "net.middle",
    "net.context",
    "net.merge.0",
    "net.viewpoint.local",
)
_MOVES_VALUES = ("MaxPool", "Resize")
_MIXES_VALUES = ("Add", "Concat")
# A convolution's inputs.
_ACTIVATION = 0
_WEIGHTS = 1
_BIAS = 2

_GREATEST_INT8 = 127
_GREATEST_UINT8 = 255
# An activation or a channel of weights that is all zeros still needs a scale above zero.
_LEAST_ACTIVATION = 1e-6
_LEAST_WEIGHT = 1e-4
# A smaller FP16 number is subnormal: it has few digits, and its reciprocal can overflow.
_LEAST_FP16_SCALE = float(np.finfo(np.float16).smallest_normal)


class _Grid(NamedTuple):
    """The whole number q stands for (q - zero) * scale, and has the type of `zero`."""

    scale: Array
    zero: Array


def quantise(model: onnx.ModelProto, ranges: Ranges, form: Int8Form) -> None:
    """Put Q/DQ nodes around the chosen convolutions of `model`."""
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = fold_batch_norms(list(graph.node), constants)
    if form == "tensorrt":
        spans = _tensorrt_activations(nodes, ranges)
    else:
        spans = _cpu_activations(nodes, ranges)
    grids = {name: _activation_grid(*span, form) for name, span in spans.items()}

    rewritten: list[NodeProto] = []
    for node in nodes:
        if _is_quantised(node):
            rewritten += _quantise_weights(node, constants, grids[node.input[_ACTIVATION]], form)
        node.input[:] = [f"{name}.dq" if name in grids else name for name in node.input]
        rewritten.append(node)
        result = node.output[0]
        if result in grids:
            rewritten += _quantise_activation(result, grids[result], constants)

    used = {name for node in rewritten for name in node.input}
    tensors = [numpy_helper.from_array(constants[name], name) for name in constants if name in used]
    graph.CopyFrom(helper.make_graph(rewritten, graph.name, graph.input, graph.output, tensors))


def _is_quantised(node: NodeProto) -> bool:
    return node.op_type == "Conv" and node.input[_WEIGHTS].startswith(_QUANTISED_LAYERS)


def _tensorrt_activations(nodes: list[NodeProto], ranges: Ranges) -> Ranges:
    """Each chosen convolution's input, and the skip input of an Add that follows one.

    With the skip in INT8, TensorRT fuses the convolution, the Add and what comes next.
    """
    convolutions = [node for node in nodes if _is_quantised(node)]
    names = [node.input[_ACTIVATION] for node in convolutions]
    results = {node.output[0] for node in convolutions}
    depths = _depths(nodes)
    for node in nodes:
        if node.op_type == "Add":
            skip, branch = sorted(node.input, key=lambda name: depths[name])
            if branch in results and skip in ranges:
                names.append(skip)
    return {name: ranges[name] for name in names}


def _depths(nodes: list[NodeProto]) -> Counter[str]:
    """The most convolutions on a path to each tensor."""
    depths: Counter[str] = Counter()
    for node in nodes:
        depth = max((depths[name] for name in node.input), default=0)
        if node.op_type == "Conv":
            depth += 1
        for name in node.output:
            depths[name] = depth
    return depths


def _cpu_activations(nodes: list[NodeProto], ranges: Ranges) -> Ranges:
    """Each chosen convolution's input and output, and all that lies between two of them."""
    readers = count_readers(nodes)
    rectified = {node.input[0]: node.output[0] for node in nodes if node.op_type == "Relu"}
    spans: Ranges = {}
    for node in nodes:
        made = node.output[0]
        # A Relu that is a tensor's only reader is fused into the kernel that makes it.
        result = rectified.get(made, made) if readers[made] == 1 else made
        if _is_quantised(node):
            source = node.input[_ACTIVATION]
            spans.setdefault(source, ranges[source])
            spans[result] = ranges[result]
        elif node.op_type in _MOVES_VALUES and node.input[0] in spans:
            spans[made] = spans[node.input[0]]
        elif node.op_type in _MIXES_VALUES and all(name in spans for name in node.input):
            spans[result] = ranges[result]
    return spans


def _activation_grid(least: float, greatest: float, form: Int8Form) -> _Grid:
    """The finest grid that holds zero, and all between the two values."""
    low = min(least, 0.0)
    high = max(greatest, _LEAST_ACTIVATION)
    if form == "tensorrt":
        return _Grid(_fp16_scale(np.array(max(-low, high))), np.array(0, np.int8))
    scale = (high - low) / _GREATEST_UINT8
    return _Grid(np.array(scale, np.float32), np.array(round(-low / scale), np.uint8))


def _fp16_scale(greatest: Array) -> Array:
    return np.array(np.maximum(greatest / _GREATEST_INT8, _LEAST_FP16_SCALE), np.float16)


def _quantise_activation(name: str, grid: _Grid, constants: dict[str, Array]) -> list[NodeProto]:
    """The nodes that round tensor NAME to `grid`, and give it as NAME.dq."""
    grid_names = _store_grid(name, grid, constants)
    return [
        helper.make_node("QuantizeLinear", [name, *grid_names], [f"{name}.q"]),
        helper.make_node("DequantizeLinear", [f"{name}.q", *grid_names], [f"{name}.dq"]),
    ]


def _quantise_weights(
    convolution: NodeProto, constants: dict[str, Array], input_grid: _Grid, form: Int8Form
) -> list[NodeProto]:
    """By output channel. TensorRT takes no INT32 bias, and the CPU kernel no other."""
    weights_name = convolution.input[_WEIGHTS]
    weights = constants[weights_name].astype(np.float32)
    greatest = np.abs(weights).reshape(len(weights), -1).max(1)
    if form == "tensorrt":
        return [_quantise_constant(weights_name, _fp16_scale(greatest), np.int8, constants)]
    scales = greatest.clip(_LEAST_WEIGHT) / np.float32(_GREATEST_INT8)
    nodes = [_quantise_constant(weights_name, scales, np.int8, constants)]
    if len(convolution.input) > _BIAS:
        bias_scales = scales * input_grid.scale
        nodes.append(_quantise_constant(convolution.input[_BIAS], bias_scales, np.int32, constants))
    return nodes


def _quantise_constant(
    name: str, scales: Array, dtype: type, constants: dict[str, Array]
) -> NodeProto:
    """Store constant `name` as whole numbers, and give the node that turns them back."""
    values = constants.pop(name).astype(np.float32)
    constants[f"{name}.q"] = np.rint(values.T / scales).T.astype(dtype)
    grid_names = _store_grid(name, _Grid(scales, np.zeros(len(scales), dtype)), constants)
    return helper.make_node("DequantizeLinear", [f"{name}.q", *grid_names], [name], axis=0)


def _store_grid(name: str, grid: _Grid, constants: dict[str, Array]) -> list[str]:
    """Add tensor `name`'s scale and zero point to `constants`, and give their names."""
    stored = {f"{name}.scale": grid.scale, f"{name}.zero": grid.zero}
    constants.update(stored)
    return list(stored)
