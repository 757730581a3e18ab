"""The one way to ONNX Runtime: with its telemetry off, and never where loading it would abort."""

import importlib
import importlib.metadata
import os
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from fs6d_edge.core.errors import BackendError, brief

CPU_FOLDER = Path("/sys/devices/system/cpu")
_TELEMETRY_SWITCH = "ORT_DISABLE_TELEMETRY"
_DISTRIBUTIONS = ("onnxruntime", "onnxruntime-gpu", "onnxruntime-openvino", "onnxruntime-directml")
# On ARM, earlier releases size a table by the online cores and may index it with an offline one.
# Whether they do depends on the kernel's topology files, and no setting prevents it.
_FIRST_TO_ALLOW_OFFLINE_CORES = (1, 27)

_telemetry_wanted = os.environ.get(_TELEMETRY_SWITCH) == "0"
if not _telemetry_wanted:
    # Set on import, so that it also holds if the user's program goes on to load ONNX Runtime.
    os.environ[_TELEMETRY_SWITCH] = "1"


def load_onnxruntime() -> Any:
    """The `onnxruntime` module, or a BackendError that says why it cannot be loaded here."""
    if "onnxruntime" not in sys.modules:
        _refuse_offline_cores()
    try:
        onnxruntime = importlib.import_module("onnxruntime")
    except ImportError as error:
        raise BackendError(
            f"ONNX Runtime cannot be imported ({brief(error)}). Install fs6d-edge again."
        ) from error
    if not _telemetry_wanted:
        # The switch came too late if the user's program loaded ONNX Runtime before this module.
        onnxruntime.disable_telemetry_events()
    return onnxruntime


def onnxruntime_version() -> str | None:
    """The installed release, found without loading it, or None if there is none."""
    for name in _DISTRIBUTIONS:
        with suppress(importlib.metadata.PackageNotFoundError):
            return importlib.metadata.version(name)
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
            f"{present} only {online} are online. Use the tensorrt backend, or turn every core "
            "on: on a Jetson, with the MAXN power mode of `sudo nvpmodel`."
        )


def _core_list(name: str) -> str | None:
    """The kernel's list of cores, such as 0-3. It writes equal sets in the same way."""
    path = CPU_FOLDER / name
    return path.read_text().strip() if path.exists() else None
