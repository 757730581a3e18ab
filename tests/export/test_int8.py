"""The graphs that a CPU runs: quantised, cut to share their encoder, and cached."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from fs6d_edge import DEMO_BUNDLE, Fs6dError, PoseEstimator
from fs6d_edge.backends import open_backend
from fs6d_edge.core.files import user_folder
from fs6d_edge.core.notes import Int8Check
from fs6d_edge.export.graph_cache import cached_for_cpu
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.precision import graphs_at
from fs6d_edge.runtime.backends.onnx_cpu import OnnxCpuBackend

QUANTISED_CONVOLUTIONS = {"original": 17, "small": 21}  # of the translation graph, by size


def test_the_cpus_form_fuses_into_integer_convolutions(trained, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    options.log_severity_level = 4
    graph = graphs_at(trained, "int8", "cpu", shared=True)["translation"]
    onnxruntime.InferenceSession(graph, options)
    operators = Counter(node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node)
    assert operators["QLinearConv"] == QUANTISED_CONVOLUTIONS[trained.notes.size]
    assert operators["DequantizeLinear"] <= 6


def test_poses_hardly_move(estimator, camera, clip):
    quantised = PoseEstimator(DEMO_BUNDLE, camera, backend="cpu", precision="int8")
    shifts_m = []
    for rgb in clip[::6]:
        found = quantised.estimate(rgb)[0].T_camera_object
        expected = estimator.estimate(rgb)[0].T_camera_object
        shifts_m.append(np.linalg.norm(found[:3, 3] - expected[:3, 3]))
    assert 0 < np.median(shifts_m) < 0.01 * estimator.parts[0].diameter_m


def test_a_bundle_that_failed_its_check_refuses_int8_with_the_numbers(demo):
    failed = demo.with_notes(int8_check={"cpu": Int8Check(fp32=91.0, int8=70.0, change=0.05)})
    with pytest.raises(Fs6dError, match=r"0\.050 diameter.*91 to 70%"):
        open_backend(failed, "cpu", "int8")


def test_a_shared_encoder_is_kept_once_and_a_changed_one_twice(demo):
    model = onnx.load_model_from_string(demo.graph("translation"))
    weight = next(
        one for one in model.graph.initializer if one.name.endswith("middle.0.conv1.weight")
    )
    weight.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(weight), weight.name))
    tuned = demo.with_graphs({"translation": model.SerializeToString()})

    all_shared = graphs_at(demo, "fp32", shared=True)
    stem_shared = graphs_at(tuned, "fp32", shared=True)
    none_shared = graphs_at(tuned, "fp32")
    assert len(all_shared["retrieval"]) < 3e6
    assert 12e6 < len(stem_shared["retrieval"]) < len(none_shared["retrieval"])

    reference = demo.reference.tensors()
    feeds = {name: reference[name] for name in ("crops", "object_index")}
    backend = OnnxCpuBackend(stem_shared, "fp32", tuned.codebook.tensors())
    found = backend.run(["retrieval"], feeds, ["viewpoint"])
    assert np.allclose(found["viewpoint"], reference["viewpoint"], atol=1e-4)


def test_the_graph_cache_mends_itself_and_is_optional(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "own"))
    cached_for_cpu(demo, "fp32")
    path = next(user_folder("cache").glob("graphs/*-translation-*"))
    whole = path.read_bytes()
    path.write_bytes(whole[:9000] + bytes(90000) + whole[99000:])
    check_parity(open_backend(demo, "cpu"), demo.reference.tensors())
    assert path.read_bytes() == whole

    monkeypatch.setenv("XDG_CACHE_HOME", str(path))  # a file, so no folder can be made in it
    check_parity(open_backend(demo, "cpu"), demo.reference.tensors())
