"""What each GPU runtime needs of a graph, for the demo and for a bundle of the first format."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from fs6d_edge import DEMO_BUNDLE
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, GRAPHS, TENSORS
from fs6d_edge.export.gpu_rewrites import element_types
from fs6d_edge.export.precision import graphs_at, graphs_for_cuda_provider

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1.fs6d"


@pytest.fixture(scope="module", params=[DEMO_BUNDLE, FORMAT_1], ids=lambda path: path.stem)
def bundle(request):
    return Bundle.load(request.param)


@pytest.fixture(scope="module")
def int8(bundle):
    return checked(graphs_at(bundle, "int8"), "int8")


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


def nodes_of(model, operator):
    return [node for node in model.graph.node if node.op_type == operator]


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_pixels_feed_only_a_cast(bundle, precision):
    readers = [
        node.op_type
        for model in checked(graphs_at(bundle, precision), precision).values()
        for node in model.graph.node
        if {"image", "crops"} & {*node.input}
    ]
    assert readers == ["Cast"] * 3


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_cuda_provider_samples_in_fp32_at_opset_18(bundle, precision):
    models = checked(graphs_for_cuda_provider(bundle, precision), precision)
    assert {model.opset_import[0].version for model in models.values()} == {18}
    types = element_types(models["verification"])
    samplers = nodes_of(models["verification"], "GridSample")
    assert {types[node.output[0]] for node in samplers} == {TensorProto.FLOAT}


def test_int8_is_signed_and_symmetric_with_scales_that_are_normal_in_fp16(int8):
    for name in ("detector", "retrieval", "translation"):
        graph = int8[name].graph
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        pairs = [node for node in graph.node if node.op_type.endswith("uantizeLinear")]
        assert pairs
        for node in pairs:
            scale, zero = (constants[name] for name in node.input[1:])
            assert zero.dtype == np.int8 and not zero.any()
            assert scale.dtype == np.float16 and scale.min() >= 2**-14
            assert scale.ndim == (node.input[0] in constants)


def test_int8_leaves_no_layer_in_fp32_and_casts_no_whole_codebook(int8):
    for model in int8.values():
        types = element_types(model)
        layers = [node for kind in ("Conv", "Gemm", "MatMul") for node in nodes_of(model, kind)]
        assert {types[node.output[0]] for node in layers} == {TensorProto.FLOAT16}
        assert not {node.input[0] for node in nodes_of(model, "Cast")} & {*CODEBOOK_TENSORS}


def test_each_residual_add_has_its_skip_input_quantised_and_its_branch_not(int8):
    count = 0
    for model in int8.values():
        dequantised = {node.output[0] for node in nodes_of(model, "DequantizeLinear")}
        results = {n.output[0] for n in nodes_of(model, "Conv") if n.input[1] in dequantised}
        for add in nodes_of(model, "Add"):
            if results & {*add.input}:
                assert sum(name in dequantised for name in add.input) == 1
                count += 1
    assert count
