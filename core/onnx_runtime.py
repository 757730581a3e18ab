"""The one way to ONNX Runtime: with its telemetry off, and never where loading it would abort."""

import importlib
import importlib.metadata
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

from fs6d_edge.core.errors import BackendError, brief

CPU_FOLDER = Path("/sys/devices/system/cpu")
_TELEMETRY_SWITCH = "ORT_DISABLE_TELEMETRY"
_DISTRIBUTIONS = ("onnxruntime", "onnxruntime-gpu", "onnxruntime-openvino", "onnxruntime-directml")
# On ARM, earlier releases index a table of the online cores by the number of a present one.
_FIRST_TO_ALLOW_OFFLINE_CORES = (1, 32)

# Set on import, so that it also holds if the user's program goes on to load ONNX Runtime itself.
os.environ.setdefault(_TELEMETRY_SWITCH, "1")


def load_onnxruntime() -> Any:
    """The `onnxruntime` module, or a BackendError that says why it cannot be loaded here."""
    if "onnxruntime" not in sys.modules:
        _refuse_offline_cores()
    try:
        onnxruntime = importlib.import_module("onnxruntime")
    except ImportError as error:
        raise BackendError(
            f"ONNX Runtime cannot be imported ({brief(error)}). "
            "Run `pip install --force-reinstall --no-deps onnxruntime`."
        ) from error
    if os.environ.get(_TELEMETRY_SWITCH) != "0":
        # The switch came too late if the user's program loaded ONNX Runtime before this module.
        onnxruntime.disable_telemetry_events()
    return onnxruntime


def onnxruntime_version() -> str | None:
    """The installed release, found without loading it, or None if there is none."""
    for name in _DISTRIBUTIONS:
        for distribution in importlib.metadata.distributions(name=name):
            return distribution.version
    return None


def _refuse_offline_cores() -> None:
    if platform.machine() != "aarch64":
        return
    version = onnxruntime_version()
    if version is None:
        return
    release = tuple(int(number) for number in re.findall(r"\d+", version)[:2])
    if release >= _FIRST_TO_ALLOW_OFFLINE_CORES:
        return
    online = _core_list("online")
    present = _core_list("present")
    if online != present:
        raise BackendError(
            f"ONNX Runtime {version} crashes on ARM while a core is offline, and of cores "
            f"{present} only {online} are online. Use the tensorrt backend, or a power mode with "
            "every core (`sudo nvpmodel -m`; `fs6d-edge doctor` names it)."
        )


def _core_list(name: str) -> str | None:
    """The kernel's list of cores, such as 0-3. It writes equal sets in the same way."""
    path = CPU_FOLDER / name
    return path.read_text().strip() if path.exists() else None
