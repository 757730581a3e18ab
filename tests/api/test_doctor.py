import importlib.metadata
import os
from types import SimpleNamespace

from fs6d_edge import health
from fs6d_edge.cameras.sources import v4l2

JETSON_FILES = {
    "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1",
    "etc/nvpmodel.conf": "< POWER_MODEL ID=0 NAME=15W >\n< POWER_MODEL ID=2 NAME=MAXN_SUPER >",
    "var/lib/nvpmodel/status": "pmode:0000",
    "sys/video0/name": "Webcam",
}
PACKAGES = ("onnxruntime", "onnxruntime_gpu", "opencv-python")


def test_a_jetsons_faults_come_with_their_fixes(demo, tmp_path, monkeypatch):
    for name, text in JETSON_FILES.items():
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    installed = [SimpleNamespace(name=name) for name in PACKAGES]
    monkeypatch.setattr(importlib.metadata, "distributions", lambda: installed)
    monkeypatch.setattr(health, "ROOT", tmp_path)
    monkeypatch.setattr(v4l2, "DESCRIPTIONS", tmp_path / "sys")
    monkeypatch.setattr(os, "access", lambda *_: False)

    found = {finding.topic: finding for finding in health.examine(demo)}

    assert found["JetPack"].text == "JetPack 6 (L4T 36.4.3)"
    assert "15W" in found["power mode"].text
    assert "nvpmodel -m 2" in found["power mode"].text
    assert found["ONNX Runtime"].state == "FAULT"
    assert "OpenCV" not in found
    assert "usermod -aG video" in found["/dev/video0"].text
    assert found["backend cpu"].state == "ok"
    assert (found["backend tensorrt"].state == "FAULT") == (health.gpu_name() is None)
