"""Cutting the graphs so that a CPU computes nothing twice, and nothing that is not wanted.

Retrieval and translation start with the same frozen stem, and until fine-tuning they have the same
whole encoder. Tracking wants translation's maps without the regressor that follows them.
"""

import hashlib
from collections.abc import Collection, Sequence

import onnx
from onnx import helper

from fs6d_edge.export.gpu_rewrites import element_types

_SHARED = "shared_features"


def share_encoder(translation: onnx.ModelProto, retrieval: onnx.ModelProto) -> None:
    """`translation` gives its last activation in common as an output, and `retrieval` takes it."""
    theirs = {digest: name for name, digest in _digests(translation.graph).items()}
    graph = retrieval.graph
    ours = _digests(graph)
    common = [
        n.output[0] for n in graph.node if n.op_type == "Relu" and ours[n.output[0]] in theirs
    ]
    # A cut inside a residual block would leave its shortcut to be computed again.
    for cut in reversed(common):
        nodes = _needed(graph, [value.name for value in graph.output], {cut})
        if all(node.op_type == "Shape" for node in nodes if "crops" in node.input):
            break
    else:
        return
    kind = next(t.data_type for t in graph.initializer if len(t.dims) == 4)
    shared = helper.make_tensor_value_info(_SHARED, kind, [None] * 4)
    translation.graph.node.append(helper.make_node("Identity", [theirs[ours[cut]]], [_SHARED]))
    translation.graph.output.append(shared)
    nodes = [helper.make_node("Identity", [_SHARED], [cut]), *nodes]
    graph.CopyFrom(_part(graph, nodes, [*graph.input, shared], list(graph.output)))


def split_off(model: onnx.ModelProto, output: str) -> onnx.ModelProto:
    """A model of the nodes that only `output` needs. `model` loses them, and gives their inputs."""
    graph = model.graph
    others = [value for value in graph.output if value.name != output]
    head = _needed(graph, [value.name for value in others], ())
    made = {name for node in head if node.op_type != "Constant" for name in node.output}
    tail = _needed(graph, [output], made)
    types = element_types(model)
    crossing = sorted(made & {name for node in tail for name in node.input})
    links = [helper.make_tensor_value_info(name, types[name], None) for name in crossing]
    split = _part(graph, tail, links, [value for value in graph.output if value.name == output])
    graph.CopyFrom(_part(graph, head, list(graph.input), others + links))
    return helper.make_model(split, ir_version=model.ir_version, opset_imports=model.opset_import)


def _part(
    graph: onnx.GraphProto,
    nodes: list[onnx.NodeProto],
    inputs: list[onnx.ValueInfoProto],
    outputs: list[onnx.ValueInfoProto],
) -> onnx.GraphProto:
    used = {name for node in nodes for name in node.input}
    weights = [tensor for tensor in graph.initializer if tensor.name in used]
    return helper.make_graph(nodes, graph.name, inputs, outputs, weights)


def _digests(graph: onnx.GraphProto) -> dict[str, bytes]:
    """For each tensor, a hash of how it is computed that does not depend on names."""
    digests = {value.name: value.name.encode() for value in graph.input}
    digests |= {t.name: hashlib.sha256(t.raw_data).digest() for t in graph.initializer}
    for node in graph.node:
        settings = [a.t.raw_data or a.SerializeToString() for a in node.attribute]
        recipe = [node.op_type.encode(), *settings, *(digests.get(n, b"") for n in node.input)]
        digest = hashlib.sha256(b"".join(recipe)).digest()
        digests |= {name: digest + bytes([n]) for n, name in enumerate(node.output)}
    return digests


def _needed(
    graph: onnx.GraphProto, outputs: Sequence[str], given: Collection[str]
) -> list[onnx.NodeProto]:
    """The nodes that lead to `outputs`, once the tensors `given` need not be computed."""
    wanted = set(outputs)
    nodes = []
    for node in reversed(graph.node):
        if node.output[0] not in given and wanted.intersection(node.output):
            wanted.update(node.input)
            nodes.append(node)
    return nodes[::-1]
