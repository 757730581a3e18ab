"""`make gpu-check`, rehearsed on the GPU's double."""

import os
import re
import subprocess
import sys
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import typer

from fs6d_edge import DEMO_BUNDLE, Fs6dError, backends
from fs6d_edge.core.symmetry import Symmetry
from fs6d_edge.profiling import commands, gpu_check, gpu_trial, reporting, timing, workloads
from fs6d_edge.profiling.agreement import agreement
from fs6d_edge.profiling.gpu_findings import REFERENCE, Findings
from fs6d_edge.profiling.gpu_trial import Setting, run_trial
from fs6d_edge.runtime.backends.device import GRAPHS_SWITCH
from tests.runtime import gpu_double

RECORDED = Setting("tensorrt", "fp16", cuda_graphs=True)


def shorten(monkeypatch):
    """Time one frame and compare one, since the double is slow."""

    def once(work, frames, seconds):
        work(frames[0])
        return [9.0]

    monkeypatch.setattr(timing, "timed", once)
    monkeypatch.setattr(gpu_trial, "_COMPARED_FRAMES", 1)
    monkeypatch.setenv(GRAPHS_SWITCH, "1")  # so that what the trials set is undone


@pytest.fixture(scope="module")
def trial():
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten(monkeypatch)
        return run_trial(DEMO_BUNDLE, REFERENCE, 0)


@pytest.fixture
def check(monkeypatch, tmp_path, demo):
    """Runs the command in this process, and gives its status and its report."""
    shorten(monkeypatch)
    monkeypatch.setitem(gpu_trial.OBJECT_COUNTS, gpu_trial.EIGHT_OBJECTS, 2)
    # The trials share what each would make anew in a process of its own.
    monkeypatch.setattr(workloads, "choose", cache(workloads.choose))
    derive = backends.graphs_for_tensorrt
    derive_once = cache(lambda precision: derive(demo, precision))
    monkeypatch.setattr(backends, "graphs_for_tensorrt", lambda _, name: derive_once(name))
    monkeypatch.setattr(reporting, "apart", lambda function, *arguments: function(*arguments))

    def run():
        with pytest.raises(typer.Exit) as end:
            gpu_check.main(report_file=tmp_path / "report.txt", minutes=0)
        return end.value.exit_code, (tmp_path / "report.txt").read_text()

    return run


def moved(frames, change):
    """Each frame's poses, after a 4x4 `change` in the object's frame."""
    return [
        [replace(pose, T_camera_object=pose.T_camera_object @ change) for pose in poses]
        for poses in frames
    ]


def cuda_graphs_by_setting(report):
    summary = next(
        paragraph for paragraph in report.split("\n\n") if paragraph.startswith("setting")
    )
    heading, *rows = [re.split(r" {2,}", line) for line in summary.splitlines()]
    column = heading.index("CUDA graphs")
    return {row[0]: int(row[column]) for row in rows}


def test_every_setting_that_the_machine_has_is_in_the_report(check, monkeypatch):
    cuda = gpu_double.install(monkeypatch, gpu_double.TensorRtForRtx)
    cuda.capability = {"major": 7, "minor": 5}
    monkeypatch.setattr("fs6d_edge.runtime.backends.onnx_cuda.PROVIDER", "NotInstalled")
    # Each trial measures parity itself, and a precision's two trials can share their engines.
    monkeypatch.setattr(backends, "check_parity", lambda *_: None)
    monkeypatch.setattr(gpu_double, "open_plan", cache(gpu_double.open_plan))
    status, text = check()
    assert {name: count > 0 for name, count in cuda_graphs_by_setting(text).items()} == {
        "cpu fp32": False,
        "cpu fp16": False,
        "cpu int8": False,
        "tensorrt fp16": False,
        "tensorrt fp16 graphs": True,
        "tensorrt int8": False,
        "tensorrt int8 graphs": True,
    }
    assert "Not run: tensorrt fp32, tensorrt fp32 graphs. TensorRT for RTX has no FP32" in text
    assert "has no CUDA provider" in text
    assert "detecting eight objects" in text
    assert "xyz, diameters" in text
    assert status == 0
    assert text.splitlines()[-1] == "Passed."


