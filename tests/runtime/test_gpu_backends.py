"""The GPU backends' binding, buffer and error logic, against test doubles. No GPU runs here."""

import gc
import sys
import zlib
from functools import cache, partial

import numpy as np
import onnxruntime
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError, PoseEstimator
from fs6d_edge.backends import find_gpu, open_backend
from fs6d_edge.export import engines
from fs6d_edge.runtime.pipeline import LOCATING
from tests.runtime import gpu_double

CUDA_NAMES = {name for name in vars(gpu_double.CudaRuntime) if name.startswith("cuda")}


class RememberingSession:
    """A session that computes the outputs for the same feeds only once."""

    def __init__(self, session):
        self.get_inputs = session.get_inputs
        self.get_outputs = session.get_outputs
        self._session = session
        self._outputs = {}

    def run(self, wanted, feeds):
        key = tuple((array.shape, zlib.crc32(array)) for array in feeds.values())
        if key not in self._outputs:
            self._outputs[key] = self._session.run(wanted, feeds)
        return self._outputs[key]


@pytest.fixture(scope="module", autouse=True)
def shared_sessions():
    """Nearly every test loads the same engines, and checks them on the same inputs."""
    open_plan = gpu_double.open_plan
    with pytest.MonkeyPatch.context() as patch:
        opened_once = cache(lambda plan: RememberingSession(open_plan(plan)))
        patch.setattr(gpu_double, "open_plan", opened_once)
        yield


@pytest.fixture
def cuda(monkeypatch):
    return gpu_double.install(monkeypatch)


@pytest.fixture
def rtx(monkeypatch):
    return gpu_double.install(monkeypatch, gpu_double.TensorRtForRtx)


@pytest.fixture
def cpu_as_cuda_provider(cuda, monkeypatch):
    gpu_double.install_cuda_provider(monkeypatch, cuda)


def repeated(array, count):
    return array[np.arange(count) % len(array)]


def scores_of(backend, bundle, count):
    """For a batch of so many of the reference's crops."""
    reference = bundle.reference.tensors()
    feeds = {name: repeated(reference[name], count) for name in ("crops", "object_index")}
    return backend.run(LOCATING.graphs, feeds, ["scores"])["scores"]


@pytest.mark.parametrize(
    ("backend", "precision"),
    [("tensorrt", "fp16"), ("tensorrt", "int8"), ("cuda", "fp16"), ("cuda", "fp32")],
)
def test_poses_equal_the_cpus(cpu_as_cuda_provider, estimator, camera, clip, backend, precision):
    on_double = PoseEstimator(DEMO_BUNDLE, camera, backend=backend, precision=precision)
    tolerance = 0.02 if precision == "int8" else 3e-3
    for rgb in clip[::30]:
        (found,) = on_double.estimate(rgb)
        (expected,) = estimator.estimate(rgb)
        assert np.allclose(found.T_camera_object, expected.T_camera_object, atol=tolerance)


def test_auto_takes_tensorrt_in_fp16(cuda, demo):
    backend = open_backend(demo)
    assert (backend.name, backend.precision) == ("tensorrt", "fp16")


def test_the_pose_graphs_chain_with_no_copy_or_allocation_and_one_wait(cuda, demo):
    backend = open_backend(demo, "tensorrt")
    cuda.calls.clear()
    scores_of(backend, demo, 3)
    assert cuda.calls == ["upload"] * 2 + ["launch"] * 4 + ["download", "wait"]


def test_a_warm_frame_is_one_recorded_launch_for_each_call(cuda, camera, clip):
    tracker = PoseEstimator(DEMO_BUNDLE, camera, backend="tensorrt")
    tracker.track(clip[0])
    cuda.calls.clear()
    assert len(tracker.track(clip[0])) == 1
    assert cuda.calls == ["replay", "wait"]


def test_a_recording_that_fails_leaves_plain_launches(cuda, demo, monkeypatch, caplog):
    failure = (gpu_double.Status.cudaErrorMemoryAllocation, 0)
    monkeypatch.setattr(cuda, "cudaGraphInstantiate", lambda *_: failure)
    assert open_backend(demo, "tensorrt").name == "tensorrt"
    assert "replay" not in cuda.calls
    assert caplog.text.count("without CUDA graphs") == 1


def test_a_recording_that_ignores_its_input_is_caught(cuda, demo, monkeypatch):
    monkeypatch.setattr(cuda, "cudaGraphLaunch", lambda *_: (gpu_double.OK,))
    with pytest.raises(Fs6dError, match=r"A batch of 1 .* differs"):
        open_backend(demo, "tensorrt")


def test_int8_is_refused_on_onnx_runtimes_cuda(cpu_as_cuda_provider, demo):
    with pytest.raises(Fs6dError, match="no INT8 kernels"):
        open_backend(demo, "cuda", "int8")


def test_results_outlive_later_runs_of_other_sizes(cuda, demo):
    backend = open_backend(demo, "tensorrt", "fp32")
    results = [scores_of(backend, demo, count) for count in (8, 1, 3)]
    assert [len(scores) for scores in results] == [8, 1, 3]
    assert np.allclose(results[0], repeated(demo.reference.scores, 8), atol=0.01)
    with pytest.raises(Fs6dError, match="larger than its GPU buffer"):
        scores_of(backend, demo, 9)


