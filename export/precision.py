"""A bundle's FP16 graphs in the precision asked for, without torch."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.shape_inference import InferenceError

from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BundleError, brief
from fs6d_edge.core.graphs import GRAPHS, Int8Form, Precision
from fs6d_edge.export import gpu_rewrites
from fs6d_edge.export.int8 import quantise
from fs6d_edge.export.sharing import share_encoder, split_off
from fs6d_edge.export.stored_graphs import constant_tensors, node_attributes, read_graph
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend

_WITH_ENCODER = ("translation", "retrieval")


def on_cpu(bundle: Bundle, precision: Precision, form: Int8Form = "cpu") -> OnnxCpuBackend:
    """A CPU backend that runs the graphs as `form`'s runtime would be given them."""
    graphs = graphs_at(bundle, precision, form, shared=form == "cpu")
    if precision == "int8" and form == "tensorrt":
        # ONNX Runtime would quantise each bias with a product of FP16 scales, which underflows.
        graphs = {name: widened(graph) for name, graph in graphs.items()}
    return OnnxCpuBackend(graphs, precision, bundle.codebook.tensors())


def graphs_at(
    bundle: Bundle, precision: Precision, form: Int8Form = "tensorrt", shared: bool = False
) -> dict[str, bytes]:
    """Each graph by name, for `form`'s runtime. With `shared`, they are cut: see export.sharing."""
    derived: dict[str, bytes] = {}
    with _noticing_damage(bundle):
        for name, model in _stored_graphs(bundle, shared):
            _convert(model, bundle, name, precision, form)
            if shared and name == "translation":
                derived["regressor"] = split_off(model, "translation_code").SerializeToString()
            derived[name] = model.SerializeToString()
    return dict(sorted(derived.items()))


def graphs_for_cuda_provider(bundle: Bundle, precision: Precision) -> dict[str, bytes]:
    """Each graph by name, with no node that ONNX Runtime lacks a CUDA kernel for."""
    derived = {}
    with _noticing_damage(bundle):
        for name, model in _stored_graphs(bundle, shared=False):
            _convert(model, bundle, name, precision, "tensorrt")
            gpu_rewrites.sample_in_fp32(model)
            gpu_rewrites.lower_opset(model)
            derived[name] = model.SerializeToString()
    return derived


def _stored_graphs(bundle: Bundle, shared: bool) -> Iterator[tuple[str, onnx.ModelProto]]:
    """The largest first, and as few at a time as can be, to keep the peak of memory low."""
    if shared:
        pair = {name: read_graph(bundle, name) for name in _WITH_ENCODER}
        share_encoder(pair["translation"], pair["retrieval"])
        for name in _WITH_ENCODER:
            yield name, pair.pop(name)
    else:
        for name in _WITH_ENCODER:
            yield name, read_graph(bundle, name)
    for name in GRAPHS:
        if name not in _WITH_ENCODER:
            yield name, read_graph(bundle, name)


def _convert(
    model: onnx.ModelProto, bundle: Bundle, name: str, precision: Precision, form: Int8Form
) -> None:
    # What INT8 leaves in floating point is fastest in FP16 on a GPU, and in FP32 on a CPU.
    int8_for_gpu = precision == "int8" and form == "tensorrt"
    if precision != "fp16" and not int8_for_gpu:
        widen(model)
    if precision == "int8":
        quantise(model, bundle.notes.activation_ranges[name], form)
    if int8_for_gpu:
        gpu_rewrites.widen_interface(model)
    if form == "tensorrt":
        gpu_rewrites.read_shapes_after_cast(model)


@contextmanager
def _noticing_damage(bundle: Bundle) -> Iterator[None]:
    try:
        yield
    except (LookupError, ValueError, TypeError, InferenceError) as error:
        raise BundleError(
            f"The graphs in {bundle.source} are damaged ({brief(error)}). Copy the bundle again."
        ) from error


def widened(graph: bytes) -> bytes:
    """A serialised model, with the same values in FP32."""
    model = onnx.load_model_from_string(graph)
    widen(model)
    return model.SerializeToString()


def widen(model: onnx.ModelProto) -> None:
    """Every FP16 tensor and cast becomes FP32."""
    graph = model.graph
    for tensor in constant_tensors(graph):
        if tensor.data_type == TensorProto.FLOAT16:
            values = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    for attribute in node_attributes(graph):
        # A Cast holds its type in the attribute "to".
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
