"""Cutting the graphs so that a CPU computes nothing twice, and nothing that is not wanted.

Retrieval and translation start with the same frozen stem, and until fine-tuning they have the same
whole encoder. Tracking wants translation's maps without the regressor that follows them.
"""

import hashlib
from collections.abc import Collection, Iterable, Sequence

import onnx
from onnx import helper

from fs6d_edge.export.gpu_rewrites import element_types

_SHARED = "shared_features"
# The number of axes of a batch of feature maps, and of a convolution's weights.
_MAP_AXES = 4


def share_encoder(translation: onnx.ModelProto, retrieval: onnx.ModelProto) -> None:
    """`translation` gives its last activation in common as an output, and `retrieval` takes it."""
    graph = retrieval.graph
    twins = _common_activations(graph, translation.graph)
    cut = next((name for name in reversed(twins) if _is_clean_cut(graph, name)), None)
    if cut is None:
        return
    weights = next(tensor for tensor in graph.initializer if len(tensor.dims) == _MAP_AXES)
    shared = helper.make_tensor_value_info(_SHARED, weights.data_type, [None] * _MAP_AXES)
    translation.graph.node.append(helper.make_node("Identity", [twins[cut]], [_SHARED]))
    translation.graph.output.append(shared)
    nodes = [helper.make_node("Identity", [_SHARED], [cut]), *_needed(graph, graph.output, {cut})]
    graph.CopyFrom(_subgraph(graph, nodes, [*graph.input, shared], graph.output))


def split_off(model: onnx.ModelProto, output: str) -> onnx.ModelProto:
    """A model of the nodes that only `output` needs. `model` loses them, and gives their inputs."""
    graph = model.graph
    head_outputs = [value for value in graph.output if value.name != output]
    tail_outputs = [value for value in graph.output if value.name == output]
    head = _needed(graph, head_outputs, ())
    # A constant that both need is kept in both.
    computed = {name for node in head if node.op_type != "Constant" for name in node.output}
    tail = _needed(graph, tail_outputs, computed)

    types = element_types(model)
    crossing = sorted(computed & _inputs_of(tail))
    links = [helper.make_tensor_value_info(name, types[name], None) for name in crossing]
    split = _subgraph(graph, tail, links, tail_outputs)
    graph.CopyFrom(_subgraph(graph, head, graph.input, head_outputs + links))
    return helper.make_model(split, ir_version=model.ir_version, opset_imports=model.opset_import)


def _common_activations(graph: onnx.GraphProto, other: onnx.GraphProto) -> dict[str, str]:
    """The result of each Relu of `graph` that `other` computes too, in order, to its name there."""
    digests = _digests(graph)
    other_names = {digest: name for name, digest in _digests(other).items()}
    activations = [node.output[0] for node in graph.node if node.op_type == "Relu"]
    return {
        name: other_names[digests[name]] for name in activations if digests[name] in other_names
    }


def _is_clean_cut(graph: onnx.GraphProto, tensor: str) -> bool:
    """Whether, given `tensor`, only the crops' shape is read. Inside a residual block it is not."""
    nodes = _needed(graph, graph.output, {tensor})
    return all(node.op_type == "Shape" for node in nodes if "crops" in node.input)


def _subgraph(
    graph: onnx.GraphProto,
    nodes: list[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
) -> onnx.GraphProto:
    used = _inputs_of(nodes)
    weights = [tensor for tensor in graph.initializer if tensor.name in used]
    return helper.make_graph(nodes, graph.name, inputs, outputs, weights)


def _inputs_of(nodes: list[onnx.NodeProto]) -> set[str]:
    return {name for node in nodes for name in node.input}


def _digests(graph: onnx.GraphProto) -> dict[str, bytes]:
    """For each tensor, a hash of how it is computed that does not depend on names."""
    digests = {value.name: value.name.encode() for value in graph.input}
    for tensor in graph.initializer:
        digests[tensor.name] = hashlib.sha256(tensor.raw_data).digest()
    for node in graph.node:
        recipe = hashlib.sha256(node.op_type.encode())
        for attribute in node.attribute:
            # A constant counts by its values, since its tensor has a name.
            recipe.update(attribute.t.raw_data or attribute.SerializeToString())
        for name in node.input:
            recipe.update(digests.get(name, b""))
        for position, name in enumerate(node.output):
            digests[name] = recipe.digest() + bytes([position])
    return digests


def _needed(
    graph: onnx.GraphProto, outputs: Iterable[onnx.ValueInfoProto], given: Collection[str]
) -> list[onnx.NodeProto]:
    """The nodes that lead to `outputs`, once the tensors `given` need not be computed."""
    wanted = {value.name for value in outputs}
    nodes = []
    for node in reversed(graph.node):
        if node.output[0] not in given and wanted.intersection(node.output):
            wanted.update(node.input)
            nodes.append(node)
    return nodes[::-1]
