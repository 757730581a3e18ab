"""With a made-up /sys. `.ci/arm` meets the real abort, under emulation."""

import importlib
import os
import platform
import subprocess
import sys
from unittest.mock import Mock

import pytest

from fs6d_edge.core import onnx_runtime
from fs6d_edge.core.errors import BackendError


@pytest.fixture
def board(tmp_path, monkeypatch):
    """Describes an eight-core machine, and gives what stands for the import of ONNX Runtime."""

    def describe(machine, version, online):
        (tmp_path / "present").write_text("0-7\n")
        (tmp_path / "online").write_text(f"{online}\n")
        importer = Mock()
        monkeypatch.setattr(onnx_runtime, "CPU_FOLDER", tmp_path)
        monkeypatch.setattr(onnx_runtime, "onnxruntime_version", lambda: version)
        monkeypatch.setattr(platform, "machine", lambda: machine)
        monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
        monkeypatch.setattr(importlib, "import_module", importer)
        return importer

    return describe


@pytest.mark.parametrize(("version", "online"), [("1.23.2", "0-3"), ("1.26.0", "0-2,4-7")])
def test_a_release_that_would_abort_is_never_imported(board, version, online):
    importer = board("aarch64", version, online)
    with pytest.raises(BackendError, match=f"only {online} are online.*tensorrt.*nvpmodel"):
        onnx_runtime.load_onnxruntime()
    importer.assert_not_called()


@pytest.mark.parametrize(
    ("machine", "version", "online"),
    [
        ("aarch64", "1.23.2", "0-7"),
        ("aarch64", "1.27.0", "0-3"),
        ("aarch64", "2.0.0.dev1", "0-3"),
        ("x86_64", "1.23.2", "0-3"),
    ],
)
def test_any_other_is_imported(board, machine, version, online):
    importer = board(machine, version, online)
    assert onnx_runtime.load_onnxruntime() is importer.return_value


def test_a_broken_install_is_our_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(BackendError, match="cannot be imported"):
        onnx_runtime.load_onnxruntime()


def test_the_version_is_that_of_the_module():
    assert onnx_runtime.onnxruntime_version() == onnx_runtime.load_onnxruntime().__version__


@pytest.mark.parametrize(
    ("setting", "expected"),
    [(None, "1 True"), ("", "1 True"), ("0", "0 False")],
)
def test_telemetry_is_off_from_the_import_of_the_package_unless_asked_for(setting, expected):
    """ONNX Runtime is a double here, so that nothing can be sent."""
    program = """
import os, sys, unittest.mock
sys.modules["onnxruntime"] = double = unittest.mock.MagicMock()
import fs6d_edge
switch = os.environ["ORT_DISABLE_TELEMETRY"]
fs6d_edge.core.onnx_runtime.load_onnxruntime()
print(switch, double.disable_telemetry_events.called)
"""
    environment = dict(os.environ)
    del environment["ORT_DISABLE_TELEMETRY"]
    if setting is not None:
        environment["ORT_DISABLE_TELEMETRY"] = setting
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.strip() == expected
