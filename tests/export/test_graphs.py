from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from fs6d_edge import Fs6dError
from fs6d_edge.backends import open_backend
from fs6d_edge.core.graphs import CODEBOOK_TENSORS, GRAPHS
from fs6d_edge.core.images import read_image
from fs6d_edge.evaluation.bop import read_split
from fs6d_edge.export.graph_modules import NETWORKS
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.ranges import record_ranges
from fs6d_edge.export.reference import load_network, torch_outputs
from fs6d_edge.runtime.cropping import aim_at_box, take_crop
from fs6d_edge.runtime.view import View
from tests.helpers import hiding


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_exported_files_are_valid_and_match_pytorch(cli, tmp_path, demo, precision):
    done = cli(
        "export", demo.source, "-o", "out", "--precision", precision, prelude=hiding("torch")
    )
    shares = [float(line.split()[-1].rstrip("%")) for line in done.stdout.splitlines()[1:]]
    assert len(shares) == len(GRAPHS) and 0 < max(shares) < 20
    for name, spec in GRAPHS.items():
        model = onnx.load(tmp_path / f"out/{name}.onnx")
        onnx.checker.check_model(model, full_check=True)
        assert tuple(value.name for value in model.graph.input) == spec.inputs
        assert model.opset_import[0].version <= 19
        assert any(t.data_type == onnx.TensorProto.FLOAT16 for t in model.graph.initializer) == (
            precision == "fp16"
        )


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_graphs_match_pytorch_on_photographs(data, demo, precision):
    frames = read_split(data / "lm", "train")[::120]
    crops = [
        take_crop(View(f.read(), f.camera), aim_at_box(f.camera, f.truths[0].box)) for f in frames
    ]
    image = demo.detector_scale.reduce(read_image(frames[0].path)[:360], frames[0].camera.focal_px)
    inputs = {"image": image[None], "crops": np.stack(crops), "object_index": np.zeros(5, np.int32)}
    expected = torch_outputs(
        {name: load_network(demo, name) for name in NETWORKS}, demo.codebook.tensors(), inputs
    )
    assert max(check_parity(open_backend(demo, "cpu", precision), expected).values()) < 0.3


def test_retrieving_other_views_fails_the_check(demo):
    wrong = demo.with_table(replace(demo.codebook, vectors=-demo.codebook.vectors))
    with pytest.raises(Fs6dError, match=r"retrieval graph .* differs"):
        check_parity(open_backend(wrong, "cpu"), demo.reference.tensors())


def test_an_fp16_overflow_is_caught_on_a_cpu(demo):
    case = demo.reference.tensors() | {
        n: demo.codebook.tensors()[n].astype(np.float32) for n in CODEBOOK_TENSORS
    }
    assert (
        record_ranges("translation", demo.graph("translation"), [case]).keys()
        == demo.notes.activation_ranges["translation"].keys()
    )
    model = onnx.load_model_from_string(demo.graph("translation"))
    weight = next(t for t in model.graph.initializer if t.name == "net.pixels.weight")
    weight.CopyFrom(numpy_helper.from_array(np.full(weight.dims, 3000, np.float16), weight.name))
    with pytest.raises(Fs6dError, match="FP16's limit"):
        record_ranges("translation", model.SerializeToString(), [case])
