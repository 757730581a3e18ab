"""The latency report, its sweeps and its power meter."""

import json
import time

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, PoseEstimator
from fs6d_edge.core.images import read_image
from fs6d_edge.profiling import latency_report, power, reporting, sweeps, timing, workloads
from fs6d_edge.runtime.stopwatch import STAGES


@pytest.mark.parametrize("mode", ["estimate", "track"])
def test_the_stages_make_up_the_frame(camera, clip, mode):
    estimator = PoseEstimator(DEMO_BUNDLE, camera, backend="cpu")
    frame_ms = []
    stage_ms = []

    def clocked(rgb):
        start = time.perf_counter()
        poses = getattr(estimator, mode)(rgb)
        frame_ms.append(1000 * (time.perf_counter() - start))
        stage_ms.append([estimator.stage_ms[stage] for stage in STAGES])
        return poses

    figures = timing.measure_stages(estimator, clocked, clip, seconds=0)
    # The median forgives a frame in which the process was paused between the two clocks.
    shares = np.sum(stage_ms, axis=1) / frame_ms
    assert shares.max() <= 1
    assert np.median(shares) > 0.98

    timed = slice(timing.WARM_UP_FRAMES, None)
    reported = [figures["ms"][stage]["median"] for stage in STAGES]
    assert reported == pytest.approx(np.median(stage_ms[timed], axis=0), abs=0.001)
    assert figures["mean_ms"] >= np.mean(frame_ms[timed])


def test_the_report_has_every_stage_and_the_baseline(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.setattr(latency_report, "_SECONDS_A_MODE", 0)
    monkeypatch.setattr(latency_report, "_SECONDS_A_GRAPH", 0)
    latency_report.main(backend="cpu", json_file=tmp_path / "out.json")
    text = capsys.readouterr().out
    figures = json.loads((tmp_path / "out.json").read_text())
    assert min(figures[key] for key in ("frame_ms", "track_ms", "baseline_ms")) > 0
    assert figures["frame"]["poses_a_frame"] == figures["track"]["poses_a_frame"] == 1
    assert list(figures["frame"]["ms"]) == [*STAGES, "whole frame"]
    for spread in figures["frame"]["ms"].values():
        assert 0 < spread["median"] <= spread["p95"] <= spread["p99"]
    assert "one crop: up to verification" in text
    assert "random weights" in text
    assert figures["hardware"] in text
    assert read_image(tmp_path / "latency_report.png").std() > 10


def test_the_objects_are_found_at_each_point_of_the_sweeps(demo, monkeypatch):
    monkeypatch.setattr(sweeps, "_SECONDS_A_MODE", 0)
    monkeypatch.setattr(sweeps, "resident_mb", lambda: 0)  # collecting garbage is slow
    monkeypatch.setattr(workloads, "_MOST_FRAMES", 2)
    monkeypatch.setattr(sweeps, "_INSTANCES", (0, 2))
    monkeypatch.setattr(sweeps, "_RESOLUTIONS", (workloads.FULL_HD,))
    monkeypatch.setattr(sweeps, "_VIEWS", (500,))
    monkeypatch.setattr(reporting, "has_networks", lambda: False)
    tables = sweeps.latency(demo, workloads.choose(DEMO_BUNDLE), "cpu", "fp32")
    poses = {
        (sweep, point): measures["poses"]
        for sweep, table in tables.items()
        for point, measures in table.items()
    }
    assert poses == {
        ("instances in view", "0"): 0,
        ("instances in view", "2"): 2,
        ("resolution", "1920×1080"): 1,
        ("codebook views", "500"): 1,
    }


@pytest.mark.parametrize(
    ("rails", "watts"),
    [(["VDD_IN", "VDD_SOC"], 5), (["VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"], 15)],
)
def test_a_jetsons_rails_give_the_modules_total(tmp_path, monkeypatch, rails, watts):
    folder = tmp_path / "hwmon/hwmon1"
    folder.mkdir(parents=True)
    (folder / "name").write_text("ina3221\n")
    for channel, rail in enumerate(rails, 1):
        (folder / f"in{channel}_label").write_text(f"{rail}\n")
        (folder / f"in{channel}_input").write_text("5000\n")
        (folder / f"curr{channel}_input").write_text("1000\n")
    monkeypatch.setattr(power, "SYSFS", tmp_path)
    assert power.find_meter(on_gpu=True).watts() == watts
