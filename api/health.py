"""What works on this machine, and the fix for what does not."""

import importlib.metadata
import os
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from fs6d_edge.backends import BackendName, gpu_name, open_backend
from fs6d_edge.cameras.camera_store import stored_cameras
from fs6d_edge.cameras.sources.gst_launch import LAUNCHER
from fs6d_edge.cameras.sources.v4l2 import Device, list_devices
from fs6d_edge.core.bundle import Bundle
from fs6d_edge.core.errors import BackendError, Fs6dError
from fs6d_edge.core.onnx_runtime import load_onnxruntime, onnxruntime_version
from fs6d_edge.core.threads import usable_cores
from fs6d_edge.export.parity import check_parity

ROOT = Path("/")
# Each of these families installs into one folder, so its members overwrite each other.
_SIBLINGS = {
    "ONNX Runtime": r"onnxruntime(-gpu|-openvino|-directml)?",
    "OpenCV": r"opencv(-contrib)?-python(-headless)?",
}
# By the major release of Linux for Tegra (L4T).
_JETPACKS = {35: "5", 36: "6", 38: "7", 39: "7"}
_OLDEST_L4T = (36, 4)  # JetPack 6.1
_TEGRA_RELEASE = "etc/nv_tegra_release"

State = Literal["ok", "note", "FAULT"]


@dataclass(frozen=True)
class Finding:
    """One line of `doctor`'s report."""

    topic: str
    state: State
    text: str  # of a fault: the cause, then the fix


def examine(bundle: Bundle) -> Iterator[Finding]:
    """Every finding about this machine, each as soon as it is known."""
    yield Finding("versions", "ok", describe_versions())
    yield Finding("machine", "ok", describe_machine())
    yield from _jetson()
    yield from _clashes()
    yield from _backends(bundle)
    yield from _cameras()


def describe_versions() -> str:
    """The releases of this package and of what it runs on, in one line."""
    versions = [
        f"fs6d-edge {importlib.metadata.version('fs6d-edge')}",
        f"Python {platform.python_version()}",
        f"numpy {np.__version__}",
        f"OpenCV {cv2.__version__}",
        f"ONNX Runtime {onnxruntime_version() or 'not installed'}",
    ]
    for name in ("tensorrt", "tensorrt-rtx-cu13", "cuda-bindings"):
        with suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{name} {importlib.metadata.version(name)}")
    return ", ".join(versions)


def describe_machine() -> str:
    """The processor, its usable cores and the GPU, in one line."""
    gpu = gpu_name() or "no GPU"
    return f"{_processor()} ({platform.machine()}), {usable_cores()} cores, {gpu}"


def _processor() -> str:
    board = _read("proc/device-tree/model")
    if board:
        return board
    named = re.search(r"model name\s*: (?P<name>.*)", _read("proc/cpuinfo"))
    return named["name"] if named else platform.processor()


def _jetson() -> Iterator[Finding]:
    pattern = r"R(?P<major>\d+).*?REVISION: (?P<revision>(?P<minor>\d+)[\d.]*)"
    release = re.search(pattern, _read(_TEGRA_RELEASE))
    if not release:
        return
    major = int(release["major"])
    text = f"JetPack {_JETPACKS.get(major, '?')} (L4T {major}.{release['revision']})"
    if (major, int(release["minor"])) < _OLDEST_L4T:
        fix = "Flash JetPack 6.1 or later."
        yield Finding("JetPack", "FAULT", f"{text} lacks TensorRT 10.3. {fix}")
    else:
        yield Finding("JetPack", "ok", text)
    yield from _power_mode()


