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
from fs6d_edge.export.parity import check_parity
from fs6d_edge.export.precision import graphs_at, on_cpu


def test_the_cpus_form_fuses_into_integer_convolutions(demo, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "fused.onnx"), 4
    onnxruntime.InferenceSession(
        graphs_at(demo, "int8", "cpu", shared=True)["translation"], options
    )
    kinds = Counter(node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node)
    assert kinds["QLinearConv"] == 17 and kinds["DequantizeLinear"] <= 6


def test_poses_hardly_move(estimator, camera, clip):
    quantised = PoseEstimator(DEMO_BUNDLE, camera, backend="cpu", precision="int8")
    shifts = [
        np.linalg.norm(
            np.subtract(
                *(e.estimate(rgb)[0].T_camera_object[:3, 3] for e in (estimator, quantised))
            )
        )
        for rgb in clip[::6]
    ]
    assert 0 < np.median(shifts) < 0.01 * estimator.parts[0].diameter_m


def test_a_bundle_that_failed_its_check_refuses_int8_with_the_numbers(demo):
    failed = demo.with_notes(int8_check={"cpu": Int8Check(fp32=91.0, int8=70.0, change=0.05)})
    with pytest.raises(Fs6dError, match=r"0\.050 diameter.*91 to 70%"):
        open_backend(failed, "cpu", "int8")


def test_a_shared_encoder_is_kept_once_and_a_changed_one_twice(demo):
    model = onnx.load_model_from_string(demo.graph("translation"))
    weight = next(t for t in model.graph.initializer if t.name.endswith("middle.0.conv1.weight"))
    weight.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(weight), weight.name))
    tuned = demo.with_graphs({"translation": model.SerializeToString()})
    sizes = [len(graphs_at(b, "fp32", shared=True)["retrieval"]) for b in (demo, tuned)]
    assert sizes[0] < 3e6 < 12e6 < sizes[1] < len(graphs_at(tuned, "fp32")["retrieval"])
    reference = demo.reference.tensors()
    feeds = {name: reference[name] for name in ("crops", "object_index")}
    found = on_cpu(tuned, "fp32").run(["retrieval"], feeds, ["viewpoint"])
    assert np.allclose(found["viewpoint"], reference["viewpoint"], atol=1e-4)


def test_the_graph_cache_mends_itself_and_is_optional(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "own"))
    open_backend(demo, "cpu")
    path = next(user_folder("cache").glob("graphs/*-translation-*"))
    whole = path.read_bytes()
    path.write_bytes(whole[:9000] + bytes(90000) + whole[99000:])
    check_parity(open_backend(demo, "cpu"), demo.reference.tensors())
    assert path.read_bytes() == whole
    monkeypatch.setenv("XDG_CACHE_HOME", str(path))
    assert max(check_parity(open_backend(demo, "cpu"), demo.reference.tensors()).values()) < 1
