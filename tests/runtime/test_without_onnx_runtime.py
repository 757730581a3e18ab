"""TensorRT's path in a process where importing ONNX Runtime aborts, as it can on a Jetson."""

import json
import signal
from pathlib import Path

import pytest

from fs6d_edge.runtime.tracking import DETECT_EVERY
from tests.helpers import CLIP, INTRINSICS, hiding
from tests.runtime.frames import write_frames

# The double computes with ONNX Runtime, so it takes its copy first. No other can then be had.
WITH_A_GPU = f"""
import os, sys
sys.path.append({str(Path(__file__).parents[2])!r})
import pytest
from tests.runtime import gpu_double
assert "fs6d_edge" not in sys.modules
for name in [name for name in sys.modules if name.startswith("onnxruntime")]:
    del sys.modules[name]

class Trap:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            os.abort()

sys.meta_path.insert(0, Trap())
gpu_double.install(pytest.MonkeyPatch())
"""


@pytest.fixture(autouse=True)
def own_engines(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_the_trap_is_sprung_by_the_cpu_backend(cli):
    cli("run", "--input", CLIP, "--backend", "cpu", status=-signal.SIGABRT, prelude=WITH_A_GPU)


def test_engines_and_a_whole_run_never_import_it(cli, clip, tmp_path):
    write_frames(tmp_path / "frames", clip[: DETECT_EVERY + 1])
    assert "match" in cli("engines", prelude=WITH_A_GPU).stdout
    options = ("--input", "frames", "--intrinsics", INTRINSICS, "--output", "-")
    done = cli("run", *options, prelude=WITH_A_GPU)
    frames = [json.loads(line) for line in done.stdout.splitlines()]
    assert "tensorrt" in done.stderr
    assert len(frames) == DETECT_EVERY + 1
    assert all(frame["poses"] for frame in frames)


def test_doctor_says_that_it_cannot_be_loaded_and_goes_on(cli):
    with_gpu = cli("doctor", prelude=WITH_A_GPU + hiding("onnxruntime")).stdout
    assert "ok     backend tensorrt" in with_gpu
    assert "note   backend cpu       ONNX Runtime cannot be imported" in with_gpu
    without = cli("doctor", status=1, prelude=hiding("onnxruntime", "cuda.bindings.runtime")).stdout
    assert "FAULT  backend cpu" in without
    assert "backend cpu" not in without.splitlines()[-1]


def test_export_writes_its_graphs_and_says_that_they_are_unchecked(cli, demo, tmp_path):
    done = cli("export", demo.source, "-o", "out", prelude=hiding("onnxruntime"))
    assert len(list(tmp_path.glob("out/*.onnx"))) == done.stdout.count("not run") == 5
    assert "not checked" in done.stderr
