"""A bundle's FP16 graphs in the precision asked for, without torch."""

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, numpy_helper
from onnx.shape_inference import InferenceError

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError, brief
from fs6d_edge.core.graphs import GRAPHS, Form, Precision
from fs6d_edge.export.int8 import quantise
from fs6d_edge.export.sharing import share_encoder, split_off
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend


def on_cpu(bundle: Bundle, precision: Precision, form: Form = "cpu") -> OnnxCpuBackend:
    graphs = graphs_at(bundle, precision, form, shared=form == "cpu")
    return OnnxCpuBackend(graphs, precision, bundle.arrays("codebook"))


def graphs_at(
    bundle: Bundle, precision: Precision, form: Form = "tensorrt", shared: bool = False
) -> dict[str, bytes]:
    """`form` is of INT8. With `shared`, the graphs are cut for a CPU: see export.sharing."""
    try:
        return _derive(bundle, precision, form, shared)
    except (LookupError, ValueError, TypeError, InferenceError) as error:
        raise BundleError(
            f"The graphs in {bundle.source} are damaged ({brief(error)}). Copy the bundle again."
        ) from error


def _derive(bundle: Bundle, precision: Precision, form: Form, shared: bool) -> dict[str, bytes]:
    """One graph at a time, to keep the peak of memory low."""
    derived: dict[str, bytes] = {}
    pair = ["translation", "retrieval"]
    for names in (pair, *([name] for name in GRAPHS if name not in pair)):
        models = [read_graph(bundle, name) for name in names]
        if shared and names is pair:
            share_encoder(*models)
        for name in names:
            model = models.pop(0)
            if precision != "fp16":
                widen(model)
            if precision == "int8":
                quantise(model, bundle.notes["activation_ranges"][name], form)
            if shared and name == "translation":
                derived["regressor"] = split_off(model, "translation_code").SerializeToString()
            derived[name] = model.SerializeToString()
    return dict(sorted(derived.items()))


def read_graph(bundle: Bundle, name: str) -> onnx.ModelProto:
    """Refuses what could make a runtime read other files or run other code."""
    try:
        model = onnx.load_model_from_string(bundle.graph(name))
    except DecodeError as error:
        raise BundleError(
            f"The {name} graph in {bundle.source} is damaged. Copy the bundle again."
        ) from error
    graph = model.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    nested = {"g", "graphs", "tensors", "sparse_tensor", "sparse_tensors"}
    if (
        model.functions
        or graph.sparse_initializer
        or any(node.domain for node in graph.node)
        or any(field.name in nested for a in attributes for field, _ in a.ListFields())
        or any(tensor.external_data or tensor.data_location for tensor in _tensors(graph))
    ):
        raise BundleError(
            f"The {name} graph in {bundle.source} has external data, subgraphs or custom "
            "operators, which fs6d-edge never writes. Get the bundle from a source that you trust."
        )
    return model


def widen(model: onnx.ModelProto) -> None:
    """Every FP16 tensor and cast becomes FP32."""
    graph = model.graph
    for tensor in _tensors(graph):
        if tensor.data_type == TensorProto.FLOAT16:
            values = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT


def _tensors(graph: onnx.GraphProto) -> list[TensorProto]:
    return [*graph.initializer, *(a.t for node in graph.node for a in node.attribute)]
