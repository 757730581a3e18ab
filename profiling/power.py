"""Power, where the machine exposes it."""

import re
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

SYSFS = Path("/sys/class")
# VDD_IN is an Orin Nano's or NX's total. An AGX Orin's is the sum of the other three.
_TOTAL_RAILS = (("VDD_IN",), ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"))
_JETSON_MONITOR = "ina3221"
_INTERVAL_S = 0.2


class Meter(NamedTuple):
    """What is measured, such as the GPU, and the function that reads it."""

    subject: str
    watts: Callable[[], float]


class _Rail(NamedTuple):
    millivolts: Path
    milliamps: Path

    def watts(self) -> float:
        return _read_number(self.millivolts) * _read_number(self.milliamps) / 1e6


class _EnergyCounter:
    """A processor's RAPL counter. Each reading is the mean power since the one before."""

    def __init__(self) -> None:
        self._path = SYSFS / "powercap/intel-rapl:0/energy_uj"
        self._microjoules = _read_number(self._path)
        self._time = time.monotonic()

    def watts(self) -> float:
        microjoules = _read_number(self._path)
        now = time.monotonic()
        joules = max(microjoules - self._microjoules, 0) / 1e6  # the counter wraps round
        seconds = now - self._time
        self._microjoules = microjoules
        self._time = now
        return joules / seconds


def find_meter(on_gpu: bool) -> Meter | None:
    """A Jetson's own, or else that of the processor that the networks run on."""
    for find in (_jetson_meter, _gpu_meter if on_gpu else _cpu_meter):
        with suppress(OSError, ValueError):
            meter = find()
            if meter:
                meter.watts()  # raises if it cannot be read
                return meter
    return None


@contextmanager
def measuring(meter: Meter | None) -> Iterator[Callable[[], float | None]]:
    """Yield the function that gives the mean watts so far."""
    samples: list[float] = []
    done = threading.Event()

    def sample() -> None:
        while meter and not done.wait(_INTERVAL_S):
            samples.append(meter.watts())

    def mean_watts() -> float | None:
        during = samples[1:]  # the first may cover the time before the block
        return statistics.fmean(during) if during else None

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield mean_watts
    finally:
        done.set()


def _jetson_meter() -> Meter | None:
    rails = _jetson_rails()
    for names in _TOTAL_RAILS:
        if all(name in rails for name in names):
            return _module_meter([rails[name] for name in names])
    return None


def _module_meter(rails: list[_Rail]) -> Meter:
    return Meter("module", lambda: sum(rail.watts() for rail in rails))


def _jetson_rails() -> dict[str, _Rail]:
    rails = {}
    for name_file in SYSFS.glob("hwmon/*/name"):
        if name_file.read_text().strip() != _JETSON_MONITOR:
            continue
        folder = name_file.parent
        for label_file in folder.glob("in[1-3]_label"):
            channel = re.sub(r"\D", "", label_file.name)
            rail = _Rail(folder / f"in{channel}_input", folder / f"curr{channel}_input")
            rails[label_file.read_text().strip()] = rail
    return rails


def _gpu_meter() -> Meter | None:
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--id=0", "--query-gpu=power.draw", "--format=csv,noheader,nounits"]
    return Meter("GPU", lambda: float(subprocess.run(query, capture_output=True, text=True).stdout))


def _cpu_meter() -> Meter:
    return Meter("CPU", _EnergyCounter().watts)


def _read_number(path: Path) -> float:
    return float(path.read_text())
