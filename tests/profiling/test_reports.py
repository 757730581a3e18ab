import json
import subprocess
import sys

import pytest

from fs6d_edge.core.images import read_image
from fs6d_edge.profiling import ledger, power


def report(name, tmp_path, *options):
    command = [sys.executable, "-m", f"fs6d_edge.profiling.{name}", "--json", "out.json", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert read_image(tmp_path / f"{name}.png").std() > 10
    return json.loads((tmp_path / "out.json").read_text()), done.stdout


def test_the_stages_make_up_the_frame(tmp_path):
    pytest.importorskip("torch")
    figures, text = report("latency_report", tmp_path)
    stages = figures["frame"]["ms"]
    assert min(figures[key] for key in ("frame_ms", "track_ms", "baseline_ms")) > 0
    assert figures["frame"]["poses_a_frame"] == figures["track"]["poses_a_frame"] == 1
    assert all(0 < ms["median"] <= ms["p95"] <= ms["p99"] for ms in stages.values())
    assert "random weights" in text and figures["hardware"] in text


def test_the_memory_rows_add_up(tmp_path):
    figures, text = report("memory_report", tmp_path, "--precision", "fp32", "--backend", "cpu")
    rows = figures["precisions"]["fp32"]["host_mb"]
    assert sum(rows[name] for name in ledger.ROWS) == pytest.approx(rows["total"], abs=0.5)
    assert rows["translation"] > 14 and 2 < rows["codebook"] < 5  # their FP32 arrays
    assert figures["codebook_mb"] < 2 and figures["peak_rss_mb"] > rows["runtime"] / 2
    assert "4395" in text


def test_doctor_writes_one_report_of_parity_latency_and_memory(cli, tmp_path, monkeypatch):
    (tmp_path / "lean").mkdir()
    (tmp_path / "lean/sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lean"))
    cli("doctor", "--report", "report.txt")
    text = (tmp_path / "report.txt").read_text()
    assert all(
        words in text for words in ("matches PyTorch", "track: whole frame", "No baseline", "int8 ")
    )


@pytest.mark.parametrize(
    ("rails", "watts"),
    [(["VDD_IN", "VDD_SOC"], 5), (["VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"], 15)],
)
def test_a_jetsons_rails_give_the_modules_total(tmp_path, monkeypatch, rails, watts):
    (folder := tmp_path / "hwmon/hwmon1").mkdir(parents=True)
    (folder / "name").write_text("ina3221\n")
    for n, rail in enumerate(rails, 1):
        for name, text in {
            f"in{n}_label": rail,
            f"in{n}_input": "5000",
            f"curr{n}_input": "1000",
        }.items():
            (folder / name).write_text(text + "\n")
    monkeypatch.setattr(power, "SYSFS", tmp_path)
    assert power.find_meter(on_gpu=True)[1]() == watts