def test_memory_is_freed_after_use_and_after_running_out(cuda, demo):
    open_backend(demo, "tensorrt")
    cuda.free_bytes = 3 << 20
    with pytest.raises(Fs6dError, match="cudaErrorMemoryAllocation, code 2"):
        open_backend(demo, "tensorrt")
    gc.collect()
    assert not cuda.device
    assert not cuda.pinned
    assert not cuda.graphs


def test_engines_are_cached_by_graph_version_and_gpu(cuda, demo):
    def builds(precision="fp16"):
        cuda.built.clear()
        open_backend(demo, "tensorrt", precision)
        return len(cuda.built)

    assert builds() == 5
    assert builds() == 0
    assert builds("fp32") == 5
    cuda.name = b"Another GPU"
    assert builds() == 5
    sys.modules["tensorrt"].__version__ = "11.1.0"
    assert builds() == 5
    assert builds() == 0


def test_an_engine_that_is_whole_but_will_not_load_is_rebuilt(cuda, demo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(engines, "_build", lambda *_: b"for another driver")
        with pytest.raises(Fs6dError, match="cannot load"):
            open_backend(demo, "tensorrt")
    assert open_backend(demo, "tensorrt").name == "tensorrt"
    assert len(cuda.built) == len(list(engines.cache_folder().iterdir())) == 5


def test_rtx_compiles_its_kernels_once_unless_their_cache_is_damaged(rtx, demo):
    def compilations():
        rtx.compiled.clear()
        assert open_backend(demo, "tensorrt").recorded_calls == 3
        return len(rtx.compiled)

    assert compilations() > 5
    assert compilations() == 0
    next(engines.cache_folder().glob("detector-*.kernels")).write_bytes(b"junk")
    assert compilations() == 1


def test_rtx_is_not_recorded_when_it_says_that_it_cannot_be(rtx, demo, monkeypatch):
    monkeypatch.setattr(gpu_double.Context, "is_stream_capturable", lambda *_: False)
    backend = open_backend(demo, "tensorrt")
    assert not rtx.graphs
    assert "cannot record" in backend.why_not_recording


def test_what_an_rtx_card_cannot_have_is_an_error_and_not_its_default(rtx, demo):
    rtx.capability = {"major": 9, "minor": 0}
    with pytest.raises(Fs6dError, match=r"7\.5, 8\.6, 12\.0, not 9\.0\. Use --backend cuda"):
        open_backend(demo, "tensorrt")
    rtx.capability = {"major": 7, "minor": 5}
    with pytest.raises(Fs6dError, match=r"no FP32 .* RTX 20 series.* Use fp16"):
        open_backend(demo, "tensorrt", "fp32")
    assert not rtx.built
    backend = open_backend(demo)
    assert (backend.name, backend.precision) == ("tensorrt", "fp16")


@pytest.mark.parametrize(("version", "calls"), [("1.29.1", 0), ("1.30.0", 3)])
def test_onnx_runtime_is_recorded_only_where_that_is_safe(
    cpu_as_cuda_provider, demo, monkeypatch, caplog, version, calls
):
    monkeypatch.setattr(onnxruntime, "__version__", version)
    assert open_backend(demo, "cuda").recorded_calls == calls
    assert ("1.30 or later" in caplog.text) == (not calls)


def test_a_driver_that_is_too_old_is_named_by_its_code(cuda, demo, monkeypatch):
    status = gpu_double.Status.cudaErrorInsufficientDriver
    monkeypatch.setattr(cuda, "cudaGetDeviceCount", lambda: (status, 0))
    with pytest.raises(Fs6dError, match="cudaErrorInsufficientDriver, code 35"):
        open_backend(demo, "tensorrt")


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
    assert open_backend(demo).name != "tensorrt"
    assert cause in caplog.text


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
        (gpu_double.RuntimeConfig, trt.IRuntimeConfig),
        (gpu_double.RuntimeCache, trt.IRuntimeCache),
    ]
    for double, real in pairs:
        assert {name for name in vars(double) if not name.startswith("_")} <= set(dir(real))
    assert set(dir(runtime)) >= CUDA_NAMES


def test_the_real_cuda_bindings_accept_the_arguments_of_every_call(demo, monkeypatch):
    """With no driver they convert the arguments, raising if they cannot, and then give a status."""
    real = pytest.importorskip("cuda.bindings.runtime")
    if find_gpu():
        pytest.skip("the double's addresses must not reach a real driver")
    cuda = gpu_double.install(monkeypatch)
    names = {name for name in CUDA_NAMES if callable(getattr(cuda, name))}
    called = set()

    def call_both(name, double, *arguments):
        called.add(name)
        status, *values = getattr(real, name)(*arguments)
        result = double(*arguments)
        assert isinstance(status, real.cudaError_t)
        assert len(values) >= len(result) - 1
        return result

    for name in names:
        monkeypatch.setattr(cuda, name, partial(call_both, name, getattr(cuda, name)))
    for name in ("cudaMemcpyKind", "cudaStreamCaptureMode"):
        monkeypatch.setattr(cuda, name, getattr(real, name))
    open_backend(demo, "tensorrt")
    gc.collect()
    assert names - called == {"cudaGetLastError", "cudaMemGetInfo"}  # they take no arguments