def test_a_crash_and_a_wrong_engine_fail_the_check_and_the_rest_goes_on(check, monkeypatch, trial):
    gpu_double.install(monkeypatch)
    monkeypatch.setattr(gpu_double.Context, "execute_async_v3", lambda *_: True)

    def apart(function, path, setting, seconds):
        if setting == RECORDED:
            return function(path, setting, seconds)
        if setting.precision == "int8":
            raise BrokenProcessPool
        return trial

    monkeypatch.setattr(reporting, "apart", apart)
    status, text = check()
    assert status == 1
    assert "Passed" not in text
    assert "\ncpu fp16 " in text
    assert "FAILED: demo.fs6d, tensorrt int8: Its process crashed." in text
    assert "FAILED: demo.fs6d, tensorrt fp16 graphs: The detector graph" in text


def test_without_a_gpu_it_says_so_in_one_line_and_fails(tmp_path):
    pytest.importorskip("cuda.bindings")
    done = subprocess.run(
        [sys.executable, "-m", "fs6d_edge.profiling.gpu_check"],
        cwd=tmp_path,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "No NVIDIA GPU" in line
    assert not list(tmp_path.iterdir())


def test_each_shortfall_is_a_failure(demo, trial):
    def failures(score=90.0, recorded_calls=9, **changes):
        other = replace(trial, recorded_calls=recorded_calls, **changes)
        trials = {REFERENCE: trial, RECORDED: other}
        scores = {REFERENCE: 90.0, RECORDED: score}
        return " ".join(Findings(demo.parts, trials, scores).failures())

    shift = np.eye(4)
    shift[0, 3] = 0.01 * demo.parts[0].diameter_m
    assert failures(score=89.6) == ""
    assert "89.40, over 0.5 from the CPU's 90.00" in failures(score=89.4)
    assert "did not record" in failures(recorded_calls=0)
    assert "did not record. No memory." in failures(why_not_recording="No memory.")
    assert "0.0100 diameter" in failures(poses=moved(trial.poses, shift))
    assert ": 0% shared" in failures(poses=[[] for _ in trial.poses])


def test_speed_is_held_to_its_limits_on_frames_where_the_objects_are_found(demo, trial):
    findings = Findings(demo.parts, {REFERENCE: trial})
    assert list(findings.slowness((9, 9))) == []
    assert list(findings.slowness((9, 6))) == [
        "eight objects: A frame takes 9.00 ms at best, over 6."
    ]
    blind = {
        workload: {"detecting": modes["detecting"] | {"poses_a_frame": 0}}
        for workload, modes in trial.latency.items()
    }
    findings = Findings(demo.parts, {REFERENCE: replace(trial, latency=blind)})
    assert ["enough poses" in failure for failure in findings.slowness((9, 9))] == [True, True]


def test_poses_agree_up_to_symmetry(demo, trial):
    part = replace(demo.parts[0], centre_m=np.zeros(3))
    turn = np.eye(4)
    turn[:3, :3] = cv2.Rodrigues(np.array([0, 0, np.pi]))[0]
    symmetry = Symmetry.from_bop({"symmetries_discrete": [turn.ravel().tolist()]})
    turned = moved(trial.poses, turn)
    assert agreement(turned, trial.poses, [part]).degrees == pytest.approx(180, abs=0.1)
    assert agreement(turned, trial.poses, [replace(part, symmetry=symmetry)]).degrees < 0.1


def test_an_onboarding_too_short_to_learn_still_gives_its_speed(monkeypatch):
    messages = """Rendering 400 views of each object; training on A Card
translation  71%  3000 samples, xyz 1.000
translation 100%  4200 samples, xyz 0.900
detector 100%  1800 samples, centres 0.500
error: Failed to learn solid"""
    done = SimpleNamespace(returncode=1, stderr=messages, stdout="")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: done)
    onboarding = commands.time_onboarding(1)
    assert onboarding.samples_a_second == 100
    assert onboarding.device == "A Card"
    done.stderr = messages.replace("Failed to learn solid", "Out of memory.")
    with pytest.raises(Fs6dError, match="`onboard` ended with status 1: Out of memory"):
        commands.time_onboarding(1)
