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
from fs6d_edge.cameras.sources.gstreamer import LAUNCHER
from fs6d_edge.cameras.sources.v4l2 import list_devices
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
_JETPACKS = {35: "5", 36: "6", 38: "7", 39: "7"}

State = Literal["ok", "note", "FAULT"]


@dataclass(frozen=True)
class Finding:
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
    named = re.search(r"model name\s*: (.*)", _read("proc/cpuinfo"))
    processor = _read("proc/device-tree/model") or (named[1] if named else platform.processor())
    return f"{processor} ({platform.machine()}), {usable_cores()} cores, {gpu_name() or 'no GPU'}"


def _jetson() -> Iterator[Finding]:
    release = re.search(r"R(\d+).*?REVISION: ([\d.]+)", _read("etc/nv_tegra_release"))
    if not release:
        return
    major, revision = int(release[1]), release[2]
    text = f"JetPack {_JETPACKS.get(major, '?')} (L4T {major}.{revision})"
    if (major, int(revision.split(".")[0])) < (36, 4):
        yield Finding(
            "JetPack", "FAULT", f"{text} lacks TensorRT 10.3. Flash JetPack 6.1 or later."
        )
    else:
        yield Finding("JetPack", "ok", text)
    modes = dict(re.findall(r"POWER_MODEL ID=(\d+) NAME=(\S+)", _read("etc/nvpmodel.conf")))
    if current := re.search(r"pmode:0*(\d+)", _read("var/lib/nvpmodel/status")):
        name = str(modes.get(current[1], current[1]))
        fastest = max((i for i, n in modes.items() if "MAXN" in n), default=current[1])
        advice = f". For full speed run `sudo nvpmodel -m {fastest}`." * (fastest != current[1])
        yield Finding("power mode", "note" if advice else "ok", name + advice)


def _clashes() -> Iterator[Finding]:
    names = {(d.name or "").lower().replace("_", "-") for d in importlib.metadata.distributions()}
    for family, pattern in _SIBLINGS.items():
        found = sorted(name for name in names if re.fullmatch(pattern, name))
        if len(found) > 1:
            yield Finding(
                family,
                "FAULT",
                f"{' and '.join(found)} overwrite each other. "
                f"Run `pip uninstall -y {' '.join(found)}`, then install one of them.",
            )


def _backends(bundle: Bundle) -> Iterator[Finding]:
    """A machine needs one backend on its GPU if it has one, and otherwise the CPU's."""
    names: tuple[BackendName, ...] = ("tensorrt", "cuda", "cpu")
    texts = {}
    working = set()
    for name in names:
        try:
            backend = open_backend(bundle, name)
            worst = max(check_parity(backend, bundle.reference.tensors()).values())
            texts[name] = (
                f"runs in {backend.precision}, and matches PyTorch within {worst:.0%} of the limits"
            )
            working.add(name)
        except Fs6dError as error:
            texts[name] = str(error)
    has_gpu = gpu_name() or _read("etc/nv_tegra_release") or _read("proc/driver/nvidia/version")
    gpu_works = bool(working - {"cpu"})
    for name in names:
        state: State
        if name in working:
            state = "ok"
        elif name == "cpu":
            # TensorRT needs no ONNX Runtime, so a Jetson may well go without it.
            state = "note" if gpu_works and not _onnx_runtime_loads() else "FAULT"
        else:
            state = "FAULT" if has_gpu and not gpu_works else "note"
        yield Finding(f"backend {name}", state, texts[name])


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
        topic = str(device.path)
        if not os.access(device.path, os.R_OK | os.W_OK):
            fix = "Run `sudo usermod -aG video $USER`, and log in again."
            yield Finding(topic, "FAULT", f"{device.model} may not be opened by you. {fix}")
        elif device.is_csi and not shutil.which(LAUNCHER):
            fix = "Run `sudo apt install gstreamer1.0-tools`."
            yield Finding(
                topic, "FAULT", f"{device.model} is a CSI sensor and needs {LAUNCHER}. {fix}"
            )
        elif sizes := [f"{c.width}×{c.height}" for c in stored_cameras(device.calibration_key())]:
            yield Finding(topic, "ok", f"{device.model}, calibrated at {', '.join(sizes)}")
        else:
            fix = f"Run `fs6d-edge calibrate --camera {device.path}`."
            yield Finding(topic, "note", f"{device.model} is not calibrated. {fix}")


def _read(path: str) -> str:
    try:
        return (ROOT / path).read_text(errors="replace").strip("\0\n")
    except OSError:
        return ""