def _power_mode() -> Iterator[Finding]:
    status = re.search(r"pmode:0*(?P<mode>\d+)", _read("var/lib/nvpmodel/status"))
    if not status:
        return
    current = status["mode"]
    names = dict(re.findall(r"POWER_MODEL ID=(\d+) NAME=(\S+)", _read("etc/nvpmodel.conf")))
    unlimited = [mode for mode, name in names.items() if "MAXN" in name]
    fastest = max(unlimited, default=current)
    current_name = str(names.get(current, current))
    if current == fastest:
        yield Finding("power mode", "ok", current_name)
    else:
        advice = f"For full speed run `sudo nvpmodel -m {fastest}`."
        yield Finding("power mode", "note", f"{current_name}. {advice}")


def _clashes() -> Iterator[Finding]:
    installed = {
        (package.name or "").lower().replace("_", "-")
        for package in importlib.metadata.distributions()
    }
    for family, pattern in _SIBLINGS.items():
        found = sorted(name for name in installed if re.fullmatch(pattern, name))
        if len(found) > 1:
            fix = f"Run `pip uninstall -y {' '.join(found)}`, then install one of them."
            yield Finding(family, "FAULT", f"{' and '.join(found)} overwrite each other. {fix}")


def _backends(bundle: Bundle) -> Iterator[Finding]:
    """A machine needs one backend on its GPU if it has one, and otherwise the CPU's."""
    names: tuple[BackendName, ...] = ("tensorrt", "cuda", "cpu")
    texts = {}
    working = set()
    for name in names:
        try:
            texts[name] = _try_backend(bundle, name)
            working.add(name)
        except Fs6dError as error:
            texts[name] = str(error)
    gpu_works = bool(working - {"cpu"})
    for name in names:
        state = "ok" if name in working else _state_of_failed(name, gpu_works)
        yield Finding(f"backend {name}", state, texts[name])


def _try_backend(bundle: Bundle, name: BackendName) -> str:
    """How well it runs. Raises if it does not."""
    backend = open_backend(bundle, name)
    error_shares = check_parity(backend, bundle.reference.tensors())
    worst = max(error_shares.values())
    return f"runs in {backend.precision}, and matches PyTorch within {worst:.0%} of the limits"


def _state_of_failed(name: BackendName, gpu_works: bool) -> State:
    if name == "cpu":
        # TensorRT needs no ONNX Runtime, so a Jetson may well go without it.
        return "note" if gpu_works and not _onnx_runtime_loads() else "FAULT"
    return "FAULT" if _has_gpu() and not gpu_works else "note"


def _has_gpu() -> bool:
    """Even one that CUDA cannot reach."""
    return bool(gpu_name() or _read(_TEGRA_RELEASE) or _read("proc/driver/nvidia/version"))


def _onnx_runtime_loads() -> bool:
    try:
        load_onnxruntime()
    except BackendError:
        return False
    return True


def _cameras() -> Iterator[Finding]:
    devices = list_devices()
    if not devices:
        yield Finding("cameras", "note", "None is plugged in. Files and streams still work.")
    for device in devices:
        yield _camera(device)


def _camera(device: Device) -> Finding:
    topic = str(device.path)
    model = device.model
    if not os.access(device.path, os.R_OK | os.W_OK):
        fix = "Run `sudo usermod -aG video $USER`, and log in again."
        return Finding(topic, "FAULT", f"{model} may not be opened by you. {fix}")
    if device.is_csi and not shutil.which(LAUNCHER):
        fix = "Run `sudo apt install gstreamer1.0-tools`."
        return Finding(topic, "FAULT", f"{model} is a CSI sensor and needs {LAUNCHER}. {fix}")
    calibrations = stored_cameras(device.calibration_key())
    if not calibrations:
        fix = f"Run `fs6d-edge calibrate --camera {device.path}`."
        return Finding(topic, "note", f"{model} is not calibrated. {fix}")
    sizes = ", ".join(f"{camera.width}×{camera.height}" for camera in calibrations)
    return Finding(topic, "ok", f"{model}, calibrated at {sizes}")


def _read(path: str) -> str:
    """A system file's text, or nothing if it cannot be read."""
    try:
        return (ROOT / path).read_text(errors="replace").strip("\0\n")
    except OSError:
        return ""
