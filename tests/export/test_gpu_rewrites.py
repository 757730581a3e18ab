"""What each GPU runtime needs of a graph, for the demo and for the released format-1 bundle."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from fs6d_edge.core.graphs import CODEBOOK_TENSORS, GRAPHS, TENSORS
from fs6d_edge.export.gpu_rewrites import element_types
from fs6d_edge.export.precision import graphs_at, graphs_for_cuda_provider


@pytest.fixture(scope="module")
def int8(trained):
    return checked(graphs_at(trained, "int8"), "int8")


def checked(graphs, precision):
    """The models, once they are known to be valid and to keep the contract of core.graphs."""
    models = {name: onnx.load_model_from_string(data) for name, data in graphs.items()}
    assert models.keys() == GRAPHS.keys()
    for name, model in models.items():
        onnx.checker.check_model(model, full_check=True)
        values = [*model.graph.input, *model.graph.output]
        assert tuple(value.name for value in values) == GRAPHS[name].inputs + GRAPHS[name].outputs
        for value in values:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            assert dtype == TENSORS[value.name].dtype(precision)
    return models


def nodes_of(model, *operators):
    return [node for node in model.graph.node if node.op_type in operators]


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_pixels_feed_only_a_cast(trained, precision):
    readers = [
        node.op_type
        for model in checked(graphs_at(trained, precision), precision).values()
        for node in model.graph.node
        if "image" in node.input or "crops" in node.input
    ]
    assert readers == ["Cast"] * 3


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_cuda_provider_samples_in_fp32_at_opset_18(trained, precision):
    models = checked(graphs_for_cuda_provider(trained, precision), precision)
    assert {model.opset_import[0].version for model in models.values()} == {18}
    types = element_types(models["verification"])
    samplers = nodes_of(models["verification"], "GridSample")
    assert {types[node.output[0]] for node in samplers} == {TensorProto.FLOAT}


def test_int8_is_signed_and_symmetric_with_scales_that_are_normal_in_fp16(int8):
    for name in ("detector", "retrieval", "translation"):
        graph = int8[name].graph
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        pairs = nodes_of(int8[name], "QuantizeLinear", "DequantizeLinear")
        assert pairs
        for node in pairs:
            source, scale_name, zero_name = node.input
            scale = constants[scale_name]
            zero = constants[zero_name]
            assert zero.dtype == np.int8
            assert not zero.any()
            assert scale.dtype == np.float16
            assert scale.min() >= 2**-14
            # Weights have a scale for each channel, and an activation has one.
            assert scale.ndim == (1 if source in constants else 0)


def test_int8_leaves_no_layer_in_fp32_and_casts_no_whole_codebook(int8):
    for model in int8.values():
        types = element_types(model)
        layers = nodes_of(model, "Conv", "Gemm", "MatMul")
        assert {types[node.output[0]] for node in layers} == {TensorProto.FLOAT16}
        assert not {node.input[0] for node in nodes_of(model, "Cast")} & {*CODEBOOK_TENSORS}


def test_each_residual_add_has_its_skip_input_quantised_and_its_branch_not(int8):
    count = 0
    for model in int8.values():
        dequantised = {node.output[0] for node in nodes_of(model, "DequantizeLinear")}
        quantised = [node for node in nodes_of(model, "Conv") if node.input[1] in dequantised]
        results = {node.output[0] for node in quantised}
        for add in nodes_of(model, "Add"):
            if results & {*add.input}:
                assert sum(name in dequantised for name in add.input) == 1
                count += 1
    assert count
