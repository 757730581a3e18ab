from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from fs6d_edge import Fs6dError
from fs6d_edge.backends import open_backend
from fs6d_edge.core.graphs import GRAPHS
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.ranges import record_ranges
from fs6d_edge.export.reference import torch_outputs
from fs6d_edge.export.stored_networks import load_network
from fs6d_edge.runtime.backends.onnx_cpu import codebook_at
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.view import View
from tests.helpers import hiding


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_exported_files_are_valid_and_match_pytorch(cli, tmp_path, demo, precision):
    done = cli(
        "export", demo.source, "-o", "out", "--precision", precision, prelude=hiding("torch")
    )
    _, *rows = done.stdout.splitlines()
    percents_of_limit = [float(row.split()[-1].rstrip("%")) for row in rows]
    assert len(rows) == len(GRAPHS)
    assert 0 < max(percents_of_limit) < 20
    for name, spec in GRAPHS.items():
        model = onnx.load(tmp_path / f"out/{name}.onnx")
        onnx.checker.check_model(model, full_check=True)
        assert tuple(value.name for value in model.graph.input) == spec.inputs
        assert model.opset_import[0].version <= 19
        weight_types = {tensor.data_type for tensor in model.graph.initializer}
        assert (TensorProto.FLOAT16 in weight_types) == (precision == "fp16")


def test_graphs_match_pytorch_on_photographs(data, demo):
    frames = read_split(data / "lm", "train")[::120]
    views = [View(frame.read(), frame.camera) for frame in frames]
    crops = [
        take_crop(view, aim_at_box(view.camera, frame.truths[0].box))
        for view, frame in zip(views, frames, strict=True)
    ]
    of_another_shape = views[0].rgb[:360]
    inputs = {
        "image": demo.detector_scale.reduce(of_another_shape, views[0].camera.focal_px)[None],
        "crops": np.stack(crops),
        "object_index": np.zeros(len(crops), np.int32),
    }
    networks = {name: load_network(demo, name) for name in NETWORKS}
    expected = torch_outputs(networks, demo.codebook.tensors(), inputs)
    for precision in ("fp32", "fp16"):
        shares = check_parity(open_backend(demo, "cpu", precision), expected)
        assert max(shares.values()) < 0.3, precision


def test_retrieving_other_views_fails_the_check(demo):
    wrong = demo.with_table(replace(demo.codebook, vectors=-demo.codebook.vectors))
    with pytest.raises(Fs6dError, match=r"retrieval graph .* differs"):
        check_parity(open_backend(wrong, "cpu"), demo.reference.tensors())


def test_an_fp16_overflow_is_caught_on_a_cpu(demo):
    case = demo.reference.tensors() | codebook_at(demo.codebook.tensors(), "fp32")
    ranges = record_ranges("translation", demo.graph("translation"), [case])
    assert ranges.keys() == demo.notes.activation_ranges["translation"].keys()

    model = onnx.load_model_from_string(demo.graph("translation"))
    weight = next(one for one in model.graph.initializer if one.name == "net.pixels.weight")
    weight.CopyFrom(numpy_helper.from_array(np.full(weight.dims, 3000, np.float16), weight.name))
    with pytest.raises(Fs6dError, match="FP16's limit"):
        record_ranges("translation", model.SerializeToString(), [case])
