"""The GPU backends' binding, buffer and error logic, against test doubles. No GPU runs here."""

import gc
import sys

import numpy as np
import onnxruntime
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError, PoseEstimator
from fs6d_edge.backends import open_backend
from fs6d_edge.export import engines, parity
from fs6d_edge.runtime.backends import onnx_cuda
from fs6d_edge.runtime.pipeline import LOCATING
from tests.runtime import gpu_double


@pytest.fixture
def cuda(monkeypatch):
    double = gpu_double.CudaRuntime()
    double.built = []

    def build(trt, name, model, objects, gpu):
        double.built.append(name)
        return model

    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", double)
    monkeypatch.setitem(sys.modules, "tensorrt", gpu_double.TensorRt(double))
    monkeypatch.setattr(engines, "_build", build)
    monkeypatch.setattr(parity, "BATCH_SIZES", (1,))  # the double is slow
    return double


@pytest.fixture
def cpu_as_cuda_provider(cuda, monkeypatch):
    run = onnxruntime.InferenceSession.run_with_iobinding
    monkeypatch.setattr(onnx_cuda, "PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr(onnx_cuda, "MEMORY", "cpu")
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(
        onnxruntime.InferenceSession,
        "run_with_iobinding",
        lambda *a: cuda.queue.append(lambda: run(*a)),
    )


def crops(demo, count):
    reference = demo.arrays("reference")
    return {name: reference[name][np.arange(count) % 2] for name in ("crops", "object_index")}


@pytest.mark.parametrize(
    ("backend", "precision"),
    [("tensorrt", "fp16"), ("tensorrt", "int8"), ("cuda", "fp16"), ("cuda", "fp32")],
)
def test_poses_equal_the_cpus(cpu_as_cuda_provider, estimator, camera, clip, backend, precision):
    on_double = PoseEstimator(DEMO_BUNDLE, camera, backend=backend, precision=precision)
    for rgb in clip[::30]:
        (found,), (expected,) = on_double.estimate(rgb), estimator.estimate(rgb)
        assert np.allclose(
            found.T_camera_object,
            expected.T_camera_object,
            atol=0.02 if precision == "int8" else 3e-3,
        )


def test_auto_takes_tensorrt_in_fp16(cuda, demo):
    backend = open_backend(demo)
    assert (backend.name, backend.precision) == ("tensorrt", "fp16")


def test_the_pose_graphs_chain_with_no_copy_or_allocation_and_one_wait(cuda, demo):
    backend = open_backend(demo, "tensorrt")
    cuda.calls.clear()
    backend.run(LOCATING[0], crops(demo, 3), ["scores"])
    assert cuda.calls == ["upload"] * 2 + ["launch"] * 4 + ["download", "wait"]


def test_a_warm_frame_is_one_recorded_launch_for_each_call(cuda, camera, clip):
    tracker = PoseEstimator(DEMO_BUNDLE, camera, backend="tensorrt")
    tracker.track(clip[0])
    cuda.calls.clear()
    assert len(tracker.track(clip[0])) == 1 and cuda.calls == ["replay", "wait"]


def test_a_recording_that_fails_leaves_plain_launches(cuda, demo, monkeypatch, caplog):
    failure = (gpu_double.Status.cudaErrorMemoryAllocation, 0)
    monkeypatch.setattr(cuda, "cudaGraphInstantiate", lambda *_: failure)
    assert open_backend(demo, "tensorrt").name == "tensorrt"
    assert "replay" not in cuda.calls and caplog.text.count("without CUDA graphs") == 1


def test_a_recording_that_ignores_its_input_is_caught(cuda, demo, monkeypatch):
    monkeypatch.setattr(cuda, "cudaGraphLaunch", lambda *_: (gpu_double.OK,))
    with pytest.raises(Fs6dError, match=r"A batch of 1 .* differs"):
        open_backend(demo, "tensorrt")


def test_int8_is_refused_on_onnx_runtimes_cuda(cpu_as_cuda_provider, demo):
    with pytest.raises(Fs6dError, match="no INT8 kernels"):
        open_backend(demo, "cuda", "int8")


def test_results_outlive_later_runs_of_other_sizes(cuda, demo):
    backend = open_backend(demo, "tensorrt", "fp32")
    scores = [backend.run(LOCATING[0], crops(demo, n), ["scores"])["scores"] for n in (8, 1, 3)]
    assert [len(s) for s in scores] == [8, 1, 3]
    assert np.allclose(scores[0][6:], demo.arrays("reference")["scores"], atol=0.01)
    with pytest.raises(Fs6dError, match="larger than its GPU buffer"):
        backend.run(LOCATING[0], crops(demo, 9), ["scores"])


def test_memory_is_freed_after_use_and_after_running_out(cuda, demo):
    open_backend(demo, "tensorrt")
    cuda.free_bytes = 3 << 20
    with pytest.raises(Fs6dError, match="cudaErrorMemoryAllocation"):
        open_backend(demo, "tensorrt")
    gc.collect()
    assert not cuda.device and not cuda.pinned and not cuda.graphs


def test_engines_are_cached_by_graph_version_and_gpu(cuda, demo):
    def builds(precision="fp16"):
        cuda.built.clear()
        open_backend(demo, "tensorrt", precision)
        return len(cuda.built)

    assert (builds(), builds(), builds("fp32")) == (5, 0, 5)
    cuda.name = b"Another GPU"
    assert builds() == 5
    sys.modules["tensorrt"].__version__ = "11.1.0"
    assert (builds(), builds()) == (5, 0)


def test_an_engine_that_will_not_load_is_rebuilt(cuda, demo):
    open_backend(demo, "tensorrt")
    damaged = next(engines.cache_folder().glob("retrieval-*"))
    whole = damaged.read_bytes()
    damaged.write_bytes(b"junk")
    assert open_backend(demo, "tensorrt").name == "tensorrt"
    assert damaged.read_bytes() == whole


@pytest.mark.parametrize(
    ("owner", "method", "result", "cause"),
    [
        (gpu_double.Runtime, "deserialize_cuda_engine", None, "cannot load"),
        (gpu_double.Engine, "create_execution_context", None, "cannot start"),
        (gpu_double.Engine, "get_tensor_dtype", "f8", "not the graph's"),
        (gpu_double.Context, "set_tensor_address", False, "refused a buffer"),
        (gpu_double.Context, "set_input_shape", False, "refused image"),
        (gpu_double.Context, "execute_async_v3", False, "failed to launch"),
        (gpu_double.Context, "execute_async_v3", True, "differs from PyTorch"),
    ],
)
def test_a_failure_is_an_error_when_asked_for_and_passed_over_by_auto(
    cuda, demo, monkeypatch, caplog, owner, method, result, cause
):
    monkeypatch.setattr(owner, method, lambda *arguments: result)
    with pytest.raises(Fs6dError, match=cause):
        open_backend(demo, "tensorrt")
    assert open_backend(demo).name != "tensorrt" and cause in caplog.text


def test_onnx_runtimes_quiet_fallback_to_the_cpu_is_an_error(
    cpu_as_cuda_provider, demo, monkeypatch
):
    monkeypatch.setattr(onnxruntime.InferenceSession, "get_providers", lambda self: ["Other"])
    with pytest.raises(Fs6dError, match="could not start CUDA"):
        open_backend(demo, "cuda")


def test_the_doubles_have_only_what_the_real_libraries_have():
    trt = pytest.importorskip("tensorrt_rtx")
    from cuda.bindings import runtime

    pairs = [
        (gpu_double.Runtime, trt.Runtime),
        (gpu_double.Engine, trt.ICudaEngine),
        (gpu_double.Context, trt.IExecutionContext),
    ]
    for double, real in pairs:
        assert {name for name in vars(double) if name[0] != "_"} <= set(dir(real))
    assert all(
        hasattr(runtime, name) for name in vars(gpu_double.CudaRuntime) if name.startswith("cuda")
    )
