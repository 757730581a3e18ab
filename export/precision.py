"""A bundle's FP16 graphs in the precision asked for, without torch."""

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, numpy_helper

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError
from fs6d_edge.core.graphs import GRAPHS, Precision


def graphs_at(bundle: Bundle, precision: Precision) -> dict[str, bytes]:
    if precision == "fp16":
        return {name: bundle.graph(name) for name in GRAPHS}
    try:
        return {name: widen(bundle.graph(name)).SerializeToString() for name in GRAPHS}
    except DecodeError as error:
        raise BundleError(
            f"A graph in {bundle.source} is damaged. Copy the bundle again."
        ) from error


def widen(half: bytes) -> onnx.ModelProto:
    """Every FP16 tensor and cast becomes FP32."""
    model = onnx.load_model_from_string(half)
    graph = model.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_type == TensorProto.FLOAT16:
            values = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
    return model
