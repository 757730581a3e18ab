"""Rewrites of a stored graph that keep its meaning and suit it to a GPU's runtime.

Each finds its nodes by operator and type, so it holds for any network and any bundle's format.
"""

from collections.abc import Iterable

import onnx
from onnx import NodeProto, TensorProto, helper, shape_inference

_CUDA_OPSET = 18
# What opset 19 added to each operator, with the value that means what opset 18 does.
_NEWER_ATTRIBUTES = {("Cast", "saturate"): 1, ("AveragePool", "dilations"): [1, 1]}
# Operators that pass on some of their first input's values, unchanged.
_SELECTS_VALUES = ("Gather", "Reshape")


def read_shapes_after_cast(model: onnx.ModelProto) -> None:
    """Leave each uint8 input with a Cast as its only reader, which is all that TensorRT allows."""
    graph = model.graph
    for value in graph.input:
        if value.type.tensor_type.elem_type != TensorProto.UINT8:
            continue
        readers = [node for node in graph.node if value.name in node.input]
        cast = next((node for node in readers if node.op_type == "Cast"), None)
        if cast is None:
            continue
        for node in readers:
            if node.op_type == "Shape":
                node.input[0] = cast.output[0]
        # Nodes must be in order, and the Shapes now come after the Cast.
        others = [node for node in graph.node if node.output != cast.output]
        _replace_nodes(graph, [cast, *others])


def sample_in_fp32(model: onnx.ModelProto) -> None:
    """Put casts around each FP16 GridSample. ONNX Runtime's CUDA kernel is for FP32 alone."""
    graph = model.graph
    if not any(node.op_type == "GridSample" for node in graph.node):
        return
    types = element_types(model)
    nodes = []
    for node in graph.node:
        result = node.output[0]
        if node.op_type != "GridSample" or types[result] != TensorProto.FLOAT16:
            nodes.append(node)
            continue
        for position, name in enumerate(node.input):
            node.input[position] = f"{result}.input{position}"
            nodes.append(_cast(name, node.input[position], TensorProto.FLOAT))
        node.output[0] = f"{result}.fp32"
        nodes.append(node)
        nodes.append(_cast(node.output[0], result, TensorProto.FLOAT16))
    _replace_nodes(graph, nodes)


def lower_opset(model: onnx.ModelProto) -> None:
    """Go to opset 18. ONNX Runtime 1.23 has no CUDA kernel for 19's Resize and AveragePool."""
    for node in model.graph.node:
        for attribute in list(node.attribute):
            neutral = _NEWER_ATTRIBUTES.get((node.op_type, attribute.name))
            if neutral is not None and helper.get_attribute_value(attribute) == neutral:
                node.attribute.remove(attribute)
    for opset in model.opset_import:
        if not opset.domain:
            opset.version = min(opset.version, _CUDA_OPSET)


def widen_interface(model: onnx.ModelProto) -> None:
    """Make an FP16 graph take and give FP32, while it still computes in FP16."""
    graph = model.graph
    halves = {name: f"{name}.fp16" for name in _widen_values(graph.output)}
    for node in graph.node:
        node.input[:] = [halves.get(name, name) for name in node.input]
        node.output[:] = [halves.get(name, name) for name in node.output]
    output_casts = [_cast(half, name, TensorProto.FLOAT) for name, half in halves.items()]
    nodes = _with_input_casts(graph.node, _widen_values(graph.input))
    _replace_nodes(graph, nodes + output_casts)


def element_types(model: onnx.ModelProto) -> dict[str, int]:
    """The ONNX type of each tensor that a node makes."""
    graph = shape_inference.infer_shapes(model).graph
    values = (*graph.value_info, *graph.output)
    return {value.name: value.type.tensor_type.elem_type for value in values}


def _with_input_casts(nodes: Iterable[NodeProto], inputs: list[str]) -> list[NodeProto]:
    """The nodes, with the FP32 `inputs` cast to FP16 where they are first computed with.

    That is after rows have been picked from them, so no run casts a whole codebook.
    """
    wide = set(inputs)
    halves: dict[str, str] = {}
    rewritten = []
    for node in nodes:
        if node.op_type in _SELECTS_VALUES and node.input[0] in wide:
            wide.add(node.output[0])
        elif node.op_type != "Shape":
            for name in node.input:
                if name in wide and name not in halves:
                    halves[name] = f"{name}.fp16"
                    rewritten.append(_cast(name, halves[name], TensorProto.FLOAT16))
            node.input[:] = [halves.get(name, name) for name in node.input]
        rewritten.append(node)
    return rewritten


def _widen_values(values: Iterable[onnx.ValueInfoProto]) -> list[str]:
    """Declare the FP16 ones FP32, and give their names."""
    halves = [value for value in values if value.type.tensor_type.elem_type == TensorProto.FLOAT16]
    for value in halves:
        value.type.tensor_type.elem_type = TensorProto.FLOAT
    return [value.name for value in halves]


def _cast(source: str, result: str, element_type: int) -> NodeProto:
    return helper.make_node("Cast", [source], [result], to=element_type)


def _replace_nodes(graph: onnx.GraphProto, nodes: list[NodeProto]) -> None:
    copies = onnx.GraphProto(node=nodes)
    del graph.node[:]
    graph.node.extend(copies.node)
