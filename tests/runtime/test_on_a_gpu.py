"""What only a real GPU can show: pytest -m gpu"""

import subprocess
import sys

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError, PoseEstimator
from fs6d_edge.backends import find_gpu, require_backend
from fs6d_edge.runtime.backends.onnx_cuda import require_safe_recording

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not find_gpu(), reason="needs an NVIDIA GPU, and CUDA finds none here"),
]


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("backend", ["tensorrt", "cuda"])
def test_recorded_calls_give_the_cpus_poses(estimator, camera, clip, backend, precision):
    try:
        require_backend(backend, precision)
        if backend == "cuda":
            require_safe_recording()
    except Fs6dError as error:
        pytest.skip(str(error))
    on_gpu = PoseEstimator(DEMO_BUNDLE, camera, backend=backend, precision=precision)
    shifts = []
    for rgb in clip[::6]:
        (found,) = on_gpu.estimate(rgb)
        (expected,) = estimator.estimate(rgb)
        shifts.append(np.linalg.norm((found.T_camera_object - expected.T_camera_object)[:3, 3]))
    most = 0.02 if precision == "int8" else 0.005
    assert np.median(shifts) < most * estimator.parts[0].diameter_m
    assert on_gpu.model.running_backend.why_not_recording is None
    assert on_gpu.model.running_backend.recorded_calls


def test_auto_takes_the_gpu(camera):
    assert PoseEstimator(DEMO_BUNDLE, camera).backend != "cpu"


def test_the_whole_check_passes(tmp_path):
    command = [sys.executable, "-m", "fs6d_edge.profiling.gpu_check"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "build/gpu-check.txt").read_text().endswith("Passed.\n")
