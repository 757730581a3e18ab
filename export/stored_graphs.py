"""Reading a bundle's ONNX graphs, which may have come from anyone."""

import onnx
from google.protobuf.message import DecodeError

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError

# The fields of an attribute that hold graphs, or tensors that `constant_tensors` does not list.
_NESTING_FIELDS = {"g", "graphs", "tensors", "sparse_tensor", "sparse_tensors"}


def read_graph(bundle: Bundle, name: str) -> onnx.ModelProto:
    """Refuses what could make a runtime read other files or run other code."""
    try:
        model = onnx.load_model_from_string(bundle.graph(name))
    except DecodeError as error:
        raise BundleError(
            f"The {name} graph in {bundle.source} is damaged. Copy the bundle again."
        ) from error
    if not _is_self_contained(model):
        raise BundleError(
            f"The {name} graph in {bundle.source} has external data, subgraphs or custom "
            "operators, which fs6d-edge never writes. Get the bundle from a source that you trust."
        )
    return model


def node_attributes(graph: onnx.GraphProto) -> list[onnx.AttributeProto]:
    """The attributes of every node."""
    return [attribute for node in graph.node for attribute in node.attribute]


def constant_tensors(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    """The weights, and the tensor of each attribute, which is empty in most."""
    return [*graph.initializer, *(attribute.t for attribute in node_attributes(graph))]


def _is_self_contained(model: onnx.ModelProto) -> bool:
    graph = model.graph
    if model.functions or graph.sparse_initializer:
        return False
    if any(node.domain for node in graph.node):
        return False
    for attribute in node_attributes(graph):
        if any(field.name in _NESTING_FIELDS for field, _ in attribute.ListFields()):
            return False
    tensors = constant_tensors(graph)
    return not any(tensor.external_data or tensor.data_location for tensor in tensors)
